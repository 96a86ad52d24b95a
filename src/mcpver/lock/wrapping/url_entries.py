"""Turns an entry that has a URL into one that starts the guard in front of that URL, and back.

Headers become variables, so that their values stay where they are written, and off the command line.
"""

import re
from collections.abc import Sequence

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.guard_command import (
    WAS_OPTION,
    GuardCommand,
    list_moved_headers,
    name_header_variable,
    spell_header_option,
)
from mcpver.lock.wrapping.text_edits import (
    UNUSUAL_LAYOUT,
    LeftAloneError,
    SpanEdit,
    add_member_after,
    quote_word,
    remove_member,
    rename_member,
    replace_node,
    respell,
)

# The key that held the URL, and the entry's `type` if it had one.
_FORMER_KEYS = re.compile(r"(?P<url_key>\w+)(?::(?P<type>[\w-]+))?")
# The list in which Codex takes the variables to pass on to a command.
_PASSED_VARIABLES = "env_vars"


def wrap_url(entry: ConfiguredServer, guard_words: Sequence[str]) -> list[SpanEdit]:
    """Start the guard in place of connecting to the URL."""
    text, spelling, url = entry.file.text, entry.spelling, entry.launch_nodes[0]
    kind = entry.node["type"]
    was = f"{url.key.text if url.key else ''}{':' if kind else ''}{kind.text}"
    if not _FORMER_KEYS.fullmatch(was):
        raise LeftAloneError(UNUSUAL_LAYOUT)
    words = [*guard_words, WAS_OPTION, was]
    edits = [rename_member(text, url, spelling.command[0])]
    if kind:
        edits.append(respell(text, kind, spelling.command_type))
    if entry.headers_node:
        edits.append(rename_member(text, entry.headers_node, spelling.env[0]))
    for name, value in entry.headers_node.members():
        words += ["--header", spell_header_option(name.text)]
        edits.append(rename_member(text, value, name_header_variable(name.text)))
    if bearer := entry.node.either(*spelling.bearer_variable):
        words += ["--bearer-env", bearer.text]
        edits.append(rename_member(text, bearer, _PASSED_VARIABLES))
        edits.append(replace_node(bearer, f"[{entry.file.source_of(bearer)}]"))
    tokens = [*map(quote_word, words), entry.file.source_of(url)]
    if spelling.has_command_list:
        return [*edits, replace_node(url, f"[{', '.join(tokens)}]")]
    arguments = add_member_after(text, url, "args", f"[{', '.join(tokens[1:])}]")
    return [*edits, replace_node(url, tokens[0]), arguments]


def unwrap_url(entry: ConfiguredServer, guard: GuardCommand) -> list[SpanEdit]:
    """Undo `wrap_url`."""
    text, spelling = entry.file.text, entry.spelling
    was = _FORMER_KEYS.fullmatch(guard.value(WAS_OPTION))
    headers = list_moved_headers(guard)
    if not was or entry.env or not len(guard.values("--header")) == len(headers) == len(entry.headers):
        raise LeftAloneError("it was written or changed by hand, so only you know what it should become")
    command = entry.node.either(*spelling.command)
    edits = [
        rename_member(text, command, was["url_key"]),
        replace_node(command, entry.file.source_of(entry.launch_nodes[0])),
    ]
    if not command.is_list:
        edits.append(remove_member(text, entry.node["args"]))
    if was["type"] and entry.node["type"]:
        edits.append(respell(text, entry.node["type"], was["type"]))
    if entry.env_node:
        edits.append(rename_member(text, entry.env_node, spelling.headers[0]))
    edits += [rename_member(text, entry.headers_node[name], name) for name in headers]
    if guard.values("--bearer-env"):
        passed = entry.node[_PASSED_VARIABLES]
        if len(passed.items()) != 1 or not spelling.bearer_variable:
            raise LeftAloneError(
                "its bearer token was set up by hand, so only you know what it should become"
            )
        edits.append(rename_member(text, passed, spelling.bearer_variable[0]))
        edits.append(replace_node(passed, entry.file.source_of(passed.items()[0])))
    return edits
