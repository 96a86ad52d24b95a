"""The readers of clients' files, and the repair of their rules."""

import json
import re
from contextlib import suppress
from pathlib import Path

import yaml
from clients.test_known_clients import BY_HAND, REPAIRED
from helpers.build import tool

from fuzzing.mutation import SCRATCH, bent, try_text
from mcpver import Contract, McpverError
from mcpver.audit.permissions.mentions import compile_mention_pattern, find_old_name_mentions
from mcpver.audit.permissions.server_keys import find_server_keys
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.survey import AuditTarget, survey_rules
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.permissions.tool_pairing import find_tool_changes
from mcpver.audit.repair.patch import render_patch
from mcpver.audit.repair.rounds import repair_rules
from mcpver.clients.files import ClientFile
from mcpver.clients.locations import ClientLocations
from mcpver.clients.servers import list_all_servers
from mcpver.findings.finding import Rename
from mcpver.support.toml_text import parse_toml

CONFIGS = [(name, re.sub("«.*?»", "", text, flags=re.DOTALL)) for _, name, _, text in (*REPAIRED, *BY_HAND)]
PLACES = ClientLocations()
OLD, NEW = (Contract(tools=(tool("find"), tool(name))) for name in ("refund", "refund_order"))
RENAME = Rename(kind="tool", old="refund", new="refund_order", confidence=1, declared=True)
TARGET = AuditTarget(
    "shop",
    "shop",
    find_tool_changes(OLD, NEW, [RENAME], ManifestDeclarations(), ("shop", "shop")),
    ServerOrigin(),
    ServerOrigin(),
)


def file_of(name, text):
    return ClientFile(PLACES.locate(Path(SCRATCH.name, name)), text, "utf-8")


def plain(node):
    if isinstance(node.value, dict):
        return {key: plain(member) for key, member in node.value.items()}
    return [plain(item) for item in node.value] if node.is_list else node.value


def documents(chance):
    name, text = chance.choice(CONFIGS)

    def check(text):
        file = file_of(name, text)
        assert all(0 <= node.start <= node.end <= len(text) for node in file.root.walk()), text
        try:
            expected = {"json": json.loads, "toml": parse_toml}[file.syntax](text)
        except (KeyError, ValueError, RecursionError):
            return
        # The standard parsers also take these.
        if not re.search(r"NaN|[\[{]{200}|\d{400}|[.].{200}", text):
            assert (file.problem, plain(file.root)) == (None, expected), text

    try_text(chance, text, check)


def rules(chance):
    name, text = chance.choice(CONFIGS)

    def check(text):
        files = [file_of(name, text)]
        with suppress(McpverError):
            find_server_keys(list_all_servers(files), files, [ServerOrigin()], {"refund"}, lambda *_: None)
        first = survey_rules(files, TARGET)
        list(find_old_name_mentions(files[0], compile_mention_pattern(["refund"], ["shop"]), first.rules))
        for done in repair_rules(files, TARGET, first, grants=True):
            list(render_patch(done))
            remaining = iter(done.after[0].text)
            assert all(char in remaining for char in text), f"a repair deleted text of {text!r}"

    with suppress(ValueError, yaml.YAMLError):
        if name.endswith((".json", ".yaml", ".yml")) and chance.random() < 0.3:
            text = json.dumps(bent(chance, yaml.safe_load(text)))
            return check(text)
    return try_text(chance, text, check)
