"""The entry point: turns every way of ending into the right exit code."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from mcpver.cli.dispatch import dispatch
from mcpver.cli.output import EXIT_COULD_NOT_CHECK, complain
from mcpver.support.errors import McpverError


def run_replay() -> NoReturn:
    """The entry point of `mcp-replay`, which is short for `mcpver replay`."""
    run("replay")


def run(*first_words: str) -> NoReturn:
    """Runs the command line of this process, and ends the process with its exit code."""
    # A run builds many JSON objects and hardly a cycle. The default threshold makes a large diff a tenth slower.
    gc.set_threshold(200_000)
    _exit_on_termination_signals()
    code = main([*first_words, *sys.argv[1:]])
    if sys.stdout:
        with suppress(OSError):
            sys.stdout.flush()
    # Every file and server is closed by now. A normal exit would wait for any thread that an interrupted
    # proxy left blocked, and would change the exit code if stdout cannot be flushed.
    os._exit(code)


def _exit_on_termination_signals() -> None:
    """Turns these signals into SystemExit, so that servers, which have their own process group, are stopped."""
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        number = getattr(signal, name, None)
        if number is not None and signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda received, _frame: sys.exit(128 + received))


def main(words: list[str]) -> int:
    """Runs one command, and returns its exit code. An error is printed, not raised."""
    try:
        return dispatch(words)
    except McpverError as error:
        complain(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except MemoryError:
        complain(McpverError("out of memory; give mcpver more, or a smaller input"))
    except Exception as error:
        # Python's own exit code for a crash is 1, which here would mean "findings".
        if os.environ.get("MCPVER_TRACEBACK"):
            raise
        complain(
            McpverError(f"mcpver has a bug ({type(error).__name__}); set MCPVER_TRACEBACK=1 to see where")
        )
    return EXIT_COULD_NOT_CHECK
