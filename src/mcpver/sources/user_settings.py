"""Reads the headers and variables that a user writes for a source, without ever repeating a secret."""

import os
import re
from collections.abc import Iterable

from mcpver.support.errors import McpverError
from mcpver.support.variables import REFERENCE

# $NAME without braces counts only as a word of its own, because a password may have a $ in it.
_BARE_VARIABLE = r"(?<![^\s=:])\$([A-Z_][A-Z0-9_]*)(?![^\s;,:])"


def resolve_headers(written_headers: Iterable[str], bearer_variable: str | None = None) -> dict[str, str]:
    """Turns texts such as 'X-Key: ${KEY}' into headers with lower-case names. Of two, the later wins."""
    headers = {}
    if bearer_variable:
        headers["authorization"] = f"Bearer {_read_variable(bearer_variable, '--bearer-env').strip()}"
    for text in written_headers:
        name, value = split_header(text)
        # Not `expand_variables`, because an empty credential is as much a mistake as a missing one.
        value = REFERENCE.sub(lambda reference: _read_variable(reference["name"], "a header"), value)
        headers[name.lower()] = value.strip()
    return headers


def resolve_environment(assignments: Iterable[str]) -> dict[str, str]:
    """Turns texts such as 'NAME=VALUE' into variables. A NAME alone passes on that variable of ours."""
    environment = {}
    for text in assignments:
        name, equals, value = text.partition("=")
        if not name:
            raise McpverError("--env needs a name; write it as NAME=VALUE, or NAME to pass a variable on")
        if not equals and os.environ.get(name) != "":
            value = _read_variable(name, "--env")
        environment[name] = value
    return environment


def split_header(text: str) -> tuple[str, str]:
    """Splits a header into its name and value, with each variable written as ${NAME}."""
    match = re.fullmatch(r"\s*([^\s:=]+)\s*[:=](.*)", text, re.DOTALL)
    if not match:
        raise McpverError("a header has no name; write it as 'Name: value'")
    return match[1], re.sub(_BARE_VARIABLE, r"${\1}", match[2].strip())


def _read_variable(name: str, needed_by: str) -> str:
    if value := os.environ.get(name):
        return value
    from mcpver.support.secrets.launch_credentials import find_in_setting

    # What is not spelled like a variable may be the secret itself, given by mistake.
    is_a_name = re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) and not any(find_in_setting("", name))
    shown = f"the variable {name}" if is_a_name else "a variable"
    raise McpverError(f"{needed_by} names {shown}, which is not set; export it first")
