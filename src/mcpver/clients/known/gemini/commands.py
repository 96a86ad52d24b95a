"""The settings that a script gives Gemini CLI as flags, and those that stand inline in a workflow."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcpver.clients.documents.words import read_flag_values
from mcpver.clients.files import ClientFile
from mcpver.clients.layers import SettingsLayer
from mcpver.support.documents.node import Node

_PROGRAM = re.compile(r"""(?<![\w.-])gemini(?:-cli(?:@[\w.-]+)?)?(?=[\s"'])""")
_APPROVES_ALL = re.compile(r"""(?<![\w-])(?:--yolo|-y|--approval-mode[=\s"',]+yolo)(?![\w-])""")
_POLICY_FLAG = re.compile(r"""(?<![\w-])--(?P<flag>(?:admin-)?policy)[=\s"',]+(?P<paths>[^\s"';|&]+)""")


class ClientStart(NamedTuple):
    """One start of the client."""

    # The flags, in the shape of the settings that they replace.
    flags: SettingsLayer
    approves_all: bool


def find_commands(file: ClientFile) -> Iterator[ClientStart]:
    """Find each command that starts Gemini CLI with flags."""
    for start, end in file.find_commands():
        if program := _PROGRAM.search(file.text, start, end):
            flags = _read_flags(file, program.end(), end)
            yield ClientStart(
                SettingsLayer(file, flags), bool(_APPROVES_ALL.search(file.text, program.end(), end))
            )


def find_inline_settings(file: ClientFile) -> Iterator[SettingsLayer]:
    """Find the settings that a workflow's steps give to the client's action, as JSON."""
    if file.syntax != "yaml":
        return
    for step in file.root.walk():
        settings = step["with"].either("settings", "settings_json")
        if settings.text and "gemini" in step["uses"].text:
            yield SettingsLayer(file, file.read_embedded_json(settings.start, settings.end))


def _read_flags(file: ClientFile, start: int, end: int) -> Node:
    settings = {}
    for flag, section in (("allowed-tools", "tools"), ("allowed-mcp-server-names", "mcp")):
        if words := list(read_flag_values(file.text, flag, start, end)):
            settings[section] = Node({"allowed": Node(words, start, end)}, start, end)
    for found in _POLICY_FLAG.finditer(file.text, start, end):
        name = "policyPaths" if found["flag"] == "policy" else "adminPolicyPaths"
        paths = settings.setdefault(name, Node([], start, end))
        for path in found["paths"].split(","):
            paths.add(Node(path, *found.span("paths")))
    return Node(settings, start, end)
