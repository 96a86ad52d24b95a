"""The files under contracts/: releases, and the sign-offs that wait for one."""

import re
import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from mcpver.release.store.records import Approval, Lineage, Release, ReleaseRecord, ReleaseStamp
from mcpver.sources import snapshots
from mcpver.sources.release_files import RELEASES_FOLDER, list_recorded_versions
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, as_object, encode_json_file, parse_json, sort_keys
from mcpver.support.version import Version

APPROVAL_FORMAT = 1
_STAMP_BYTES = 512
_END_OF_STAMP = re.compile(rb',\s*"migrations":')

T = TypeVar("T")


class ReleaseStore:
    def __init__(self, project: Path) -> None:
        self.folder = project / RELEASES_FOLDER

    def lineage(self) -> Lineage:
        return Lineage(self._stamp(version) for version in list_recorded_versions(self.folder))

    def path_of(self, version: str) -> Path:
        return self.folder / f"{Version.parse(version).text}.json"

    def read(self, stamp: ReleaseStamp) -> Release:
        path = self.path_of(stamp.version)
        contract, document = snapshots.load_with_document(read_bounded(path), str(path))
        return Release(stamp, contract, _converted(document, ReleaseRecord, path))

    def file_of(self, release: Release) -> dict[Path, bytes | None]:
        record = msgspec.to_builtins(release.record)
        about = {**msgspec.to_builtins(release.stamp), **record, "removed": sort_keys(record["removed"])}
        return {self.path_of(release.stamp.version): snapshots.dump(release.contract, about)}

    def approvals(self) -> dict[Path, Approval]:
        paths = sorted((self.folder / "approvals").glob("*.json"))
        return {path: read_record(path, Approval, APPROVAL_FORMAT) for path in paths}

    def file_of_approval(self, approval: Approval) -> dict[Path, bytes | None]:
        """Named after its contents too, so that no two branches ever write one file differently."""
        data = encode_json_file({"format": APPROVAL_FORMAT, **msgspec.to_builtins(approval)})
        return {self.folder / "approvals" / f"{approval.fingerprint}-{zlib.crc32(data):08x}.json": data}

    def _stamp(self, version: str) -> ReleaseStamp:
        """Reads only the top of the file, so that a long history costs nothing."""
        path = self.folder / f"{version}.json"
        with path.open("rb") as file:
            top = file.read(_STAMP_BYTES)
        end = _END_OF_STAMP.search(top)
        try:
            document = as_object(parse_json(top[: end.start()] + b"}")) if end else {}
        except ValueError:
            document = {}
        if document.get("format") != snapshots.FORMAT or "version" not in document:
            document = snapshots.load_with_document(read_bounded(path), str(path))[1]
        if document.get("version", version) != version and "predecessor" in document:
            raise McpverError(f"{path} records another version than its name says; restore it from git")
        return _converted({**document, "version": version}, ReleaseStamp, path)


def read_record(path: Path, kind: type[T], newest_format: int) -> T:
    try:
        document = as_object(parse_json(read_bounded(path)))
    except ValueError:
        raise McpverError(
            f"{path} is not JSON; resolve its merge conflict, or restore or delete it"
        ) from None
    if isinstance(document.get("format"), int) and document["format"] > newest_format:
        raise McpverError(
            f"{path} has format {document['format']}, and this mcpver reads up to {newest_format}; upgrade mcpver"
        )
    return _converted(document, kind, path)


def _converted(document: Json, kind: type[T], path: Path) -> T:
    try:
        return msgspec.convert(document, kind)
    except msgspec.ValidationError as error:
        raise McpverError(f"{path} is damaged ({error}); restore it from git") from None
