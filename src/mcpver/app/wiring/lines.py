"""The lines to add to a project, and the words that present them."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct


class Wiring(Struct, frozen=True, kw_only=True):
    """What a project needs so that its own server serves the migrations."""

    # The key under `[server]`, and the file that it names, as a path from mcpver.toml.
    key: Literal["shim", "manifest"]
    file: str
    has_key: bool
    # Writes that file, and sets the key.
    command: str
    # The source file that the code goes into, if it was found.
    entry: Path | None
    import_line: str
    call_line: str
    # Says what the call is for, or where it goes.
    call_purpose: str
    has_code: bool
    # What else the package needs to ship it.
    packaging: str = ""

    @property
    def entry_name(self) -> str:
        return path_from(Path.cwd(), self.entry) if self.entry else "the server's code"


def path_from(folder: Path, path: Path) -> str:
    """Writes the way from a folder to a file, with forward slashes."""
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def describe_steps(wiring: Wiring) -> list[str]:
    """Lists the steps that are still to be taken, with each line to add on a line of its own."""
    steps = []
    if not wiring.has_key:
        steps.append([f"Write {wiring.file}: {wiring.command}"])
    if not wiring.has_code:
        heading = f"In {wiring.entry_name}, add the import, and {wiring.call_purpose}:"
        steps.append([heading, wiring.import_line, wiring.call_line])
    if steps and wiring.packaging:
        steps.append([wiring.packaging])
    lines = []
    for number, (heading, *code) in enumerate(steps, start=1):
        lines += [f"  {number}. {heading}", *(f"       {line}" for line in code)]
    return lines


def describe_code(wiring: Wiring) -> str:
    """Gives the two lines of code as one clause, for a remedy."""
    return (
        f"in {wiring.entry_name}, add `{wiring.import_line}` and {wiring.call_purpose}: `{wiring.call_line}`"
    )


def describe_setup(wiring: Wiring) -> str:
    """Gives the command and the code as one clause, for a remedy."""
    return f"run `{wiring.command}`, and {describe_code(wiring)}"
