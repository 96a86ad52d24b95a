"""Runs a command that is killed, with no chance to clean up, at a chosen change to the files. Needs POSIX."""

import itertools
import multiprocessing
import os
import signal
import sys

from mcpver.cli.main import main

_COMMANDS = ("lock", "accept", "upgrade", "shim", "convert", "rename", "approve", "release", "notes", "audit")
# There are many runs, and a fork saves each of them the imports.
_PRELOADED = ["pytest", "filelock", "pathspec", *(f"mcpver.cli.commands.{name}" for name in _COMMANDS)]


def run_until_change(words, folder, env, *, watched, fatal_change=None):
    """Gives the exit code. Changes below `watched` count from 0, and without `fatal_change` none kills it."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    words = list(map(str, words))
    process = context.Process(target=_run, args=(words, folder, {**os.environ, **env}, watched, fatal_change))
    process.start()
    process.join()
    return process.exitcode


def _run(words, folder, env, watched, fatal_change):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    changes = itertools.count()

    def kill_at_change(event, arguments):
        is_write = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        if not (is_write or event in ("os.rename", "os.link", "os.remove")):
            return
        path = arguments[0]
        if isinstance(path, int) or not os.path.realpath(path).startswith(str(watched)):
            return
        if next(changes) == fatal_change:
            if is_write:
                # The worst moment is when a file is open, and nothing is in it yet.
                os.open(path, arguments[2])
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(kill_at_change)
    sys.exit(main(words))
