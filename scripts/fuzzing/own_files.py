"""The readers of mcpver.toml and of the lock."""

import json
import os
from contextlib import suppress
from pathlib import Path

from helpers.guarding import KEY, LocalGuard

from fuzzing.mutation import SCRATCH, STORED, bent, try_text
from mcpver import McpverError
from mcpver.config.reading import parse_config
from mcpver.lock.lock_file import encode_lock, read_lock

NEWER_TABLES = """
[profile.read-only]
env = { READ_ONLY = "true" }
only_read_only = true

[policy.rules]
text-rewritten = { bump = "minor" }

[[policy.ignore]]
rule = "default-changed"
tool = "jira_*"
path = "/fields"
reason = "It is built from a set"
"""


def config(chance):
    def check(text):
        with suppress(McpverError):
            parse_config(Path("mcpver.toml"), text)

    stored = STORED / f"project-format-{chance.choice([1, 2])}/mcpver.toml"
    try_text(chance, stored.read_text() + chance.choice(["", NEWER_TABLES]), check)


def locks(chance):
    """A lock that can be read is the same after it is written, and a guard can start with it."""
    path = Path(SCRATCH.name, "mcpver.lock")
    os.environ["XDG_STATE_HOME"] = SCRATCH.name
    text = (STORED / "lock-format-1.lock").read_text()
    offered = [
        one["definition"] for one in json.loads(text)["servers"][KEY]["tools"].values() if "definition" in one
    ]

    def check(text):
        path.write_bytes(text.encode())
        try:
            written = encode_lock(read_lock(path))
        except McpverError:
            return
        guard = LocalGuard(path, offered)
        for name in guard.tools():
            guard.exchange("tools/call", {"name": name, "arguments": {}})
        path.write_bytes(written)
        assert encode_lock(read_lock(path)) == written, text

    if chance.random() < 0.5:
        check(json.dumps(bent(chance, json.loads(text))))
    else:
        try_text(chance, text, check)
