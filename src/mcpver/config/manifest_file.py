"""Reads a manifest from a file."""

from pathlib import Path

from mcpver.migrations.manifest import Manifest
from mcpver.migrations.stored_formats import NEWEST_FORMAT
from mcpver.storage.files import read_bounded
from mcpver.support.stored_format import load_stored

_REMEDY = "write it with mcpver manifest -o FILE"


def read_manifest(path: Path) -> Manifest:
    """Reads a manifest file. Raises McpverError if it is not one."""
    return decode_manifest(read_bounded(path), str(path))


def decode_manifest(data: bytes, label: str) -> Manifest:
    """Decodes the contents of a manifest file. `label` names the file in errors."""
    return load_stored(data, Manifest, label=label, noun="manifest", newest=NEWEST_FORMAT, remedy=_REMEDY)
