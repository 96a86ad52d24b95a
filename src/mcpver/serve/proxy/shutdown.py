"""Helps a stdio proxy to end when its client has gone, and to finish what it must first."""

import select
import sys
import threading
from collections.abc import Callable
from typing import IO


def run_uninterrupted(work: Callable[[], str | None]) -> str | None:
    """Runs `work` to its end even if a signal comes, as clients send one soon after they hang up."""
    outcomes: list[str | None] = []
    is_done = threading.Event()

    def run() -> None:
        try:
            outcomes.append(work())
        finally:
            is_done.set()

    # Only the main thread is interrupted.
    threading.Thread(target=run, daemon=False).start()
    try:
        is_done.wait()
    finally:
        # If a signal interrupted the first wait, its exception is raised after this one.
        is_done.wait()
    return outcomes[0] if outcomes else "the proxy could not shut down cleanly"


def has_no_reader(stream: IO[bytes]) -> bool:
    """Tells whether the other end of a pipe is closed. Windows cannot tell."""
    if sys.platform == "win32":
        return False
    poll = select.poll()
    poll.register(stream, select.POLLOUT)
    return any(events & (select.POLLHUP | select.POLLERR) for _, events in poll.poll(0))
