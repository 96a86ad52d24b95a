"""Chooses the words by which a client finds this mcpver."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from mcpver.clients.configured_server import ConfiguredServer

_INSTALL = "uv tool install mcpver"
_SHARED = f"everyone who uses the project's wrapped entries needs mcpver on their PATH ({_INSTALL})"
_ACTIVATED = (
    "mcpver is on PATH only while its virtual environment is active; start your clients from such a shell, "
    f"or install it for good ({_INSTALL})"
)
_THIS_MACHINE = (
    "the project's wrapped entries name mcpver by its path on this machine, so they will not work for teammates; "
    f"to share them, put it on PATH ({_INSTALL}), then unwrap and wrap again"
)


class Program(NamedTuple):
    """A way to start mcpver."""

    words: tuple[str, ...]
    # What the user must know for it to work.
    warnings: tuple[str, ...] = ()


def choose_program(entry: ConfiguredServer, is_shared: bool) -> Program:
    """Choose a portable name for a project's file, and a full path for the user's own.

    A desktop client has a short PATH, and an entry that sets PATH itself has another.
    """
    full_path_warnings = (_THIS_MACHINE,) if is_shared else ()
    if "PYTHONHOME" in entry.env:
        # That is meant for the server's Python, and would break the guard's.
        return Program((sys.executable, "-E", "-P", "-m", "mcpver"), full_path_warnings)
    is_portable = is_shared and "PATH" not in map(str.upper, entry.env)
    # `uvx mcpver` runs from uv's cache, which may be cleaned at any time.
    if Path(sys.prefix).parent.name.startswith("archive-v") and (uvx := shutil.which("uvx")):
        if is_portable:
            return Program(("uvx", "mcpver"), ("everyone who uses the project's wrapped entries needs uv",))
        return Program((uvx, "mcpver"), full_path_warnings)
    script, on_path = _find_own_script(), shutil.which("mcpver")
    if script is None:
        return Program((sys.executable, "-P", "-m", "mcpver"), full_path_warnings)
    # Another mcpver on PATH may be too old to have a guard.
    if not on_path or not _leads_to(Path(on_path), script):
        return Program((script,), full_path_warnings)
    if not is_portable:
        return Program((os.path.abspath(on_path),), full_path_warnings)
    is_activated = Path(on_path).parent.parent.joinpath("pyvenv.cfg").exists()
    return Program(("mcpver",), (_SHARED, _ACTIVATED) if is_activated else (_SHARED,))


def _find_own_script() -> str | None:
    if Path(sys.argv[0]).stem == "mcpver" and (script := shutil.which(sys.argv[0])):
        return os.path.abspath(script)
    return shutil.which("mcpver", path=os.path.dirname(sys.executable))


def _leads_to(found: Path, script: str) -> bool:
    """Tell whether a program on PATH is this script, a link to it, or a version manager's stand-in."""
    return found.samefile(script) or found.parent.name == "shims"
