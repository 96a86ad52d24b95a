"""Random rule sets: against independent readings of the clients, and against Gemini CLI's own engine."""

import json
import os
import random
import subprocess
import tomllib
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import tomlkit
import yaml
from helpers.build import tool
from helpers.running import QUIET, SERVERS, installed

from mcpver import Contract
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.survey import AuditTarget, survey_rules
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.permissions.tool_pairing import find_tool_changes
from mcpver.audit.repair.rounds import repair_rules
from mcpver.clients.client import LaunchChange, RuleContext
from mcpver.clients.files import ClientFile, FileLocation
from mcpver.clients.known import gemini
from mcpver.clients.policy import ClientTool
from mcpver.clients.tool_names import spell_for_gemini
from mcpver.findings.finding import Rename

NAMES = [f"{verb}_{noun}" for verb in ("get", "set", "drop") for noun in ("a", "b", "ab", "c")]
LEVELS = {"deny": 0, "ask": 1, "ask_user": 1, "prompt": 1, None: 2, "allow": 3, "approve": 3}


def some(chance, options, most=3):
    return chance.sample(options, chance.randint(0, most))


def claude(chance, names):
    patterns = [f"mcp__s__{name}" for name in [*names * 2, "get_*", "*_a", "drop_*", "*b"]] + [
        "mcp__s",
        "mcp__t__get_a",
    ]
    return {"permissions": {key: some(chance, patterns) for key in ("allow", "ask", "deny")}}


def claude_decides(settings, name):
    lists = settings["permissions"]
    return next(
        (
            k
            for k in ("deny", "ask", "allow")
            if any(p == "mcp__s" or fnmatchcase(f"mcp__s__{name}", p) for p in lists[k])
        ),
        None,
    )


def opencode(chance, names):
    keys = some(chance, [f"s_{name}" for name in [*names, "*", "get_*", "*_?"]], 6)
    return {"permission": {key: chance.choice(["allow", "ask", "deny"]) for key in keys}}


def opencode_decides(config, name):
    return [
        "allow",
        *(action for key, action in config["permission"].items() if fnmatchcase(f"s_{name}", key)),
    ][-1]


def codex(chance, names):
    block = {
        "disabled_tools": some(chance, names),
        "default_tools_approval_mode": chance.choice(["prompt", "approve"]),
    }
    block["tools"] = {
        name: {"approval_mode": chance.choice(["prompt", "approve"])} for name in some(chance, names)
    }
    return {
        "mcp_servers": {
            "s": block | ({"enabled_tools": some(chance, names, 5)} if chance.random() < 0.4 else {})
        }
    }


def codex_decides(config, name):
    block = config["mcp_servers"]["s"]
    if name in block["disabled_tools"] or name not in block.get("enabled_tools", [name]):
        return "deny"
    return block.get("tools", {}).get(name, {}).get("approval_mode", block["default_tools_approval_mode"])


def kiro(chance, names):
    patterns = [f"s/{name}" for name in [*names, "*", "get_*"]]
    effects = chance.choices(["allow", "ask", "deny"], k=3)
    return {
        "rules": [
            {
                "capability": "mcp",
                "effect": e,
                "match": some(chance, patterns),
                "exclude": some(chance, patterns, 1),
            }
            for e in effects
        ]
    }


def kiro_decides(config, name):
    def has(patterns):
        return any(fnmatchcase(f"s/{name}", pattern) for pattern in patterns)

    return min(
        (r["effect"] for r in config["rules"] if has(r["match"]) and not has(r["exclude"])),
        key=LEVELS.get,
        default="ask",
    )


def as_json(chance, value):
    return json.dumps(value, **chance.choice([{}, {"indent": 2}, {"separators": (",", ":")}]))


def as_yaml(chance, value):
    return yaml.safe_dump(value, default_flow_style=chance.choice([True, False, None]))


CLIENTS = {
    "claude-code": ("s.json", claude, claude_decides, as_json, json.loads),
    "opencode": ("s.json", opencode, opencode_decides, as_json, json.loads),
    "codex": ("s.toml", codex, codex_decides, lambda _, value: tomlkit.dumps(value), tomllib.loads),
    "kiro": ("s.yaml", kiro, kiro_decides, as_yaml, yaml.safe_load),
}


def file_of(client, name, text, level="project"):
    place = FileLocation(Path(name), name, level)
    place.owners.add(client)
    return ClientFile(place, text, "utf-8")


@pytest.mark.parametrize("grants", [False, True])
@pytest.mark.parametrize("client", CLIENTS)
def test_a_repair_restores_restrictions_and_loosens_nothing_else(client, grants):
    name, make, decides, dump, load = CLIENTS[client]
    seen = Counter()
    for seed in range(150):
        chance = random.Random(seed)
        names = chance.sample(NAMES, 9)
        olds, successors, added = names[:6], dict(zip(names[:2], names[6:8], strict=True)), names[8]
        news = [*(successors.get(old, old) for old in olds), added]
        renames = [
            Rename(kind="tool", old=a, new=b, confidence=1, declared=True) for a, b in successors.items()
        ]
        contracts = (Contract(tools=tuple(map(tool, side))) for side in (olds, news))
        target = AuditTarget(
            "s",
            "s",
            find_tool_changes(*contracts, renames, ManifestDeclarations(), ("s", "s")),
            ServerOrigin(),
            ServerOrigin(),
        )
        files = [file_of(client, name, dump(chance, make(chance, olds)))]
        first = survey_rules(files, target)
        rounds = repair_rules(files, target, first, grants=grants)
        after, last = (rounds[-1].after, rounds[-1].survey) if rounds else (files, first)
        was, now = ({n: LEVELS[decides(load(side[0].text), n)] for n in NAMES} for side in (files, after))
        assert not last.problems, seed
        assert repair_rules(after, target, last, grants=grants) == [], seed
        assert all(now[other] == was[other] for other in NAMES if other not in successors.values()), seed
        for old, new in successors.items():
            effects = [
                {stale.effect for stale in result.stale if stale.name == old} - {"dead"}
                for result in (first, last)
            ]
            assert bool(effects[0]) == (was[new] != was[old]), seed
            assert effects[1] or now[new] <= was[old], seed
            assert now[new] <= max(was[new], was[old] if grants else 0), seed
            # Claude Code gets an ask. Elsewhere a name that came under a pattern stays looser, and is reported.
            if now[new] > was[old]:
                assert client in ("opencode", "kiro"), seed
                assert any(fnmatchcase(new, p) and not fnmatchcase(old, p) for p in ("get_*", "*_?")), seed
                seen["left"] += 1
            seen["restored"] += was[new] > was[old] >= now[new]
    assert seen["restored"] > 2 * seen["left"]


@pytest.mark.slow
def test_gemini_cli_agrees(tmp_path):
    installed("node/node_modules/@google/gemini-cli-core")
    chance, long = random.Random(7), "list_" + "very_" * 12 + "long"
    servers, names = (
        ["shop", "shop_dev", "my-shop", "mcp_x", "a b"],
        ["find", "dev_find", "get.all", "a/b", "mcp_find", long],
    )
    tools = [(server, name, {"readOnlyHint": name == "find"}) for server in servers for name in names]
    whole = [spell_for_gemini(server, name) for server, name, _ in tools]
    spellings = [
        *names,
        *whole,
        *["*", "mcp_*", "mcp_*_find", "f*", "mcp_shop_f*", "dev_*"] * 2,
        *(f"mcp_{s}_*" for s in servers * 2),
    ]
    folders, ours = [tmp_path / str(number) for number in range(300)], []
    for folder in folders:
        files = []
        for level in ("user", "managed"):
            rules = []
            for _ in range(chance.randint(0, 5 if level == "user" else 1)):
                rule = {
                    "decision": chance.choice(["allow", "deny", "ask_user"]),
                    "priority": chance.choice([0, 5, 999]),
                }
                rule["toolName"] = chance.choice([chance.choice(spellings), chance.sample(spellings, 3)])
                if chance.random() < 0.4:
                    rule |= {
                        "mcpName": chance.choice([*servers, "*"]),
                        "toolName": chance.choice([*names, "*", "*", "dev_*"]),
                    }
                rules.append(
                    rule | ({"toolAnnotations": {"readOnlyHint": True}} if chance.random() < 0.1 else {})
                )
            (folder / level).mkdir(parents=True)
            (folder / level / "p.toml").write_text(text := tomlkit.dumps({"rule": rules}))
            files.append(file_of("gemini-cli", f"{level}.toml", text, level))
        reading = RuleContext(
            key="shop", new_key="shop", files=files, other_keys=set(), launches=LaunchChange()
        )
        *_, policy = gemini.CLIENT.policies(reading)
        ours.append([policy.judge(ClientTool(*parts)).decision for parts in tools])
    run = subprocess.run(
        ["node", SERVERS / "gemini_policy.mjs"],
        input=json.dumps({"folders": list(map(str, folders)), "tools": tools}),
        capture_output=True,
        text=True,
        env={**os.environ, **QUIET, "HOME": str(tmp_path)},
        check=True,
    )
    theirs = [[LEVELS[decision] for decision in own] for own in json.loads(run.stdout)]
    assert min(Counter(decision for own in theirs for decision in own).values()) > 500
    for folder, own, expected in zip(folders, ours, theirs, strict=True):
        assert own == expected, folder
