"""Fills in the references in a server's entry, as its client would."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import show_value
from mcpver.support.text_encoding import decode_text

# What a client supplies itself, such as `${workspaceFolder}` or `${input:token}`.
_PLACEHOLDER = re.compile(r"\$\{(?P<name>\w+|/)(?::(?P<argument>[^{}]*))?\}")
_KNOWN_ONLY_TO_EDITOR = ("input", "command", "config")
_ENV_FILE_LINE = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[\w.-]+)[ \t]*=[ \t]*"""
    r"""(?:"(?P<double>(?:[^"\\]|\\.)*+)"|'(?P<single>[^']*+)'|(?P<bare>[^\r\n#]*+))""",
    re.MULTILINE,
)


class EntryVariables:
    """The variables that one entry can refer to."""

    def __init__(self, server: ConfiguredServer, workspace: Path, given: Mapping[str, str]) -> None:
        """`given` has the user's own values, which come before the environment and answer an editor's inputs."""
        self._server = server
        self._workspace = workspace
        self._given = given
        self._places = _name_places(server, workspace)
        # Every value that came from a variable, an input or a file. Any of them may be a secret.
        self.inserted_values: list[str] = []

    def expand(self, text: str) -> str:
        """Replace each reference in a value. Raises McpverError for one whose value cannot be known."""
        reference = self._server.spelling.reference
        if reference is None:
            return text
        return reference.sub(self._fill_reference, _PLACEHOLDER.sub(self._fill_placeholder, text))

    def expand_path(self, text: str) -> Path:
        """Give the path that a value names. A relative one starts from the workspace."""
        return self._workspace / os.path.expanduser(self.expand(text))

    def look_up(self, name: str) -> str | None:
        """Give the value of an environment variable, or None if it is not set."""
        value = self._given.get(name, os.environ.get(name))
        if value:
            self.inserted_values.append(value)
        return value

    def read_env_file(self) -> dict[str, str]:
        """Read the variables in the entry's `envFile`, if it has one."""
        written = self._server.node.either(*self._server.spelling.env_file).text
        if not written:
            return {}
        variables = {}
        for line in _ENV_FILE_LINE.finditer(_read_text(self.expand_path(written))):
            if line["double"] is not None:
                variables[line["name"]] = line["double"].replace("\\n", "\n")
            else:
                variables[line["name"]] = line["single"] or (line["bare"] or "").strip()
        return variables

    def _fill_placeholder(self, found: re.Match[str]) -> str:
        if found["name"] in _KNOWN_ONLY_TO_EDITOR and found["argument"]:
            return self._answer_input(found["name"], found["argument"])
        return self._places.get(found["name"], found[0])

    def _answer_input(self, kind: str, name: str) -> str:
        answer = self._given.get(name)
        if answer is None and kind == "input":
            answer = self._find_default_input(name)
        if answer is None:
            raise McpverError(
                f"only the editor knows its {kind} variable {show_value(name)}; pass that with --env NAME=VALUE"
            )
        self.inserted_values.append(answer)
        return answer

    def _find_default_input(self, name: str) -> str | None:
        servers = self._server.node.parent
        if servers is None or servers.parent is None:
            return None
        for declared in servers.parent["inputs"].items():
            if declared["id"].text == name:
                return declared["default"].text or None
        return None

    def _fill_reference(self, found: re.Match[str]) -> str:
        groups = found.groupdict()
        if groups.get("file"):
            path = self._server.file.location.path.parent / os.path.expanduser(groups["file"])
            content = _read_text(path).strip()
            self.inserted_values.append(content)
            return content
        value = self.look_up(found["name"])
        if value is None:
            value = groups.get("default")
        if value is None:
            return "" if self._server.spelling.unset_variable_is_empty else found[0]
        return value


def _name_places(server: ConfiguredServer, workspace: Path) -> dict[str, str]:
    """Give the placeholders that stand for folders, by each name that a client has for them."""
    plugin = server.file.location.path.parent
    if plugin.name.endswith("-plugin") and plugin.name.startswith("."):
        plugin = plugin.parent
    workspace_names = ("workspaceFolder", "workspaceRoot", "workspacePath", "CLAUDE_PROJECT_DIR")
    return {
        **dict.fromkeys(workspace_names, str(workspace)),
        **dict.fromkeys(("CLAUDE_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath"), str(plugin)),
        **dict.fromkeys(("pathSeparator", "/"), os.sep),
        "workspaceFolderBasename": workspace.name,
        "userHome": str(Path.home()),
    }


def _read_text(path: Path) -> str:
    return decode_text(read_bounded(path), "replace")
