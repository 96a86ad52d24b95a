"""`mcpver guard`: serves a server, held to what a lock approves of it."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from mcpver.app.serving import HttpListener, check_can_serve, serve_http, serve_stdio
from mcpver.lock.guard.guard import Guard
from mcpver.lock.guard.reviewer import ReviewSettings
from mcpver.lock.locations import find_guard_lock
from mcpver.lock.machine import find_local_values
from mcpver.lock.packages import find_source_package, get_requested_version
from mcpver.serve.runtime.callers import CallerLabeller
from mcpver.serve.runtime.runtime import Runtime
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.storage.clock import now
from mcpver.support.json_value import Json


class GuardRequest(Struct, frozen=True, kw_only=True):
    """Everything that `mcpver guard` was asked to do."""

    server_key: str
    source: Source
    settings: SourceSettings
    # Default: the user's lock. One in the working folder may have come with a cloned repository.
    lock: Path | None = None
    is_strict: bool = False
    # None serves one client over stdio.
    listener: HttpListener | None = None


def run_guard(request: GuardRequest, tell: Callable[[str], None]) -> None:
    """Serves until the client hangs up, or a signal comes. No variable of the environment turns the guard off."""

    def warn(text: str) -> None:
        tell(f"mcpver: warning: {text}")

    source, settings = request.source, request.settings
    check_can_serve(source, settings, request.listener)
    if source.kind == "cmd":
        # A client that expands `~` in a command does not do so once that command is an argument.
        source = Source("cmd", os.path.expanduser(source.target), source.arguments)
    runtime = build_guard_runtime(request, warn)
    if request.listener:
        serve_http(runtime, source, settings, request.listener, tell)
    else:
        # The client chose this environment for the server, so a package gets all of it too.
        serve_stdio(runtime, source, replace(settings, env={**os.environ, **settings.env}), tell)


def build_guard_runtime(request: GuardRequest, warn: Callable[[str], None]) -> Runtime:
    """Builds a runtime whose rewriter is the guard. It counts and records nothing."""
    source, settings = request.source, request.settings
    review_settings = ReviewSettings(
        is_strict=request.is_strict,
        package_version=get_requested_version(find_source_package(source)),
        find_local_values=partial(find_local_values, source, settings),
        mask_secrets=partial(_mask_secrets, source, settings),
    )
    guard = Guard(find_guard_lock(request.lock), request.server_key, review_settings, warn)
    return Runtime(
        guard,
        server=request.server_key,
        tools=(),
        client_pins=(),
        counters=(),
        recorder=None,
        labeller=CallerLabeller(),
        now=now,
        warn=warn,
    )


def _mask_secrets(source: Source, settings: SourceSettings, value: Json, sent: Sequence[str]) -> Json:
    # A guard in front of an unchanged server starts without the search for secrets.
    from mcpver.sources.secret_masking import ServerSecrets

    return ServerSecrets(source, settings, {**os.environ, **settings.env}, sent).mask(value)
