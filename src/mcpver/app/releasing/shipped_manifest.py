"""Checks the copy of the manifest that ships with the server, which `server.manifest` names."""

import shlex
from pathlib import Path

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.stored_formats import FIRST_FORMAT
from mcpver.release.gate.migration_findings import GateRemedy, with_remedy
from mcpver.release.manifest.builder import encode_manifest
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_value import as_object, parse_json, same_json
from mcpver.support.merge_conflicts import find_conflict_marker
from mcpver.support.text_encoding import decode_text

# A copy may lack these keys. Without `names` it serves everything except pins, and a pin says what it
# lacks. Without `open_outputs` it only keeps some notices out of `structuredContent`. Format 1 has
# no migration that needs `history`.
_OPTIONAL_KEYS = ("names", "open_outputs")
_OPTIONAL_KEYS_OF_FIRST_FORMAT = (*_OPTIONAL_KEYS, "history")


def refuse_foreign_file(path: Path) -> None:
    """Raises McpverError if writing a manifest to this path would destroy some other file."""
    data = read_bounded(path) if path.is_file() else b""
    is_empty = len(data.strip()) <= len("{}")
    # It is not parsed, so that a manifest with a merge conflict can still be replaced.
    looks_like_manifest = b'"releases"' in data and b'"migrations"' in data
    if not is_empty and not looks_like_manifest:
        raise McpverError(
            f"{path} is no manifest of mcpver's, and is left alone; point server.manifest at another file"
        )


def check_shipped_manifest(path: Path, wanted: Manifest) -> Finding | None:
    """Gives a finding if the file is missing, or differs from the wanted manifest."""
    refuse_foreign_file(path)
    if _is_current(path, wanted):
        return None
    finding = FindingSubject("server", wanted.name).finding("manifest-stale", describe_stale_file(path))
    return with_remedy(finding, GateRemedy(command=f"mcpver manifest -o {shlex.quote(str(path))}"))


def describe_stale_file(path: Path) -> str:
    """Says what is wrong with a shim or manifest that is not current."""
    if not path.exists():
        return f"{path} is missing"
    return f"{path} has a merge conflict" if has_merge_conflict(path) else f"{path} is out of date"


def has_merge_conflict(path: Path) -> bool:
    """Tells whether git has left conflict markers in a file."""
    return path.is_file() and find_conflict_marker(decode_text(read_bounded(path), "replace")) is not None


def _is_current(path: Path, manifest: Manifest) -> bool:
    """Compares by value, so that a formatter or git's line ends do not make the copy stale."""
    try:
        stored = as_object(parse_json(read_bounded(path)))
        wanted = parse_json(encode_manifest(manifest))
    except (McpverError, ValueError):
        return False
    keys = _OPTIONAL_KEYS_OF_FIRST_FORMAT if manifest.format == FIRST_FORMAT else _OPTIONAL_KEYS
    optional = {key: wanted[key] for key in keys if key in wanted}
    return same_json(optional | stored, wanted)
