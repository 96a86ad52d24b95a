"""Generates rules in every place where Copilot CLI takes them."""

import json
import re
import shlex

from real_clients.copilot_cli import COMMAND, describe_server, spell_tool, trust_project
from real_clients.scenario import CONTROL, Scenario, choose_glob, choose_hints, choose_key, generate_tools

_SERVER_LISTS = ("~/.copilot/mcp-config.json", ".github/mcp.json", ".mcp.json")
_HOOK_FILES = (
    "~/.copilot/hooks/a.json",
    "~/.copilot/hooks/team/a.json",
    "~/.copilot/settings.json",
    ".github/hooks/a.json",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".claude/settings.json",
    "/etc/github-copilot/policy.d/a.json",
)
_DENY = """echo '{"permissionDecision": "deny", "permissionDecisionReason": "no"}'"""
_EXTRAS = ("approvals", "agent", "managed", "inline", "available")


def generate_scenario(random, workspace, seed):
    """Write the files, and give the scenario. The seeds take turns in using the rarer places."""
    return _Generator(random, workspace).generate(_EXTRAS[seed % len(_EXTRAS)])


class _Generator:
    def __init__(self, random, workspace):
        self._random, self._workspace = random, workspace
        self._key = choose_key(random)
        self._tools = [choose_hints(random, tool) for tool in generate_tools(random, 20)]

    def generate(self, extra):
        trust_project(self._workspace)
        self._write_server_lists()
        self._write_hooks()
        words = [*COMMAND, *self._make_flag("deny-tool", self._pick_permissions(6))]
        words += self._make_flag("excluded-tools", self._pick_filters(5))
        words += self._make_flag("allow-tool", [f"{self._key}({CONTROL})", *self._pick_permissions(6)])
        if extra == "approvals":
            self._write_approvals()
        else:
            words += self._random.choice((["--allow-all-tools"], ["--yolo"], ["--allow-tool", self._key]))
        if extra == "agent":
            words += ["--agent", self._write_agent()]
        if extra == "managed":
            self._write_managed_settings()
        if extra == "inline":
            words += ["--additional-mcp-config", json.dumps({"mcpServers": {self._key: self._make_block()}})]
        if extra == "available":
            words += self._make_flag("available-tools", [f"{self._key}/{CONTROL}", *self._pick_filters(18)])
        self._workspace.write("run.sh", f"#!/bin/sh\n{shlex.join(words)}\n")
        # The client skips hooks under /etc that root does not own. In this namespace, root owns the scratch ones.
        command = ["unshare", "--map-root-user", "sh", "run.sh"]
        return Scenario(key=self._key, tools=self._tools, runs_unruled=False, command=command)

    def _pick_names(self, count):
        tools = self._random.sample(self._tools, count)
        return [tool.old_name if self._random.random() < 0.85 else tool.new_name for tool in tools]

    def _shorten(self, name):
        """Give what is left of a name in the model's name for the tool."""
        return spell_tool(self._key, name)[len(self._key) + 1 :]

    def _pick_spellings(self, name):
        """Spell a tool's own name, mostly as it is or as the client alters it."""
        odd = self._random.choice((name.upper(), choose_glob(self._random, name)))
        return self._random.choice((name, name, self._shorten(name), self._shorten(name), odd))

    def _pick_permissions(self, count):
        return [f"{self._key}({self._pick_spellings(name)})" for name in self._pick_names(count)]

    def _pick_filters(self, count):
        entries = []
        for name in self._pick_names(count):
            with_slash, model_name = f"{self._key}/{self._pick_spellings(name)}", spell_tool(self._key, name)
            odd = self._random.choice((name, f"mcp:{model_name}", f"{self._key}-{name}", with_slash.title()))
            entries.append(self._random.choice((with_slash, with_slash, model_name, odd)))
        return entries

    def _make_flag(self, flag, values):
        joined = ",".join(values)
        return self._random.choice(([f"--{flag}", *values], [f"--{flag}", joined], [f"--{flag}={joined}"]))

    def _make_block(self):
        block = describe_server(self._workspace.server_command)
        block["excludeTools"] = [self._pick_spellings(name) for name in self._pick_names(2)]
        block["tools"] = ["*"]
        if self._random.random() < 0.3:
            names = [*self._pick_names(18), *(tool.new_name for tool in self._tools[:14])]
            block["tools"] = [CONTROL, *map(self._pick_spellings, names)]
        return block

    def _write_server_lists(self):
        for name in self._random.sample(_SERVER_LISTS, self._random.randint(1, 3)):
            servers = {self._key: self._make_block()}
            is_bare = not name.startswith("~") and self._random.random() < 0.3
            self._workspace.write(name, servers if is_bare else {"mcpServers": servers})

    def _make_matcher(self):
        name, other = self._pick_names(2)
        full = spell_tool(self._key, name)
        odd = (
            name,
            f"{self._key}/{name}",
            f"mcp__{self._key}__{name}",
            full[:-1],
            re.escape(f"{self._key}-{name}"),
        )
        either = f"{full}|{spell_tool(self._key, other)}"
        return self._random.choice((full, full, either, f".*{full[-8:]}", self._random.choice(odd)))

    def _write_hooks(self):
        for name in self._random.sample(_HOOK_FILES, 3):
            matcher = self._make_matcher()
            hooks = {"preToolUse": [{"type": "command", "matcher": matcher, "bash": _DENY}]}
            if name.startswith(".claude") or self._random.random() < 0.3:
                hooks = {
                    "PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": _DENY}]}]
                }
            text = json.dumps({"hooks": hooks} if "settings" in name else {"version": 1, "hooks": hooks})
            self._workspace.write(name, f"// Ours.\n{text}" if self._random.random() < 0.15 else text)

    def _write_approvals(self):
        names = [self._pick_spellings(name) for name in self._pick_names(10)]
        approvals = [{"kind": "mcp", "serverName": self._key, "toolName": name} for name in names]
        locations = {str(self._workspace.project): {"tool_approvals": approvals}}
        self._workspace.write("~/.copilot/permissions-config.json", {"locations": locations})

    def _write_agent(self):
        folder = self._random.choice(("~/.copilot/agents", ".github/agents"))
        tools = json.dumps([f"{self._key}/{CONTROL}", *self._pick_filters(18)])
        text = f"---\nname: worker\ndescription: Works.\ntools: {tools}\n---\nWork.\n"
        self._workspace.write(f"{folder}/worker.agent.md", text)
        return "worker"

    def _write_managed_settings(self):
        def pick_rules(count):
            return [f"Mcp({self._key}/{self._pick_spellings(name)})" for name in self._pick_names(count)]

        allowed = self._random.choice(
            ([f"Mcp({self._key})"], [f"Mcp({self._key}/{CONTROL})", *pick_rules(16)])
        )
        permissions = {"deny": pick_rules(3), "ask": pick_rules(2), "allow": allowed}
        self._workspace.write("/etc/github-copilot/managed-settings.json", {"permissions": permissions})
