"""References to environment variables, written `${NAME}`."""

import os
import re
from collections.abc import Callable

REFERENCE = re.compile(r"\$\{(?P<name>\w+)\}")
# Clients also take `${env:NAME}` and `${NAME:-default}`. In mcpver's own files those are left for a shell.
CLIENT_REFERENCE = re.compile(r"\$\{(?:env:)?(?P<name>\w+)(?::-(?P<default>[^}]*))?\}")


def expand_variables(
    text: str, if_unset: Callable[[re.Match[str]], str], *, as_clients_do: bool = False
) -> str:
    """Replaces each reference with its variable's value. `if_unset` supplies a missing one, or raises."""

    def value_of(reference: re.Match[str]) -> str:
        value = os.environ.get(reference["name"], reference.groupdict().get("default"))
        return if_unset(reference) if value is None else value

    return (CLIENT_REFERENCE if as_clients_do else REFERENCE).sub(value_of, text)
