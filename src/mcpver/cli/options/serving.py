"""What the commands that stay in front of a server share: `proxy` and `guard`."""

import gc
from argparse import Namespace
from collections.abc import Callable

from mcpver.app.serving import HttpListener, parse_address


def add_listener_options(add: Callable[..., object]) -> None:
    """Adds the flags for serving over HTTP. `add` is the `add_argument` of their group."""
    add("--listen", metavar="[HOST:]PORT", help="in place of stdio; the host is 127.0.0.1 unless given")
    add(
        "--allow-origin",
        action="append",
        default=[],
        metavar="ORIGIN",
        help="a web page's, or the public one",
    )


def read_listener(arguments: Namespace) -> HttpListener | None:
    """Gives how clients reach the command over HTTP, or None for stdio."""
    if not arguments.listen:
        return None
    return HttpListener(parse_address(arguments.listen), arguments.allow_origin)


def prepare_for_long_run() -> None:
    """Collects garbage more often than a short command does, since a reference cycle may hold a large message."""
    # Freezing keeps the loaded modules out of those collections.
    gc.freeze()
    gc.set_threshold(2_000, 10, 10)
