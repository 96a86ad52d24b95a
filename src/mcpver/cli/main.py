"""The entry point: turns every way of ending into the right exit code."""

import gc
import os
import signal
import sys
from typing import NoReturn

EXIT_COULD_NOT_CHECK = 2


def run() -> NoReturn:
    # A run builds millions of JSON objects and hardly a cycle, so frequent collection only costs time.
    gc.set_threshold(200_000, 50, 50)
    # Servers run in a process group of their own. An exception is what ends them when we are told to end.
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is not signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _frame: sys.exit(128 + number))
    code = _dispatch()
    gc.freeze()
    sys.exit(code)


def _dispatch() -> int:
    import click

    from mcpver.cli.commands import cli
    from mcpver.cli.output import complain
    from mcpver.model.errors import McpverError

    try:
        return int(cli.main(prog_name="mcpver", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "mcpver"
        complain(McpverError(f"{' '.join(error.format_message().split()).rstrip('.')}; see {command} --help"))
    except click.Abort:
        return 128 + signal.SIGINT
    except McpverError as error:
        complain(error)
    except Exception as error:
        # Python's own exit code for a crash is 1, which here would mean "findings".
        if os.environ.get("MCPVER_TRACEBACK"):
            raise
        complain(
            McpverError(
                f"mcpver failed with {type(error).__name__}; this is a bug, and MCPVER_TRACEBACK=1 shows where"
            )
        )
    return EXIT_COULD_NOT_CHECK
