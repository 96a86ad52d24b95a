"""Generates rules in every place where Claude Code takes them."""

import json
import shlex

import yaml
from real_clients.claude_code import CLAUDE_CODE, list_server, spell_tool
from real_clients.scenario import CONTROL, Scenario, ToolVersions, choose_glob, choose_key, generate_tools
from real_clients.starters import write_script, write_workflow

USER, PROJECT, LOCAL = "~/.claude/settings.json", ".claude/settings.json", ".claude/settings.local.json"
MANAGED, DROP_IN = "/etc/claude-code/managed-settings.json", "/etc/claude-code/managed-settings.d/team.json"
_CONTROL_GRANT = "/etc/claude-code/managed-settings.d/control.json"
# Each makes the client ignore the whole file.
MISTAKES = (
    {"cleanupPeriodDays": "30"},
    {"cleanupPeriodDays": 0},
    {"model": None},
    {"includeCoAuthoredBy": "false"},
    {"env": ["A=1"]},
    {"statusLine": {"command": "date"}},
    {"enabledPlugins": ["kit@market"]},
    {"enabledMcpjsonServers": True},
    {"sandbox": {"enabled": "no"}},
    {"permissions": {"defaultMode": "ask"}},
    {"permissions": {"additionalDirectories": "../docs"}},
    {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"command": "true"}]}]}},
    {"hooks": {"PreToolUse": [{"matcher": "Bash", "command": "true"}]}},
)
# These look like mistakes, but cost at most their own key.
ODDITIES = (
    {"unknownKey": 1},
    {"theme": 3},
    {"enabledMcpjsonServers": "other"},
    {"effortLevel": "most"},
    {"env": {"A": 1}},
    {"deniedMcpServers": "none"},
    {"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}},
)
_METAS = (
    {"anthropic/requiresUserInteraction": True},
    {"anthropic/requiresUserInteraction": False},
    {"ui": {"visibility": ["app"]}},
    {"ui": {"visibility": ["app", "model"]}},
    {"ui": {"visibility": "model"}},
)
_PARENTHESES = ("(id:prod*)", "(id:prod-1)", "(id:*)", "()", "(*)", "(prod)")
_STARTS = (
    "plain",
    "script",
    "subagent",
    "workflow",
    "skill",
    "settings flag",
    "settings file",
    "agents flag",
)
_ORIGINS = ("project", "plugin folder", "user", "installed plugin", "local")
_TOOL_COUNT = 20


def generate_scenario(seed, random, workspace):
    """The seed picks the way to start the client and the server's origin in turn, so that a few seeds try all."""
    return _Generator(random, workspace).generate(
        _STARTS[seed % len(_STARTS)], _ORIGINS[seed % len(_ORIGINS)]
    )


class _Generator:
    def __init__(self, random, workspace):
        self._random, self._workspace = random, workspace
        self._key = self._called_key = choose_key(random)
        self._tools = [self._add_meta(tool) for tool in generate_tools(random, _TOOL_COUNT)]
        self._command = list(CLAUDE_CODE.command)
        self._user_settings = {}
        self._hook_count = 0

    def generate(self, start, origin):
        self._configure_server(origin)
        self._write_settings(may_set_mode=start in ("plain", "subagent"))
        command = self._write_start(start)
        return Scenario(
            key=self._key, called_key=self._called_key, tools=self._tools, runs_unruled=False, command=command
        )

    def _add_meta(self, tool):
        if self._random.random() > 0.15:
            return tool
        old, new = ({"_meta": self._random.choice((*_METAS, {}, {}))} for _ in range(2))
        return ToolVersions(tool.old | old, tool.new | new)

    def _configure_server(self, origin):
        workspace = self._workspace
        servers = list_server(self._key, workspace.server_command)
        project = {"hasTrustDialogAccepted": True}
        state = {"projects": {str(workspace.project): project}}
        if origin == "project":
            workspace.write(".mcp.json", servers)
        elif origin == "user":
            state |= servers
        elif origin == "local":
            project |= servers
        workspace.write("~/.claude.json", state)
        if origin == "plugin folder":
            self._write_plugin("kit", servers)
            self._command += ["--plugin-dir", "kit"]
        elif origin == "installed plugin":
            self._install_plugin(servers)

    def _write_plugin(self, folder, servers):
        name = self._random.choice(("kit", "my_kit", "team-kit"))
        self._called_key = f"plugin_{name}_{self._key}"
        manifest = {"name": name, "version": "1.0.0"}
        if self._random.random() < 0.3:
            manifest |= servers
        else:
            self._workspace.write(
                f"{folder}/.mcp.json", self._random.choice((servers, servers["mcpServers"]))
            )
        self._workspace.write(f"{folder}/.claude-plugin/plugin.json", manifest)
        self._workspace.write(f"{folder}/hooks/hooks.json", {"hooks": self._make_hooks()})
        return name

    def _install_plugin(self, servers):
        workspace = self._workspace
        name = self._write_plugin("~/market/kit", servers)
        market = {"name": "market", "owner": {"name": "team"}, "plugins": [{"name": name, "source": "./kit"}]}
        workspace.write("~/market/.claude-plugin/marketplace.json", market)
        for words in (["marketplace", "add", workspace.path("~/market")], ["install", f"{name}@market"]):
            process = workspace.run(["claude", "plugin", *words], CLAUDE_CODE.environment)
            assert process.returncode == 0, process.stdout + process.stderr
        self._user_settings = json.loads(workspace.path(USER).read_text())

    def _write_settings(self, may_set_mode):
        random = self._random
        files = {name: self._make_settings() for name in (USER, PROJECT, LOCAL, MANAGED, DROP_IN)}
        files[USER] |= self._user_settings
        files[_CONTROL_GRANT] = {"permissions": {"allow": [self._spell(CONTROL)]}}
        if random.random() < 0.6:
            whole_server = random.choice((self._spell("").removesuffix("__"), self._spell("") + "*"))
            files[random.choice((USER, PROJECT, MANAGED))]["permissions"]["allow"].append(whole_server)
        if may_set_mode:
            mode = random.choice(("default", "dontAsk", "acceptEdits", "bypassPermissions"))
            files[random.choice((USER, PROJECT))]["permissions"]["defaultMode"] = mode
        for name, switch in (
            (MANAGED, "allowManagedPermissionRulesOnly"),
            (MANAGED, "allowManagedHooksOnly"),
            (USER, "disableAllHooks"),
        ):
            if random.random() < 0.12:
                files[name][switch] = True
        for name in (PROJECT, LOCAL):
            files[name] = self._spoil(files[name])
        files[DROP_IN] |= random.choice(({}, {"cleanupPeriodDays": "30"}))
        for name, settings in files.items():
            self._workspace.write(name, settings)

    def _spoil(self, settings):
        """Give the text of settings, sometimes with a mistake or with something that only looks like one."""
        roll = self._random.random()
        if roll < 0.5:
            settings = merge_settings(settings, self._random.choice(MISTAKES if roll < 0.2 else ODDITIES))
        return self._random.choice(("",) * 8 + ("\ufeff", "// Ours.\n")) + json.dumps(settings, indent=2)

    def _write_start(self, start):
        random, workspace, command = self._random, self._workspace, self._command
        folder = random.choice((".claude", "~/.claude"))
        if start == "subagent":
            self._write_frontmatter(f"{folder}/agents/helper.md", self._make_subagent() | {"name": "helper"})
            return [*command, "--agent", "helper"]
        if start == "skill":
            denied_key = random.choice(("disallowed-tools", "disallowed-tools", "disallowedTools"))
            lists = {
                "allowed-tools": self._make_list(6),
                denied_key: self._make_list(5),
                "description": "Helps.",
            }
            self._write_frontmatter(
                random.choice((f"{folder}/skills/go/SKILL.md", f"{folder}/commands/go.md")), lists
            )
            return ["/go" if word == "go" else word for word in command]
        if start == "plain":
            return command
        code = shlex.join([*command, *self._make_flags(start)])
        if start == "workflow":
            return write_workflow(workspace, {"run": code})
        return write_script(workspace, "run.sh", code)

    def _make_flags(self, start):
        random = self._random
        if start == "settings flag":
            mistake = random.choice(MISTAKES) if random.random() < 0.25 else {}
            return ["--settings", json.dumps(merge_settings(self._make_settings(3), mistake))]
        if start == "settings file":
            self._workspace.write("ci/claude.json", self._spoil(self._make_settings(3)))
            return ["--settings", "ci/claude.json"]
        if start == "agents flag":
            subagent = {"description": "Helps.", "prompt": "Help.", "disallowedTools": self._make_rules(5)}
            return ["--agents", json.dumps({"helper": subagent}), "--agent", "helper"]
        flags = []
        for names in (("--allowedTools", "--allowed-tools"), ("--disallowedTools", "--disallowed-tools")):
            rules = self._make_rules(5)
            flags += [random.choice(names), *random.choice((rules, [",".join(rules)], [" ".join(rules)]))]
        return flags

    def _make_subagent(self):
        denied_key = self._random.choice(("disallowedTools", "disallowedTools", "disallowed-tools"))
        subagent = {"description": "Helps.", denied_key: self._make_list(6)}
        if self._random.random() < 0.5:
            subagent["tools"] = ["Read", self._spell(CONTROL), *self._make_rules(16)]
        return subagent

    def _write_frontmatter(self, name, fields):
        frontmatter = yaml.safe_dump(fields | {"hooks": self._make_hooks()}, width=10_000)
        self._workspace.write(name, f"---\n{frontmatter}---\nHelp.\n")

    def _make_settings(self, count=1):
        permissions = {
            "deny": self._make_rules(count),
            "ask": self._make_rules(1),
            "allow": self._make_rules(3),
        }
        return {"permissions": permissions, "hooks": self._make_hooks()}

    def _make_hooks(self):
        random = self._random
        self._hook_count += 1
        handler = {"type": "command", "command": f"exit 2 # {self._hook_count}"}
        first, second = self._spell(self._choose_name()), self._spell(self._choose_name())
        group = random.choice(
            (
                {"matcher": first},
                {"matcher": f"Bash|{first}|{second}"},
                {"matcher": f"{first}, {second}"},
                {"matcher": f"^{first}$"},
                {"matcher": f"mcp__.*__{first.rpartition('__')[2][:9]}"},
                {"matcher": self._spell("").removesuffix("__")},
                {"matcher": spell_tool(self._key, self._choose_name())},
                {"matcher": "mcp__.*", "hooks": [handler | {"if": self._make_rule()}]},
                {"matcher": first, "hooks": [handler | {"if": random.choice((first, second))}]},
                {"hooks": [handler | {"if": self._make_rule()}]},
            )
        )
        return {"PreToolUse": [{"hooks": [handler]} | group]}

    def _make_list(self, count):
        rules = self._make_rules(count)
        return self._random.choice((rules, ", ".join(rules)))

    def _make_rules(self, count):
        return [self._make_rule() for _ in range(count)]

    def _make_rule(self):
        random, name = self._random, self._choose_name()
        exact, prefix = self._spell(name), self._spell("")
        spelled = exact.removeprefix(prefix)
        if random.random() < 0.45:
            return exact
        return random.choice(
            (
                prefix + choose_glob(random, spelled),
                prefix + choose_glob(random, spelled),
                exact + random.choice(_PARENTHESES),
                exact + random.choice(_PARENTHESES),
                f"{exact[:-1]}*(id:prod*)",
                f"mcp__*__{spelled}",
                f"*{spelled}",
                prefix + name,
                prefix + spelled.upper(),
                spell_tool(self._key, name),
            )
        )

    def _choose_name(self):
        tool = self._random.choice(self._tools)
        return tool.old_name if self._random.random() < 0.85 else tool.new_name

    def _spell(self, name):
        return spell_tool(self._called_key, name)


def merge_settings(settings, more):
    """Add settings to others. Objects are merged, and lists joined."""
    merged = dict(settings)
    for key, value in more.items():
        if isinstance(value, dict) and key in merged:
            merged[key] = merge_settings(merged[key], value)
        elif isinstance(value, list) and key in merged:
            merged[key] = merged[key] + value
        else:
            merged[key] = value
    return merged
