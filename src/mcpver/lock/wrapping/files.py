"""Wraps or unwraps the entries of one file, and proves the result by reading it again."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.files import ClientFile
from mcpver.clients.guard_command import WAS_OPTION
from mcpver.clients.servers import list_clients_of, list_entries
from mcpver.lock.wrapping.command_entries import unwrap_command, wrap_command
from mcpver.lock.wrapping.text_edits import UNUSUAL_LAYOUT, LeftAloneError, SpanEdit, apply_edits
from mcpver.lock.wrapping.url_entries import unwrap_url, wrap_url
from mcpver.support.documents.node import Node

# Any other option of the guard has an effect on the server, which unwrapping would lose.
_OWN_OPTIONS = {"--lock", "--server", "--strict", WAS_OPTION}
_URL_OPTIONS = {"--header", "--bearer-env"}

_PlanEdits: TypeAlias = Callable[[ConfiguredServer], list[SpanEdit]]


class EditedFile(NamedTuple):
    """What came of editing the entries of a file."""

    before: ClientFile
    after: ClientFile
    edited: list[ConfiguredServer]
    # Each with the reason.
    left_alone: list[tuple[ConfiguredServer, str]]


def wrap_entries(
    entries: Sequence[ConfiguredServer], guard_words: Mapping[Node, Sequence[str]]
) -> EditedFile:
    """Wrap entries of one file. `guard_words` has the guard's command for each entry's node."""

    def plan_wrap(entry: ConfiguredServer) -> list[SpanEdit]:
        wrap = wrap_url if entry.url else wrap_command
        return wrap(entry, guard_words[entry.node])

    return _edit_entries(entries, plan_wrap)


def unwrap_entries(entries: Sequence[ConfiguredServer]) -> EditedFile:
    """Unwrap wrapped entries of one file."""
    return _edit_entries(entries, _plan_unwrap)


def _plan_unwrap(entry: ConfiguredServer) -> list[SpanEdit]:
    guard = entry.guard
    if guard is None:
        raise LeftAloneError(UNUSUAL_LAYOUT)
    known_options = _OWN_OPTIONS | _URL_OPTIONS if entry.url else _OWN_OPTIONS
    if not (entry.url or guard.has_command) or not known_options.issuperset(guard.options):
        raise LeftAloneError("its guard has a SOURCE or options that the client cannot take over")
    return unwrap_url(entry, guard) if entry.url else unwrap_command(entry, guard)


def _edit_entries(entries: Sequence[ConfiguredServer], plan: _PlanEdits) -> EditedFile:
    """Edit all of the entries that can be. A file may be large, so they are first tried together."""
    file = entries[0].file
    try:
        return EditedFile(file, _edit_and_prove(entries, plan), list(entries), [])
    except LeftAloneError:
        after, edited, left_alone = file, list[ConfiguredServer](), []
    for entry in entries:
        try:
            after = _edit_and_prove([*edited, entry], plan)
            edited.append(entry)
        except LeftAloneError as error:
            left_alone.append((entry, str(error)))
    return EditedFile(file, after, edited, left_alone)


def _edit_and_prove(entries: Sequence[ConfiguredServer], plan: _PlanEdits) -> ClientFile:
    """Give the edited file, if only these entries gained or lost a guard, and unwrapping would undo a wrap."""
    before = entries[0].file
    text = apply_edits(before.text, [edit for entry in entries for edit in plan(entry)])
    after = ClientFile(before.location, text, before.encoding)
    edited = {(entry.client, entry.node) for entry in entries}
    edited_nodes = {entry.node for entry in entries}
    inverse = []
    for client in list_clients_of(entries):
        old_entries, new_entries = list_entries(client, [before]), list_entries(client, [after])
        if list(map(_describe_server, old_entries)) != list(map(_describe_server, new_entries)):
            raise LeftAloneError(UNUSUAL_LAYOUT)
        for old, new in zip(old_entries, new_entries, strict=True):
            if (old.guard != new.guard) != (old.node in edited_nodes):
                raise LeftAloneError(UNUSUAL_LAYOUT)
            if (client.id, old.node) in edited and old.guard is None:
                inverse += _plan_unwrap(new)
    if inverse and apply_edits(text, inverse) != before.text:
        raise LeftAloneError(UNUSUAL_LAYOUT)
    return after


def _describe_server(entry: ConfiguredServer) -> object:
    return entry.key, entry.launch, entry.env, entry.headers, entry.cwd
