"""References to environment variables, written `${NAME}`."""

import os
import re
from collections.abc import Callable

REFERENCE = re.compile(r"\$\{(?P<name>\w+)\}")


def expand_variables(text: str, if_unset: Callable[[re.Match[str]], str]) -> str:
    """Replaces each reference with its variable's value. `if_unset` supplies a missing one, or raises."""

    def value_of(reference: re.Match[str]) -> str:
        value = os.environ.get(reference["name"])
        return if_unset(reference) if value is None else value

    return REFERENCE.sub(value_of, text)
