"""Generates settings for Codex, in every place where it takes rules."""

import json
import re
import shlex

from real_clients.codex import CODEX, describe_server, render_tables, render_value, trust_project
from real_clients.scenario import CONTROL, Scenario, ToolVersions, choose_key, generate_tools
from real_clients.starters import write_script, write_workflow

_USER = "~/.codex/config.toml"
_PROFILE = "~/.codex/safe.config.toml"
_PROJECT = ".codex/config.toml"
_SUBFOLDER = "app/.codex/config.toml"
_SHARED_FILES = ("/etc/codex/config.toml", _PROFILE, "/etc/codex/managed_config.toml")
_SHARED_HOOK_FILES = ("~/.codex/hooks.json", "/etc/codex/hooks.json", "/etc/codex/requirements.toml")
_MODES = ("prompt", "approve", "auto", "writes")
_BLOCKING_HANDLER = {"type": "command", "command": "echo blocked >&2; exit 2"}


def generate_scenario(random, workspace):
    return _Generator(random, workspace).generate()


class _Generator:
    def __init__(self, random, workspace):
        self._random, self._workspace = random, workspace
        self._key = choose_key(random)
        self._tools = [self._add_hints(tool) for tool in generate_tools(random, 24)]

    def generate(self):
        random = self._random
        starter = random.choice(("command", "script", "script", "workflow"))
        # mcpver takes a workflow to run on another machine, where only the project's files exist.
        names = [_PROJECT]
        hook_names = [".codex/hooks.json"]
        if starter != "workflow":
            names = [_USER, *self._choose_some((*_SHARED_FILES, _PROJECT, _SUBFOLDER))]
            hook_names += _SHARED_HOOK_FILES
        files = {name: self._make_layer(name) for name in names}
        server = files[names[0]]["mcp_servers"][self._key]
        server |= describe_server(self._workspace.server_command)
        server["tools"][CONTROL] = {"approval_mode": "approve"}
        files[_USER] = files.get(_USER, {}) | trust_project(self._workspace)
        if random.random() < 0.1:
            files[names[0]] |= {"approval_policy": "never", "sandbox_mode": "danger-full-access"}
        files |= {name: {"hooks": self._make_hooks(name)} for name in self._choose_some(hook_names)}
        for name, settings in files.items():
            self._workspace.write(name, settings if name.endswith(".json") else render_tables(settings))
        command = self._write_starter(starter, files)
        return Scenario(key=self._key, tools=self._tools, runs_unruled=False, command=command)

    def _write_starter(self, starter, files):
        words = [*CODEX.command, *(("--profile", "safe") if _PROFILE in files else ())]
        folder = "app" if _SUBFOLDER in files else "."
        if starter == "command":
            return [*words, "--cd", folder]
        lines = [shlex.join(words), *map(self._spell_flag, self._list_overrides())]
        if self._random.random() < 0.15:
            lines.append("--yolo")
        code = " \\\n  ".join(lines)
        if starter == "workflow":
            return write_workflow(self._workspace, {"run": code})
        return write_script(self._workspace, f"{folder}/run.sh", code)

    def _list_overrides(self):
        layer = self._make_layer("flags")
        server = layer["mcp_servers"][self._key]
        if "hooks" in layer:
            yield f"hooks.PreToolUse={render_value(layer['hooks']['PreToolUse'])}"
        # A flag's key cannot be quoted, so a name with a dot needs a whole table.
        if "." in self._key or self._random.random() < 0.2:
            yield f"mcp_servers={render_value(layer['mcp_servers'])}"
            return
        for name, table in server.pop("tools").items():
            if "." not in name:
                yield f"mcp_servers.{self._key}.tools.{name}.approval_mode={table['approval_mode']}"
        for setting, value in server.items():
            yield f"mcp_servers.{self._key}.{setting}={render_value(value)}"

    def _spell_flag(self, override):
        key, _, value = override.partition("=")
        word = self._random.choice(
            (shlex.quote(override), json.dumps(override), f"{key}={shlex.quote(value)}")
        )
        return self._random.choice(("-c ", "--config ", "--config=")) + word

    def _make_layer(self, place):
        random = self._random
        server = {}
        if random.random() < 0.6:
            server["disabled_tools"] = self._choose_names(4)
        if random.random() < 0.15:
            server["enabled_tools"] = [
                CONTROL,
                *self._choose_names(20),
                *(t.new_name for t in self._tools[:8]),
            ]
        if random.random() < 0.4:
            server["default_tools_approval_mode"] = random.choice(("approve", *_MODES))
        server["tools"] = {name: {"approval_mode": random.choice(_MODES)} for name in self._choose_names(3)}
        layer = {"mcp_servers": {self._key: server}}
        if random.random() < 0.4:
            layer["hooks"] = self._make_hooks(place)
        return layer

    def _make_hooks(self, place):
        first, second = self._choose_names(2)
        exact = re.sub(r"\W", "_", f"mcp__{self._key}__{first}")
        # With an invalid matcher in an administrator's hook, Codex refuses to start, and so decides nothing.
        ending = r"\b" if place.startswith("/etc/") else "(?!_)"
        matcher = self._random.choice(
            (
                exact,
                f"Bash|{exact}",
                f"^{exact}$",
                f"mcp__{self._key}__{first}",
                f"mcp__.*__({first}|{second})",
                f"(?i){exact.upper()}",
                exact + ending,
                f"Bash, {exact}",
                exact[:-1],
            )
        )
        return {"PreToolUse": [{"matcher": matcher, "hooks": [_BLOCKING_HANDLER]}]}

    def _choose_names(self, count):
        """Choose mostly old names, as in settings that were written before the upgrade."""
        tools = self._random.sample(self._tools, count)
        return [tool.old_name if self._random.random() < 0.85 else tool.new_name for tool in tools]

    def _choose_some(self, options):
        return [option for option in options if self._random.random() < 0.5]

    def _add_hints(self, tool):
        old_fields = self._make_hints()
        new_fields = self._make_hints() if self._random.random() < 0.35 else old_fields
        return ToolVersions(tool.old | old_fields, tool.new | new_fields)

    def _make_hints(self):
        random = self._random
        chances = {"readOnlyHint": 0.5, "destructiveHint": 0.3, "openWorldHint": 0.3}
        hints = {name: random.random() < chance for name, chance in chances.items() if random.random() < 0.8}
        if random.random() < 0.12:
            visibility = random.choice(([], ["app"], ["model"], ["app", "model"]))
            return {"annotations": hints, "_meta": {"ui": {"visibility": visibility}}}
        return {"annotations": hints}
