"""A user's project and home folder, both scratch, with two versions of the server `shop`."""

import json

from helpers.build import STRING, record, tool
from helpers.running import cli, write

FIND = tool("find", "Search the catalogue.", annotations={"readOnlyHint": True})
REFUND = tool("refund", "Give a customer the money for an order back.", record("order", order=STRING))
REFUND_ORDER = {**REFUND, "name": "refund_order"}
VARIABLES = (
    "XDG_CONFIG_HOME",
    "APPDATA",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "CURSOR_CONFIG_DIR",
    "GEMINI_CLI_SYSTEM_DEFAULTS_PATH",
    "GEMINI_CLI_SYSTEM_SETTINGS_PATH",
    "OPENCODE_CONFIG",
    "OPENCODE_CONFIG_DIR",
)


class Desk:
    def __init__(self, folder, old=(FIND, REFUND), new=(FIND, REFUND_ORDER)):
        self.folder, self.project, self.home = folder, folder / "project", folder / "home"
        self.project.mkdir(parents=True)
        self.home.mkdir()
        self.serve(old, new)
        self.flags = ["--server", "shop"]
        self.env = dict.fromkeys((*VARIABLES, "GEMINI_CLI_HOME", "GOOSE_PATH_ROOT"), "")
        self.env |= {"HOME": str(self.home), "USERPROFILE": str(self.home)}

    def serve(self, old, new):
        self.sources = ["--from", write(self.folder / "old.json", old)] if old else []
        self.sources += ["--to", write(self.folder / "new.json", new)]

    def declare(self, *renames, **more):
        """Each is (old, new), or a whole entry."""
        entries = [r if isinstance(r, dict) else {"from": r[0], "to": r[1], "mode": "error"} for r in renames]
        manifest = {"name": "shop", "version": "2", "releases": [], "tools": [], "definitions": {}}
        self.flags += [
            "--manifest",
            write(self.folder / "m.json", manifest | {"migrations": {"rename": entries, **more}}),
        ]

    def path(self, name):
        return self.home / name[2:] if name.startswith("~/") else self.project / name

    def write(self, name, content):
        self.path(name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2) + "\n"
        self.path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return self.path(name)

    def read(self, name):
        return self.path(name).read_bytes().decode()

    def run(self, *words):
        return cli("audit", *self.flags, *self.sources, *words, cwd=self.project, env=self.env)

    def report(self, *words):
        result = self.run(*words, "--format", "json")
        assert result.stdout, result.stderr
        report = json.loads(result.stdout)
        has_stale = any(finding["effect"] != "mention" for finding in report["findings"])
        assert result.returncode == (1 if has_stale else 2 if report["problems"] else 0), result.stderr
        return report

    def stale(self, *words):
        """As (effect, entry). Every file must have been read."""
        report = self.report(*words)
        assert not report["problems"]
        return [(f["effect"], f["entry"]) for f in report["findings"] if f["effect"] != "mention"]
