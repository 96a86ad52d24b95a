"""The settings that a script, a workflow or a program passes to Codex."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from mcpver.clients.documents.unquoted import align_text, relocate_nodes
from mcpver.clients.files import ClientFile
from mcpver.support.documents.node import NOTHING, Node, UnreadableDocumentError
from mcpver.support.documents.toml import read_toml

_OVERRIDE_FLAGS = ("-c", "--config")
_PROFILE_FLAGS = ("-p", "--profile")
_NO_APPROVAL_FLAGS = ("--yolo", "--dangerously-bypass-approvals-and-sandbox")
_BEFORE_VALUE = r"(?:=|(?:\s|\\\r?\n)++)"
_SHELL_WORD = r"""(?:"(?:[^"\\]|\\.)*+"|'[^']*+'|\\[^\r\n]|[^\s"'\\|;&<>()`])++"""
# The flags are found one by one, so that a stray quote elsewhere in the script hides none of them.
_TOKEN = re.compile(
    rf"""^[ \t]*+\#[^\n]*+ | \\\r?\n
    | (?P<end> ; | && | \|\| | \n(?![ \t]*+[-\#]) )
    | (?<![\w-]) (?P<flag> (?:{"|".join(_OVERRIDE_FLAGS)}) (?={_BEFORE_VALUE}["']?[\w.-]++=)
        | {"|".join(_PROFILE_FLAGS)} ) {_BEFORE_VALUE} (?P<value>{_SHELL_WORD})
    | (?P<switch> {"|".join(_NO_APPROVAL_FLAGS)} )""",
    re.VERBOSE | re.MULTILINE | re.DOTALL,
)
_JSON_LIST_START = re.compile(r'\[\s*"-')
_OVERRIDE = re.compile(r"(?P<key>[\w.-]+)\s*=\s*(?P<value>.+)", re.DOTALL)


class CodexCommand(Struct):
    """One start of Codex."""

    # Each is a whole map of settings, as a config.toml would have it.
    overrides: list[Node] = []
    profile: str = ""
    skips_approvals: bool = False


def read_commands(file: ClientFile) -> Iterator[CodexCommand]:
    """Read the commands in a file that override a setting."""
    for words in _find_word_lists(file):
        command = _read_command(file, words)
        if command.overrides:
            yield command
    if file.is_code:
        for options in file.root.items():
            # The SDK takes its overrides as one map.
            if options["config"]["mcp_servers"].members():
                yield CodexCommand([options["config"]])


def _find_word_lists(file: ClientFile) -> Iterator[list[Node]]:
    if file.syntax in ("python", "script"):
        yield from (group.items() for group in file.root.items())
        return
    scripts = file.find_shell_code()
    if file.syntax == "yaml":
        # The input of openai/codex-action, which is shell words or a list in JSON.
        scripts += [step["codex-args"] for step in file.root.walk()]
    for script in scripts:
        if _JSON_LIST_START.match(script.text):
            yield _parse_in_place(file, script, "words = ")["words"].items()
        elif "mcp_servers" in script.text or "hooks." in script.text:
            yield from _split_commands(file, script)


def _split_commands(file: ClientFile, script: Node) -> Iterator[list[Node]]:
    """Give the words of each command that matter here, without the shell's quotes."""
    offsets = align_text(file.text, script)
    words: list[Node] = []
    for token in _TOKEN.finditer(script.text):
        if token["end"]:
            yield words
            words = []
        for group in ("flag", "value", "switch"):
            if token[group]:
                start, end = token.span(group)
                text = "".join(shlex.split(token[group]))
                words.append(Node(text, offsets[start], offsets[end - 1] + 1))
    yield words


def _read_command(file: ClientFile, words: list[Node]) -> CodexCommand:
    profile = ""
    by_key: dict[str, Node] = {}
    for flag, value in pairwise(words):
        if flag.text in _PROFILE_FLAGS:
            profile = value.text
        elif flag.text in _OVERRIDE_FLAGS and (found := _OVERRIDE.fullmatch(value.text)):
            # A table replaces what earlier flags put into it, although it is merged with the files.
            by_key = {
                key: settings for key, settings in by_key.items() if not key.startswith(f"{found['key']}.")
            }
            by_key[found["key"]] = _read_override(file, value, found)
    overrides = [settings for settings in by_key.values() if settings]
    return CodexCommand(overrides, profile, any(word.text in _NO_APPROVAL_FLAGS for word in words))


def _read_override(file: ClientFile, word: Node, found: re.Match[str]) -> Node:
    """Read `key=value`. Codex takes a value that is not TOML as a string."""
    if settings := _parse_in_place(file, word):
        return settings
    if not found["value"].isalpha():
        # The value is computed, so nothing is known about it.
        return NOTHING
    return _parse_in_place(file, Node(f'{found["key"]}="{found["value"]}"', word.start, word.end))


def _parse_in_place(file: ClientFile, string: Node, prefix: str = "") -> Node:
    """Parse a string's value as TOML, into nodes with offsets in the file. Give NOTHING if it is not TOML."""
    try:
        settings = read_toml(prefix + string.text)
    except UnreadableDocumentError:
        return NOTHING
    relocate_nodes(settings, [string.start] * len(prefix) + align_text(file.text, string))
    return settings
