"""The files under contracts/: releases, and the sign-offs that wait for one."""

import zlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from mcpver.migrations.stored_formats import choose_format
from mcpver.release.store.records import Approval, Lineage, Release, ReleaseRecord, ReleaseStamp
from mcpver.sources import snapshots
from mcpver.sources.release_files import RELEASES_FOLDER, list_recorded_versions
from mcpver.sources.stored_profiles import decode_profiles, encode_profiles
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_layout import encode_laid_out_json
from mcpver.support.json_value import Json, JsonObject, sort_keys
from mcpver.support.stored_format import convert_stored, load_stored
from mcpver.support.version import Version

APPROVAL_FORMAT = 1
_RESTORE = "restore it from git"


class _StampFields(Struct, rename="camel"):
    """The keys of a release file that place it in the history. Decoding skips all the others."""

    format: Json
    version: Json
    predecessor: Json = msgspec.UNSET
    date: Json = None
    hotfix: Json = False
    ttl_ms: Json = 0


class ReleaseStore:
    """Reads a project's contracts/ folder, and gives the contents of new files for it."""

    def __init__(self, project: Path) -> None:
        self.folder = project / RELEASES_FOLDER

    @property
    def json_globs(self) -> list[Path]:
        """Covers the releases, the sign-offs and the webhook logs."""
        return [self.folder / "**" / "*.json"]

    def lineage(self) -> Lineage:
        """Reads the order of the recorded releases."""
        return Lineage(self._read_stamp(version) for version in list_recorded_versions(self.folder))

    def path_of(self, version: str) -> Path:
        return self.folder / f"{Version.parse(version).text}.json"

    def read(self, stamp: ReleaseStamp) -> Release:
        """Reads a whole release."""
        path = self.path_of(stamp.version)
        contract, document = snapshots.load_with_document(read_bounded(path), str(path))
        record = convert_stored(document, ReleaseRecord, label=str(path), noun="release", remedy=_RESTORE)
        return Release(stamp, decode_profiles(contract, document, label=str(path), remedy=_RESTORE), record)

    def file_of(self, release: Release) -> dict[Path, bytes | None]:
        """Gives the path and contents of a release's file, for `write_together`."""
        record = msgspec.to_builtins(release.record)
        about = {**msgspec.to_builtins(release.stamp), **record, "removed": sort_keys(record["removed"])}
        about["format"] = choose_format(release.record.migrations)
        if release.contract.profiles:
            about["profiles"] = encode_profiles(release.contract)
        return {self.path_of(release.stamp.version): snapshots.dump(release.contract.default_profile, about)}

    def approvals(self) -> dict[Path, Approval]:
        """Reads the sign-offs that wait for a release, by their file."""
        paths = sorted((self.folder / "approvals").glob("*.json"))
        return {path: decode_approval(read_bounded(path), str(path)) for path in paths}

    def file_of_approval(self, approval: Approval) -> dict[Path, bytes | None]:
        """Gives the path and contents of a sign-off's file, for `write_together`.

        The name includes a checksum, so that two branches never write one file differently.
        """
        data = encode_laid_out_json({"format": APPROVAL_FORMAT, **msgspec.to_builtins(approval)})
        return {self.folder / "approvals" / f"{approval.fingerprint}-{zlib.crc32(data):08x}.json": data}

    def _read_stamp(self, version: str) -> ReleaseStamp:
        path = self.folder / f"{version}.json"
        fields = _decode_stamp_fields(read_bounded(path), path)
        if fields.get("version", version) != version and "predecessor" in fields:
            raise McpverError(f"{path} records another version than its name says; {_RESTORE}")
        fields["version"] = version
        return convert_stored(fields, ReleaseStamp, label=str(path), noun="release", remedy=_RESTORE)


def _decode_stamp_fields(data: bytes, path: Path) -> JsonObject:
    """Decodes only the stamp's fields where it can, because every command reads those of all releases."""
    with suppress(ValueError, msgspec.DecodeError, RecursionError):
        fields: JsonObject = msgspec.to_builtins(msgspec.json.decode(data, type=_StampFields))
        if fields["format"] in (snapshots.FORMAT, snapshots.RELEASE_FORMAT):
            return fields
    # The full loader reads plain snapshots and files with a BOM too, and explains what is wrong with others.
    _, document = snapshots.load_with_document(data, str(path))
    return document


def decode_approval(data: bytes, label: str) -> Approval:
    """Decodes the contents of a sign-off's file. `label` names the file in errors."""
    remedy = "resolve its merge conflict, or restore or delete it"
    return load_stored(data, Approval, label=label, noun="sign-off", newest=APPROVAL_FORMAT, remedy=remedy)
