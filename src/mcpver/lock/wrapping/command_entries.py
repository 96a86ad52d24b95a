"""Wraps and unwraps an entry that has a command. The server's own words are moved, and never written anew."""

from collections.abc import Sequence

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.guard_command import WAS_OPTION, GuardCommand
from mcpver.lock.wrapping.text_edits import (
    LeftAloneError,
    SpanEdit,
    add_member_after,
    prepend_items,
    quote_word,
    remove_first_items,
    remove_member,
    replace_node,
)
from mcpver.support.documents.node import Node

# Tells `"args": []` from no `args` at all, which look the same once they are wrapped.
_EMPTY_ARGUMENTS = "empty-args"


def wrap_command(entry: ConfiguredServer, guard_words: Sequence[str]) -> list[SpanEdit]:
    """Put the guard's words in front of the entry's own."""
    text = entry.file.text
    command, arguments = _find_launch_members(entry)
    if command.is_list:
        return [prepend_items(text, command, [*map(quote_word, guard_words), quote_word("--")])]
    if arguments.key and not arguments.is_list:
        raise LeftAloneError("its args are not a list")
    program, *words = guard_words
    if arguments.is_list and not arguments.items():
        words += [WAS_OPTION, _EMPTY_ARGUMENTS]
    tokens = [*map(quote_word, words), quote_word("--"), entry.file.source_of(command)]
    if arguments.is_list:
        addition = prepend_items(text, arguments, tokens)
    else:
        addition = add_member_after(text, command, "args", f"[{', '.join(tokens)}]")
    return [replace_node(command, quote_word(program)), addition]


def unwrap_command(entry: ConfiguredServer, guard: GuardCommand) -> list[SpanEdit]:
    """Undo `wrap_command`."""
    text = entry.file.text
    command, arguments = _find_launch_members(entry)
    if command.is_list:
        if len(command.items()) <= guard.server_start:
            raise LeftAloneError("its words are divided between command and args")
        return [remove_first_items(text, command, guard.server_start)]
    restored = replace_node(command, entry.file.source_of(entry.launch_nodes[0]))
    if len(entry.launch_nodes) > 1 or guard.value(WAS_OPTION) == _EMPTY_ARGUMENTS:
        return [restored, remove_first_items(text, arguments, guard.server_start)]
    return [restored, remove_member(text, arguments)]


def _find_launch_members(entry: ConfiguredServer) -> tuple[Node, Node]:
    """Find the command, which is a word or a list, and the arguments. Zed may nest both under `command`."""
    command = entry.node.either(*entry.spelling.command)
    if command["path"]:
        return command["path"], command["args"]
    return command, entry.node["args"]
