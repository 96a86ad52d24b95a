"""Finds this machine's time zone, date and folders, which some servers write into their definitions."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path

from mcpver.lock.review.local_values import LocalValues
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source

_UTC_NAMES = ("UTC", "Etc/UTC")
_TEMPORARY_FOLDER_VARIABLES = ("TMPDIR", "TEMP", "TMP")
# A server that was started with this program may have worked out its date only then.
_STARTED = datetime.now(UTC)


def find_local_values(source: Source | None = None, settings: SourceSettings | None = None) -> LocalValues:
    """Gives this machine's values. With a server's launch, they include the folders and zone that it was given."""
    return LocalValues(partial(_list_values, source, settings or SourceSettings()))


def _list_values(source: Source | None, settings: SourceSettings) -> set[str]:
    arguments = source.arguments if source else ()
    given = {*arguments, *(word.partition("=")[2] for word in arguments), *settings.env.values()}
    folders = {*_list_folders(settings), *_resolve_paths(given, settings)}
    return {*given, *folders, *_list_time_zones(), *map(date.isoformat, _list_dates())} - {""}


def _list_time_zones() -> set[str]:
    zone = os.environ.get("TZ", "").lstrip(":")
    if not zone:
        with suppress(OSError):
            zone = os.readlink("/etc/localtime")
    if not zone:
        with suppress(OSError):
            zone = Path("/etc/timezone").read_text(errors="replace").strip()
    zone = zone.rpartition("zoneinfo/")[2]
    is_utc = zone in _UTC_NAMES or (not zone and not datetime.now().astimezone().utcoffset())
    return set(_UTC_NAMES) if is_utc else {zone}


def _list_dates() -> Iterator[date]:
    """Yesterday counts too, because a list may have been made before midnight."""
    now = datetime.now(UTC)
    for moment in (now, now - timedelta(days=1), _STARTED):
        yield moment.date()
        yield moment.astimezone().date()


def _list_folders(settings: SourceSettings) -> Iterator[str]:
    folders = [str(settings.folder or os.curdir), os.path.expanduser("~")]
    folders += [os.environ[name] for name in _TEMPORARY_FOLDER_VARIABLES if os.environ.get(name)]
    for folder in folders:
        yield from _spell_path(folder)


def _resolve_paths(words: set[str], settings: SourceSettings) -> Iterator[str]:
    """Yields the full form of each word that names a file or folder."""
    for word in filter(None, words):
        path = os.path.join(settings.folder or os.curdir, os.path.expanduser(word))
        if os.path.exists(path):
            yield from _spell_path(path)


def _spell_path(path: str) -> Iterator[str]:
    # The working folder may have been deleted.
    with suppress(OSError):
        for spelling in (os.path.abspath(path), os.path.realpath(path)):
            yield spelling
            yield spelling + os.sep
