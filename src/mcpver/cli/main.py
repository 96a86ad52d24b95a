"""The entry point: turns every way of ending into the right exit code."""

import gc
import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

from mcpver.cli.output import EXIT_COULD_NOT_CHECK, complain
from mcpver.support.errors import McpverError


def run_replay() -> NoReturn:
    run("replay")


def run(*first_words: str) -> NoReturn:
    # A run builds millions of JSON objects and hardly a cycle, so frequent collection only costs time.
    gc.set_threshold(200_000, 50, 50)
    # Servers run in a process group of their own. An exception is what ends them when we are told to end.
    for name in ("SIGTERM", "SIGHUP", "SIGQUIT"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _frame: sys.exit(128 + number))
    code = main([*first_words, *sys.argv[1:]])
    if sys.stdout:
        with suppress(OSError):
            sys.stdout.flush()
    # Every file and server is closed by now, and taking the interpreter apart only costs time.
    os._exit(code)


def main(words: list[str]) -> int:
    from mcpver.cli.dispatch import dispatch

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
