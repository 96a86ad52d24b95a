"""Checks the generated file that `server.shim` names."""

import shlex
from pathlib import Path

from mcpver.app.publishing.shim import refuse_other_file
from mcpver.app.releasing.shipped_manifest import describe_stale_file
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.manifest import Manifest
from mcpver.release.gate.migration_findings import GateRemedy, with_remedy
from mcpver.serve.shim.generate import generate_shim
from mcpver.storage.files import read_bounded
from mcpver.support.text_encoding import decode_text


def check_shipped_shim(path: Path, wanted: Manifest) -> Finding | None:
    """Gives a finding if the file is missing, or is not what `mcpver shim` would write now."""
    refuse_other_file(path)
    if _read_text(path) == generate_shim(wanted, path.name):
        return None
    finding = FindingSubject("server", wanted.name).finding("shim-stale", describe_stale_file(path))
    return with_remedy(finding, GateRemedy(command=f"mcpver shim -o {shlex.quote(str(path))}"))


def build_shim_file(path: Path, manifest: Manifest) -> bytes:
    """Gives the contents to write to this path. Raises McpverError if some other file is there."""
    refuse_other_file(path)
    return generate_shim(manifest, path.name).encode()


def _read_text(path: Path) -> str:
    """Reads the file without the line ends or byte order mark that git or an editor gave it."""
    if not path.is_file():
        return ""
    return decode_text(read_bounded(path), "replace").replace("\r\n", "\n")
