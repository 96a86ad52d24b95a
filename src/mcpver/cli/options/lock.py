"""The flags that `lock`, `status`, `accept` and `upgrade` share, and their question before servers start."""

import shlex
from argparse import Namespace
from collections.abc import Sequence
from pathlib import Path

from mcpver.app.locking.capture import PlannedStart
from mcpver.app.locking.scope import LockScope
from mcpver.cli.options.source import (
    add_source_options,
    read_optional_source,
    read_source_settings,
)
from mcpver.cli.output import ask_on_stderr, can_ask, tell
from mcpver.cli.parser import Parser


def add_lock_options(parser: Parser, example: str, *, has_positional_paths: bool = True) -> None:
    """Adds the flags that choose locks and servers, and those that say how to reach a server.

    A command whose own words are something else takes its paths as `--path`.
    """
    add = parser.add_argument
    paths_help = "the clients' files, or a folder with them; default: this project"
    if has_positional_paths:
        add("paths", nargs="*", type=Path, metavar="PATH", help=paths_help)
    else:
        add("--path", action="append", default=[], dest="paths", type=Path, metavar="PATH", help=paths_help)
    add("--user", action="store_true", help="the servers of your own configuration, and your own lock")
    add("--lock", type=Path, metavar="FILE", help="default: mcpver.lock in the project, or your own")
    add("--server", action="append", default=[], metavar="KEY", help="only this server; once for each")
    add("--source", metavar="SOURCE", help="with --server: stands in for the client's entry")
    add("--connect", action="store_true", help="start the configured servers without asking")
    add_source_options(parser, example)


def read_lock_scope(arguments: Namespace) -> LockScope:
    """Gives the scope that the flags of `add_lock_options` ask for."""
    return LockScope(
        paths=arguments.paths,
        lock=arguments.lock,
        keys=tuple(dict.fromkeys(arguments.server)),
        is_user=arguments.user,
        source=read_optional_source(arguments.source, arguments),
        connects=arguments.connect,
        settings=read_source_settings(arguments),
    )


def spell_accept_flags(scope: LockScope) -> str:
    """Writes the flags with which `accept` finds the same locks and servers, each after a space."""
    words = ["--user"] if scope.is_user else []
    if scope.lock:
        words += ["--lock", str(scope.lock)]
    for path in scope.paths:
        words += ["--path", str(path)]
    for key in scope.keys:
        words += ["--server", key]
    return "".join(f" {shlex.quote(word)}" for word in words)


def ask_to_connect(starts: Sequence[PlannedStart]) -> bool:
    """Shows on a terminal what would be started, and asks for a yes. Without a terminal the answer is no."""
    if not can_ask():
        return False
    tell("To read what they offer, mcpver starts or connects to these servers. It calls no tool.")
    for start in starts:
        settings = f", with {', '.join(start.setting_names)}" if start.setting_names else ""
        tell(f"  {start.key}: {start.launch}  ({start.place}{settings})")
    return ask_on_stderr("Go on? [y/N]").lower() in ("y", "yes")
