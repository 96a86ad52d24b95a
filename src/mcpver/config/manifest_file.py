"""Reads a manifest from a file."""

from pathlib import Path

import msgspec

from mcpver.migrations.manifest import FORMAT, Manifest
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_value import as_object, parse_json

_REMEDY = "write it with mcpver manifest -o FILE"


def read_manifest(path: Path) -> Manifest:
    return decode_manifest(read_bounded(path), str(path))


def decode_manifest(data: bytes, label: str) -> Manifest:
    try:
        document = as_object(parse_json(data))
        if isinstance(document.get("format"), int) and document["format"] > FORMAT:
            raise McpverError(
                f"{label} has format {document['format']}, and this mcpver reads up to {FORMAT}; upgrade mcpver"
            )
        return msgspec.convert(document, Manifest)
    except msgspec.ValidationError as error:
        raise McpverError(f"{label} is no manifest ({error}); {_REMEDY}") from None
    except ValueError as error:
        raise McpverError(f"{label} is not JSON ({error}); {_REMEDY}") from None
