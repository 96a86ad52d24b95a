"""Finds Claude Code's settings, in files and inline, and the mistakes that make it ignore them whole."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mcpver.clients.documents.words import span_inside_quotes
from mcpver.clients.files import ClientFile
from mcpver.clients.known.claude_code.setting_types import SETTINGS, SettingType
from mcpver.clients.policy import VoidingMistake
from mcpver.support.documents.node import NOTHING, Node

_NOT_STRICT_JSON = "the client takes only strict JSON here, so a comment or trailing comma voids every rule"
_SETTINGS_FILE = r"settings(\.local)?\.json"
_SETTINGS_PATH = re.compile(
    r"""--settings["']?[= ,]\s*\\?["']?(?:[^\s"']*[$})]\w*/|\.\.?/|~/)*([\w./-]+\.json)"""
)


class Settings(NamedTuple):
    """An object of settings: a whole file, or JSON inside a command or a workflow."""

    file: ClientFile
    root: Node


def find_passed_files(files: list[ClientFile]) -> set[ClientFile]:
    """Find the files that a command gives to --settings."""
    paths = {
        path for file in files if "--settings" in file.text for path in _SETTINGS_PATH.findall(file.text)
    }
    endings = tuple(f"/{path.lstrip('/')}" for path in paths)
    return {file for file in files if file.location.stands_alone and file.location.posix.endswith(endings)}


def find_ignored_files(files: list[ClientFile]) -> dict[ClientFile, VoidingMistake]:
    """Find the settings files that Claude Code does not load, each with its first mistake."""
    passed = find_passed_files(files)
    mistakes = {}
    for file in files:
        location = file.location
        is_loaded = bool(location.owners) and not location.stands_alone
        is_managed = location.level == "managed" and not file.is_at(r"managed-mcp\.json")
        if file not in passed and not (is_loaded and (is_managed or file.is_at(_SETTINGS_FILE))):
            continue
        if file.root and file.nonstandard_json_at is not None:
            node = Node("", file.nonstandard_json_at, file.nonstandard_json_at)
            mistakes[file] = VoidingMistake(file, node, "", _NOT_STRICT_JSON)
        # In managed settings, a wrong value costs only its own key.
        elif not is_managed and (mistake := find_wrong_value(Settings(file, file.root))):
            mistakes[file] = mistake
    return mistakes


def find_wrong_value(settings: Settings) -> VoidingMistake | None:
    """Find the first value for which Claude Code would ignore all of these settings."""
    if not settings.root.members():
        return None
    return next(_check_value(settings.file, settings.root, SETTINGS, ""), None)


def read_flag_json(file: ClientFile, flag: str, start: int, end: int) -> Node:
    """Read the JSON object that a command gives to a flag, such as `settings`."""
    found = re.compile(rf"""--{flag}[= ]\s*\\?["']\s*\{{""").search(file.text, start, end)
    return file.read_embedded_json(found.start(), end) if found else NOTHING


def read_step_settings(file: ClientFile, step: Node) -> Node:
    """Read the settings that a workflow's step passes to Claude Code as JSON."""
    settings = step["with"]["settings"]
    if settings.text and "claude" in step["uses"].text:
        return file.read_embedded_json(settings.start, settings.end)
    return NOTHING


def find_inline_settings(file: ClientFile) -> list[Settings]:
    """Find the settings that are written into a file's commands and workflow steps."""
    if "settings" not in file.text:
        return []
    roots = [read_flag_json(file, "settings", start, end) for start, end in file.find_commands()]
    if file.syntax == "yaml":
        for step in file.root.walk():
            roots.append(read_step_settings(file, step))
            if (arguments := step["with"]["claude_args"]).text:
                roots.append(read_flag_json(file, "settings", *span_inside_quotes(file.text, arguments)))
    return [Settings(file, root) for root in roots if root]


def _check_value(file: ClientFile, node: Node, expected: SettingType, path: str) -> Iterator[VoidingMistake]:
    # A workflow fills an expression in before Claude Code sees it.
    if file.text.startswith("${{", node.start):
        return
    if not expected.accepts(node.value):
        yield VoidingMistake(file, node, path, f"it must be {expected.description}")
        return
    keys = {key.text for key, _ in node.members()}
    for key_text in expected.required:
        if key_text not in keys:
            yield VoidingMistake(file, node, path, f'it has no "{key_text}"')
    for key, value in node.members():
        if member_type := expected.members.get(key.text, expected.each):
            yield from _check_value(file, value, member_type, f"{path}.{key.text}".removeprefix("."))
    if expected.each:
        for index, item in enumerate(node.items()):
            yield from _check_value(file, item, expected.each, f"{path}[{index}]")
    if refined := expected.refine(node):
        yield from _check_value(file, node, refined, path)
