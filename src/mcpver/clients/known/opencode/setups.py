"""The ways in which OpenCode may be started, each with the settings that it then merges."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mcpver.clients.client import RuleContext
from mcpver.clients.files import ClientFile
from mcpver.clients.layers import SettingsLayer, group_files_by_folder, select_files_for_script
from mcpver.support.documents.node import Node

_CONTENT_VARIABLE = "OPENCODE_CONFIG_CONTENT"
_PERMISSION_VARIABLE = "OPENCODE_PERMISSION"
VARIABLES = (_CONTENT_VARIABLE, _PERMISSION_VARIABLE)
_ASSIGNMENT = re.compile(rf"""^[ \t]*#.*|\b({"|".join(VARIABLES)})=(?=["'\\]*\s*\{{)""", re.MULTILINE)

_CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
_AGENT_NAMES = ("agent/**/*.md", "agents/**/*.md", "mode/*.md", "modes/*.md")
_SYSTEM_FOLDERS = (
    "/etc/opencode",
    "/Library/Application Support/opencode",
    "{PROGRAMDATA|C:/ProgramData}/opencode",
)
# The user's files, lowest precedence first. Those of a project come between these groups.
_FIRST_FILES = (
    *(f"{{config}}/opencode/{name}" for name in ("config.json", *_CONFIG_NAMES)),
    "{OPENCODE_CONFIG|}",
)
_GLOBAL_AGENTS = tuple(f"{{config}}/opencode/{name}" for name in _AGENT_NAMES)
_LAST_FILES = tuple(
    f"{folder}/{name}"
    for folder in ("{home}/.opencode", "{OPENCODE_CONFIG_DIR|{home}/.opencode}")
    for name in (*_CONFIG_NAMES, *_AGENT_NAMES)
)
USER_FILES = (*_FIRST_FILES, *_GLOBAL_AGENTS, *_LAST_FILES)
MANAGED_FILES = tuple(f"{folder}/{name}" for folder in _SYSTEM_FOLDERS for name in _CONFIG_NAMES)
_STAGES = ("first files", "project files", "global agents", "project folders", "last files")


class OpenCodeSetup(NamedTuple):
    """The settings of one folder, with one script's variables or none."""

    # Lowest precedence first. An agent's Markdown file is a layer too.
    layers: list[SettingsLayer]
    # The value of OPENCODE_PERMISSION, which is merged last.
    permission: SettingsLayer | None


def list_setups(context: RuleContext) -> Iterator[OpenCodeSetup]:
    """List the setups, from the most general to the most specific."""
    files = [file for file in context.data_files if _holds_settings(file)]
    for group in group_files_by_folder(files):
        yield _build_setup(group, {})
    for script in context.files:
        for variables in _find_variables(script):
            yield _build_setup(select_files_for_script(files, script), variables)


def _holds_settings(file: ClientFile) -> bool:
    if file.syntax not in ("json", "markdown"):
        return False
    # Other programs have a `tools` map too, so that alone does not make a file OpenCode's.
    return bool(file.location.owners or file.root.either("permission", "mcp"))


def _build_setup(files: Sequence[ClientFile], variables: dict[str, SettingsLayer]) -> OpenCodeSetup:
    managed = [file for file in files if file.location.level == "managed"]
    others = sorted((file for file in files if file not in managed), key=_rank_file)
    layers = [SettingsLayer(file, file.root) for file in others]
    if _CONTENT_VARIABLE in variables:
        layers.append(variables[_CONTENT_VARIABLE])
    layers += [SettingsLayer(file, file.root) for file in managed]
    return OpenCodeSetup(layers, variables.get(_PERMISSION_VARIABLE))


def _rank_file(file: ClientFile) -> tuple[int, int, bool, str]:
    location = file.location
    depth = len(location.project)
    if patterns := location.found_by.intersection(USER_FILES):
        position = min(map(USER_FILES.index, patterns))
        if USER_FILES[position] in _FIRST_FILES:
            stage = "first files"
        else:
            stage = "global agents" if USER_FILES[position] in _GLOBAL_AGENTS else "last files"
    elif location.posix.startswith(f"{location.project}.opencode/"):
        # Unlike the plain files, the .opencode folder at the top outranks those further down.
        stage, position = "project folders", -depth
    else:
        stage, position = "project files", depth
    return _STAGES.index(stage), position, file.syntax == "markdown", location.posix


def _find_variables(file: ClientFile) -> Iterator[dict[str, SettingsLayer]]:
    """Find the values that a workflow or a script gives to the variables, for each start of OpenCode."""
    if not any(name in file.text for name in VARIABLES):
        return
    if file.syntax == "yaml":
        for step in file.root.walk():
            if step["env"].either(*VARIABLES):
                yield _read_step_variables(file, step)
    for script in file.find_shell_code():
        assignments = [
            found for found in _ASSIGNMENT.finditer(file.text, script.start, script.end) if found[1]
        ]
        values = [
            (found[1], SettingsLayer(file, file.read_embedded_json(found.end(), script.end)))
            for found in assignments
        ]
        if len(dict(values)) < len(values):
            # A variable that is set twice belongs to two commands.
            yield from ({name: value} for name, value in values)
        elif values:
            yield dict(values)


def _read_step_variables(file: ClientFile, step: Node) -> dict[str, SettingsLayer]:
    """Read the variables of a step or a job, with those that it inherits."""
    variables = {}
    scope: Node | None = step
    while scope is not None:
        for name in VARIABLES:
            if (value := scope["env"][name]) and name not in variables:
                variables[name] = SettingsLayer(file, file.read_embedded_json(value.start, value.end))
        scope = scope.parent
    return variables
