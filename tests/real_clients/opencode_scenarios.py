"""Generates settings for OpenCode, in every place where it takes rules."""

import json
import shlex

import yaml
from real_clients.opencode import BASE_SETTINGS, OPENCODE, list_server, skip_plugin_install, spell_tool
from real_clients.scenario import CONTROL, Scenario, choose_glob, choose_key, generate_tools
from real_clients.starters import write_script, write_workflow

_AGENT = "careful"
_PROJECT_FILES = ("opencode.jsonc", ".opencode/opencode.json", f".opencode/agents/{_AGENT}.md")
_SUBFOLDER_FILES = ("app/opencode.json", "app/.opencode/opencode.jsonc")
_SHARED_FILES = (
    "~/.config/opencode/config.json",
    "~/.config/opencode/opencode.json",
    "~/.config/opencode/opencode.jsonc",
    f"~/.config/opencode/agent/{_AGENT}.md",
    "~/custom.json",
    "~/.opencode/opencode.json",
    f"~/.opencode/agents/{_AGENT}.md",
    "~/custom/opencode.json",
    "/etc/opencode/opencode.json",
)
_CONFIG_FOLDERS = ("~/.config/opencode", "~/.opencode", "~/custom", ".opencode", "app/.opencode")
_ACTIONS = ("deny", "deny", "ask", "allow")


def generate_scenario(random, workspace):
    return _Generator(random, workspace).generate()


class _Generator:
    def __init__(self, random, workspace):
        self._random, self._workspace = random, workspace
        self._key = choose_key(random)
        self._tools = generate_tools(random, 30)
        # Rules about the same few tools meet in several files, which is what tests their order.
        self._favourites = random.sample(self._tools, 14)
        self._has_agent = random.random() < 0.6
        self._control_pattern = spell_tool(self._key, CONTROL)

    def generate(self):
        random, workspace = self._random, self._workspace
        starter = random.choice(("command", "script", "script", "workflow"))
        # mcpver takes a workflow to run on another machine, where only the project's files exist.
        names = list(_PROJECT_FILES)
        if starter != "workflow":
            names = [name for name in (*names, *_SUBFOLDER_FILES, *_SHARED_FILES) if random.random() < 0.6]
        for name in names:
            self._write_file(name)
        settings = self._make_settings() | list_server(self._key, workspace.server_command)
        if self._has_agent:
            settings["agent"] = {_AGENT: self._make_rules()}
        workspace.write("opencode.json", settings)
        for folder in _CONFIG_FOLDERS:
            skip_plugin_install(workspace, folder)
        environment = {
            "OPENCODE_CONFIG": str(workspace.path("~/custom.json")),
            "OPENCODE_CONFIG_DIR": str(workspace.path("~/custom")),
        }
        command = self._write_starter(starter, "app" if set(names) & set(_SUBFOLDER_FILES) else ".")
        return Scenario(
            key=self._key, tools=self._tools, runs_unruled=True, command=command, environment=environment
        )

    def _write_file(self, name):
        if not name.endswith(".md"):
            self._workspace.write(name, self._make_settings())
        elif self._has_agent:
            frontmatter = yaml.safe_dump(self._make_rules(), sort_keys=False)
            self._workspace.write(name, f"---\n{frontmatter}---\nBe careful.\n")

    def _write_starter(self, starter, folder):
        words = [*OPENCODE.command, *(("--agent", _AGENT) if self._has_agent else ())]
        if starter == "command":
            return [*words, "--dir", folder]
        variables = {"OPENCODE_CONFIG_CONTENT": json.dumps(BASE_SETTINGS | self._make_settings())}
        if self._random.random() < 0.7:
            variables["OPENCODE_PERMISSION"] = json.dumps(self._make_rules()["permission"])
        if starter == "workflow":
            return write_workflow(self._workspace, {"run": shlex.join(words), "env": variables})
        lines = [f"export {name}={shlex.quote(value)}" for name, value in variables.items()]
        return write_script(self._workspace, f"{folder}/run.sh", "\n".join([*lines, shlex.join(words)]))

    def _make_settings(self):
        # OpenCode would otherwise add this line to the file itself.
        settings = {"$schema": "https://opencode.ai/config.json"} | self._make_rules()
        if self._has_agent and self._random.random() < 0.3:
            settings[self._random.choice(("agent", "agent", "mode"))] = {_AGENT: self._make_rules()}
        return settings

    def _make_rules(self):
        random = self._random
        permission = {self._choose_name(): self._choose_action() for _ in range(random.randint(1, 3))}
        if random.random() < 0.08:
            everything = random.choice(("*", spell_tool(self._key, "") + "*"))
            # A key keeps the position of its first appearance, so the control needs a new one each time.
            self._control_pattern += "*"
            permission = {everything: random.choice(_ACTIONS), self._control_pattern: "allow"} | permission
        if random.random() < 0.5:
            return {"permission": permission}
        return {
            "permission": permission,
            "tools": {self._choose_name(): random.random() < 0.3 for _ in range(2)},
        }

    def _choose_name(self):
        random = self._random
        tool = random.choice(self._favourites)
        name = tool.old_name if random.random() < 0.85 else tool.new_name
        prefix, spelled = spell_tool(self._key, ""), spell_tool(self._key, name)
        glob = prefix + choose_glob(random, spelled.removeprefix(prefix))
        odd = random.choice((f"{self._key}_{name}", spelled[:-1] + "?", spelled.upper(), name, spelled[:64]))
        return random.choice((spelled, spelled, spelled, glob, odd))

    def _choose_action(self):
        random = self._random
        if random.random() < 0.75:
            return random.choice(_ACTIONS)
        patterns = random.sample(("*", "**", "?", "prod-*"), random.randint(1, 2))
        return {pattern: random.choice(_ACTIONS) for pattern in patterns}
