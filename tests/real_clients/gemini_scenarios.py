"""Generates rules in every place where Gemini CLI takes them."""

import json
import re
import shlex
from dataclasses import replace

import tomlkit
from real_clients.gemini_cli import GEMINI_CLI, OFFLINE_SETTINGS, describe_server, spell_tool
from real_clients.gemini_model import AGENT_NAME, DelegatingGeminiModel
from real_clients.scenario import CONTROL, Scenario, choose_glob, choose_hints, choose_key, generate_tools

_DEFAULTS, _SYSTEM = "/etc/gemini-cli/system-defaults.json", "/etc/gemini-cli/settings.json"
_USER, _PROJECT = "~/.gemini/settings.json", ".gemini/settings.json"
_EXTENSION = "~/.gemini/extensions/kit"
_BLOCKING_HOOK = [{"type": "command", "command": "echo no >&2; exit 2"}]
_STARTS = ("plain", "script", "agent", "condition")
# The client skips system files that root does not own. In this namespace, root owns the scratch ones.
_AS_ROOT = ["unshare", "--map-root-user"]


def generate_scenario(random, workspace, seed):
    """Write the files, and give the client and the scenario. The seeds take turns in how the client starts."""
    return _Generator(random, workspace).generate(_STARTS[seed % len(_STARTS)])


class _Generator:
    def __init__(self, random, workspace):
        self._random, self._workspace = random, workspace
        self._key = choose_key(random)
        self._tools = [choose_hints(random, tool) for tool in generate_tools(random, 24)]
        self._settings = {_DEFAULTS: {}, _USER: dict(OFFLINE_SETTINGS), _PROJECT: {}, _SYSTEM: {}}
        self._extension = {"name": "kit", "version": "1.0.0"}

    def generate(self, start):
        self._add_server_blocks()
        self._add_tool_lists()
        self._add_hooks()
        self._add_policy_files(has_condition=start == "condition")
        client, command = GEMINI_CLI, GEMINI_CLI.command
        if start == "script":
            command = self._write_script()
        if start == "agent":
            self._write_agent()
            client = replace(client, model=DelegatingGeminiModel)
        for name, settings in self._settings.items():
            self._workspace.write(name, settings)
        self._workspace.write(f"{_EXTENSION}/gemini-extension.json", self._extension)
        return client, Scenario(
            key=self._key, tools=self._tools, runs_unruled=False, command=[*_AS_ROOT, *command]
        )

    def _pick_names(self, count):
        tools = self._random.sample(self._tools, count)
        return [tool.old_name if self._random.random() < 0.85 else tool.new_name for tool in tools]

    def _pick_entries(self, count):
        """Spell some tools, mostly in the right way."""
        entries = []
        for name in self._pick_names(count):
            full = spell_tool(self._key, name)
            odd = (name, f"mcp_{self._key}_{name}", f"{self._key}__{name}", f"{full}(x)", full.upper())
            glob = f"mcp_{self._key}_{choose_glob(self._random, name)}"
            entries.append(
                self._random.choice((full, full, full, full, name, glob, self._random.choice(odd)))
            )
        return entries

    def _pick_layers(self, most):
        return self._random.sample(list(self._settings), self._random.randint(0, most))

    def _make_block(self, include_key="includeTools", exclude_key="excludeTools"):
        block = describe_server(self._workspace.server_command)
        block[exclude_key] = [*self._pick_names(2), choose_glob(self._random, *self._pick_names(1))]
        if self._random.random() < 0.25:
            names = [
                name
                for tool in self._random.sample(self._tools, 20)
                for name in (tool.old_name, tool.new_name)
            ]
            block[include_key] = [CONTROL, *self._random.sample(names, 34)]
        return block

    def _add_server_blocks(self):
        layers = self._random.sample((_USER, _PROJECT), self._random.choice((0, 1, 1, 2)))
        for layer in layers:
            block = self._make_block() | {"trust": self._random.random() < 0.8}
            self._settings[layer]["mcpServers"] = {self._key: block}
        if not layers or self._random.random() < 0.5:
            self._extension["mcpServers"] = {self._key: self._make_block()}
        self._extension["excludeTools"] = self._pick_entries(2)
        for layer in self._pick_layers(1):
            self._settings[layer]["mcp"] = {"allowed": [self._key, "other"], "excluded": ["other"]}

    def _add_tool_lists(self):
        for name, count, most in (("exclude", 2, 3), ("allowed", 5, 2), ("confirmationRequired", 2, 2)):
            for layer in self._pick_layers(most):
                self._settings[layer].setdefault("tools", {})[name] = self._pick_entries(count)
        if self._random.random() < 0.3:
            for layer in self._pick_layers(2):
                self._settings[layer].setdefault("tools", {})["core"] = self._pick_entries(18)

    def _make_hooks(self):
        first, second = (spell_tool(self._key, name) for name in self._pick_names(2))
        matchers = (
            first,
            f"{first}|{second}",
            f"^{re.escape(first)}$",
            first[-9:],
            f" {first} ",
            f"{first[:-2]}.*",
        )
        return {"BeforeTool": [{"matcher": self._random.choice(matchers), "hooks": _BLOCKING_HOOK}]}

    def _add_hooks(self):
        for layer in self._pick_layers(2):
            self._settings[layer]["hooks"] = self._make_hooks()
        if self._random.random() < 0.5:
            self._workspace.write(f"{_EXTENSION}/hooks/hooks.json", {"hooks": self._make_hooks()})

    def _make_policy_rule(self):
        random = self._random
        rule = {"decision": random.choice(("deny", "deny", "ask_user", "allow"))}
        rule["priority"] = random.choice((0, 150, 245, 300, 380, 500, 950))
        form = random.choice(("full", "list", "server", "server", "hints"))
        if form == "hints":
            hint = random.choice(("readOnlyHint", "destructiveHint"))
            return rule | {
                "toolName": "*",
                "mcpName": random.choice((self._key, "*")),
                "toolAnnotations": {hint: True},
            }
        if form == "server":
            return rule | {"mcpName": self._key, "toolName": self._pick_names(2)}
        return rule | {"toolName": self._pick_entries(2) if form == "list" else self._pick_entries(1)[0]}

    def _write_policy(self, name, more_rules=()):
        rules = [self._make_policy_rule() for _ in range(2)]
        if not more_rules and self._random.random() < 0.15:
            del rules[0][self._random.choice(("priority", "toolName"))]
        self._workspace.write(name, tomlkit.dumps({"rule": [*rules, *more_rules]}))

    def _add_policy_files(self, has_condition):
        self._write_policy("~/.gemini/policies/a.toml")
        self._write_policy(f"{_EXTENSION}/policies/a.toml")
        self._write_policy(".gemini/policies/a.toml")
        if self._random.random() < 0.6:
            self._write_policy("~/team/rules.toml")
            self._settings[_PROJECT]["policyPaths"] = [".gemini/policies"]
            self._settings[_USER]["policyPaths"] = self._random.sample(
                ("~/.gemini/policies", "$HOME/team/rules.toml"), 1
            )
        granted = ["invoke_agent", "complete_task", spell_tool(self._key, CONTROL)]
        rules = [{"toolName": granted, "decision": "allow", "priority": 999}]
        if has_condition:
            condition = self._random.choice(
                ({"argsPattern": "prod"}, {"modes": ["default"]}, {"interactive": False})
            )
            rules += [self._make_policy_rule() | condition for _ in range(3)]
        if self._random.random() < 0.5:
            self._write_policy("/etc/gemini-cli/policies/a.toml", rules)
        else:
            self._write_policy("~/admin/a.toml", rules)
            self._settings[_SYSTEM]["adminPolicyPaths"] = [str(self._workspace.path("~/admin"))]

    def _write_script(self):
        words = [*GEMINI_CLI.command, "--allowed-tools", ",".join(self._pick_entries(6))]
        if self._random.random() < 0.5:
            words += self._random.choice((["--yolo"], ["--approval-mode", "yolo"]))
        if self._random.random() < 0.5:
            words += ["--allowed-mcp-server-names", self._key]
        if self._random.random() < 0.5:
            # The folders in the settings are replaced, so they are named again.
            self._write_policy("ci/rules.toml")
            folders = [str(self._workspace.path(name)) for name in ("~/.gemini/policies", "~/team")]
            words += ["--policy", "ci/rules.toml", "--policy", ",".join([*folders, ".gemini/policies"])]
        self._workspace.write("run.sh", f"#!/bin/sh\n{shlex.join(words)}\n")
        return ["sh", "run.sh"]

    def _write_agent(self):
        frontmatter = {"name": AGENT_NAME, "description": "Works."}
        if self._random.random() < 0.5:
            frontmatter["tools"] = [spell_tool(self._key, name) for name in (CONTROL, *self._pick_names(18))]
        else:
            frontmatter["tools"] = ["read_file"]
            frontmatter["mcp_servers"] = {self._key: self._make_block("include_tools", "exclude_tools")}
        lines = [f"{key}: {json.dumps(value)}\n" for key, value in frontmatter.items()]
        self._workspace.write("~/.gemini/agents/worker.md", f"---\n{''.join(lines)}---\nWork.\n")
