"""What it takes to reach a live source: its command, or its credentials."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mcpver.sources.settings import DEFAULT_TIMEOUT, PATIENT_TIMEOUT, SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import show_value

if TYPE_CHECKING:
    import httpx2


def timeout_for(source: Source, settings: SourceSettings) -> float:
    """Gives the seconds that a server may take: the user's choice, or the default for its kind."""
    is_slow = source.kind in ("npm", "pypi") or settings.oauth
    return settings.timeout or (PATIENT_TIMEOUT if is_slow else DEFAULT_TIMEOUT)


@contextmanager
def prepare_command(
    source: Source, settings: SourceSettings, timeout: float
) -> Iterator[tuple[list[str], Mapping[str, str]]]:
    """Gives the command that starts a stdio source, and its environment. A package is installed first."""
    if source.kind == "cmd":
        yield [source.target, *source.arguments], {**os.environ, **settings.env}
        return
    from mcpver.sources.packages import package_command, package_environment

    restricted = package_environment(source, settings.env)
    with package_command(source, restricted, timeout, settings.requirements, settings.folder) as command:
        yield command, restricted


def prepare_authentication(url: str, settings: SourceSettings) -> "httpx2.Auth | None":
    """Checks that the headers can be sent, and gives the OAuth sign-in if the settings ask for one."""
    from mcpver.protocol.http_headers import VALID_HEADER_NAME, is_valid_header_value

    for name, value in settings.headers.items():
        # The HTTP library would refuse these too, but with the value in its message.
        if not VALID_HEADER_NAME.fullmatch(name):
            raise McpverError("a header's name is not valid; write headers as 'Name: value'")
        if not is_valid_header_value(value):
            raise McpverError(
                f"the value of the header {show_value(name)} has a character that HTTP does not allow"
            )
    if not settings.oauth:
        return None
    from mcpver.transport.oauth import oauth_for

    return oauth_for(url, os.environ)
