"""Reads the server that an audit is about: its versions, and its manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mcpver.app.pinned_names import PinReader
from mcpver.app.project import Project, ProjectOptions
from mcpver.app.project_search import has_project
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.audit.file_audit import AuditedServer
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.audit.permissions.tool_renames import find_tool_renames
from mcpver.config.manifest_file import decode_manifest, read_manifest
from mcpver.protocol.contract import Contract
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source
from mcpver.support.errors import McpverError
from mcpver.support.version import Version

_PACKAGE_RUNNERS = {"npm": ("npx", "-y"), "pypi": ("uvx",)}


class ServerVersion(NamedTuple):
    """One version of the server, and where it was read from."""

    source: Source
    contract: Contract


def read_audited_server(
    keys: Sequence[str],
    new_key: str | None,
    versions: list[ServerVersion],
    manifest_path: Path | None,
    settings: SourceSettings,
) -> AuditedServer:
    """Read the manifest for one or two versions of a server, the old one first, and find its renames."""
    sources = [version.source for version in versions]
    contracts = [version.contract for version in versions]
    old = contracts[0] if len(contracts) > 1 else None
    new = contracts[-1]
    declared = _read_local_manifest(manifest_path, settings, new)
    notes: list[str] = []
    if declared is None:
        declared, notes = _read_published_manifest(new)
    return AuditedServer(
        keys=keys,
        new_key=new_key,
        source_labels=[source.label for source in sources],
        origins=list(map(describe_origin, sources, contracts)),
        old=old,
        new=new,
        declared=declared,
        renames=find_tool_renames(old, new, declared),
        notes=notes,
        read_held_names=PinReader().read_held_names,
    )


def describe_origin(source: Source, contract: Contract | None) -> ServerOrigin:
    """Describe a source in the terms of a client's list, so that its entry can be found there."""
    runner = _PACKAGE_RUNNERS.get(source.kind, ())
    version = Version.find(source.target) if source.kind == "release" else source.version
    names: tuple[str, ...] = ()
    if contract and contract.server_info:
        names = (contract.likely_key, contract.reported_name)
    return ServerOrigin(
        launch=(*runner, source.target, *source.arguments) if source.is_live else (),
        package=source.target if runner else "",
        # A file called v1.json says nothing of a package's version.
        version=version if version and version.text.count(".") > 1 else None,
        names=names,
    )


def _read_local_manifest(
    path: Path | None, settings: SourceSettings, new: Contract
) -> ManifestDeclarations | None:
    """Read the given manifest, or else that of the project around here."""
    if path:
        manifest = read_manifest(path)
    elif has_project(settings):
        manifest = expected_manifest(Project(ProjectOptions(settings)))
        served = new.callables("tool")
        if not settings.config and not any(tool.name in served for tool in manifest.tools):
            # The project that was found is another server's.
            return None
    else:
        return None
    return ManifestDeclarations(manifest.migrations, manifest.definitions.get("tool", {}))


def _read_published_manifest(new: Contract) -> tuple[ManifestDeclarations, list[str]]:
    """Read the manifest that the server publishes, and give notes for the report."""
    if not new.manifest:
        return ManifestDeclarations(), []
    try:
        published = decode_manifest(new.manifest.encode(errors="replace"), "the server's version manifest")
    except McpverError as error:
        return ManifestDeclarations(), [f"renames are guessed, because {error.message.partition(';')[0]}"]
    note = "the declared renames are those that the server itself publishes"
    return ManifestDeclarations(published.migrations), [note]
