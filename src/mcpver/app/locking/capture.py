"""Reads the servers in a scope, once the user has agreed that they are started."""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from mcpver.app.locking.lock_keys import LockTarget
from mcpver.app.locking.scope import LockScope
from mcpver.app.source_reading import ReadingOutcome, SourceRequest, read_sources
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.support.errors import McpverError
from mcpver.support.secrets.launch_credentials import find_in_command
from mcpver.support.secrets.redaction import find_echoes, redact_occurrences


class PlannedStart(NamedTuple):
    """A server that is about to be started or connected to, as the user is shown it."""

    key: str
    # Its command or URL as written, with variables unexpanded and credentials masked.
    launch: str
    # The names of the variables and headers that it is given, which can change what a command does.
    setting_names: tuple[str, ...]
    place: str


# Asks whether these servers may be started.
AskConsent: TypeAlias = Callable[[Sequence[PlannedStart]], bool]


def mask_words(words: Sequence[str]) -> list[str]:
    """Give the words of a command, or a URL, with the credentials in them masked."""
    secrets = list(find_in_command(words))
    return [redact_occurrences(word, find_echoes(word, secrets)) for word in words]


def has_consent(targets: Sequence[LockTarget], scope: LockScope, ask: AskConsent) -> bool:
    """Tell whether the servers may be started. A SOURCE that the user typed needs no question."""
    if scope.connects or scope.source:
        return True
    starts = [
        _plan_start(target.key, entry)
        for target in targets
        if isinstance(target.request, SourceRequest)
        for entry in {entry.launch: entry for entry in reversed(target.entries)}.values()
    ]
    return not starts or ask(starts)


def capture_targets(
    targets: Sequence[LockTarget], scope: LockScope, ask: AskConsent
) -> list[ReadingOutcome] | None:
    """Read the servers in parallel, and give a contract or an error for each. Gives None without consent."""
    if not has_consent(targets, scope, ask):
        return None
    named = [(target.key, target.request) for target in targets if isinstance(target.request, SourceRequest)]
    outcomes = iter(read_sources(named) if named else ())
    return [
        target.request if isinstance(target.request, McpverError) else next(outcomes) for target in targets
    ]


def _plan_start(key: str, entry: ConfiguredServer) -> PlannedStart:
    return PlannedStart(key, shlex.join(mask_words(entry.launch)), (*entry.env, *entry.headers), entry.place)
