"""What a server was last seen to offer. It is kept in the user's state folder, for `status` and `accept`.

Each kind of definition has a file of its own, so guards that see different lists at once need no lock.
"""

import os
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec
from msgspec import Struct
from platformdirs import user_state_path

from mcpver.findings.fingerprints import compute_fingerprint
from mcpver.lock.offer import DefinitionsByName, LockedKind, Offer
from mcpver.storage.files import read_bounded, write_atomically
from mcpver.support.errors import McpverError
from mcpver.support.json_value import encode_json
from mcpver.support.stored_format import load_stored

SEEN_FORMAT = 1
GUARD_OBSERVER = "the guard"


class SeenOffer(NamedTuple):
    """What was last seen of each kind, and when any of it was last seen. A kind that nobody listed is absent."""

    offer: Offer
    time: datetime
    # Who saw it then: the guard, or a command.
    observer: str


class SeenList(Struct, frozen=True, kw_only=True):
    """One file. Its modification time says when the list was last seen."""

    format: int
    version: str
    definitions: DefinitionsByName
    optional: list[str]
    observer: str = GUARD_OBSERVER
    # The version that the server's package was started with. Empty if that is unknown, or if it is no package.
    package_version: str = ""


def save_seen(
    lock_path: Path, key: str, offer: Offer, observer: str = GUARD_OBSERVER, *, package_version: str = ""
) -> None:
    """Saves each kind that the offer has. Its secrets must be masked already. Raises McpverError if it cannot."""
    folder = _find_folder(lock_path, key)
    for kind, definitions in offer.definitions.items():
        optional = sorted(offer.optional.get(kind, ()))
        seen = SeenList(
            format=SEEN_FORMAT,
            version=offer.version,
            definitions=definitions,
            optional=optional,
            observer=observer,
            package_version=package_version,
        )
        path, data = folder / f"{kind}.json", encode_json(msgspec.structs.asdict(seen))
        try:
            if path.is_file() and path.read_bytes() == data:
                os.utime(path)
                continue
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise McpverError(f"cannot write {path}: {error.strerror}") from None
        try:
            write_atomically(path, data)
        except McpverError:
            # An older list must not pass for what the server offers now.
            with suppress(OSError):
                path.unlink()
            raise


def load_seen(lock_path: Path, key: str, package_versions: Collection[str] = ()) -> SeenOffer | None:
    """Gives None if nothing was saved for this server. Raises McpverError if a file is damaged.

    If `package_versions` has any, a list that was seen with another version of the package does not count.
    """
    folder = _find_folder(lock_path, key)
    paths: dict[LockedKind, Path] = {kind: folder / f"{kind}.json" for kind in get_args(LockedKind)}
    times = {kind: path.stat().st_mtime for kind, path in paths.items() if os.path.isfile(path)}
    lists = {kind: _read_list(paths[kind]) for kind in times}
    if package_versions:
        lists = {
            kind: seen for kind, seen in lists.items() if seen.package_version in ("", *package_versions)
        }
    if not lists:
        return None
    newest_first = sorted(lists, key=times.__getitem__, reverse=True)
    versions = [lists[kind].version for kind in newest_first]
    offer = Offer(
        version=next(filter(None, versions), ""),
        definitions={kind: seen.definitions for kind, seen in lists.items()},
        optional={kind: frozenset(seen.optional) for kind, seen in lists.items()},
    )
    latest = newest_first[0]
    return SeenOffer(offer, datetime.fromtimestamp(int(times[latest]), UTC), lists[latest].observer)


def forget_seen(lock_path: Path, key: str) -> None:
    """Deletes what was saved for this server. Raises McpverError if it cannot."""
    for path in _find_folder(lock_path, key).glob("*.json"):
        try:
            path.unlink(missing_ok=True)
        except OSError as error:
            raise McpverError(f"cannot delete {path}: {error.strerror}") from None


def _read_list(path: Path) -> SeenList:
    return load_stored(
        read_bounded(path),
        SeenList,
        label=str(path),
        noun="list that a guard saw",
        newest=SEEN_FORMAT,
        remedy="delete it, or look at the server again with --connect",
    )


def _find_folder(lock_path: Path, key: str) -> Path:
    # Hashed, because a key may have any characters.
    identity = ascii((os.path.normcase(os.path.realpath(lock_path)), key))
    name = compute_fingerprint(identity.encode())
    return user_state_path("mcpver", appauthor=False) / "seen" / name
