"""Reads the server that an audit is about: its versions, and its manifest."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.audit.file_audit import AuditedServer
from mcpver.audit.permissions.server_origin import ServerOrigin
from mcpver.audit.permissions.tool_changes import ManifestDeclarations, find_tool_renames
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.config.manifest_file import decode_manifest, read_manifest
from mcpver.config.tables import FILE_NAME
from mcpver.protocol.contract import Contract
from mcpver.sources.opening import read_source
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import Source, parse_source
from mcpver.storage.files import find_nearest_file
from mcpver.support.errors import McpverError
from mcpver.support.json_value import as_object, as_text
from mcpver.support.phrasing import join_names
from mcpver.support.variables import expand_variables
from mcpver.support.version import Version

_PACKAGE_RUNNERS = {"npm": ("npx", "-y"), "pypi": ("uvx",)}


class ServerVersion(NamedTuple):
    """One version of the server, with the settings to read it with."""

    source: Source
    settings: SourceSettings


def read_audited_server(
    keys: Sequence[str],
    new_key: str | None,
    versions: list[ServerVersion],
    manifest_path: Path | None,
    settings: SourceSettings,
) -> AuditedServer:
    """Read one or two versions of a server, the old one first, and find its renames."""
    sources = [version.source for version in versions]
    contracts = [
        read_source(version.source, replace(version.settings, reads_manifest=True)) for version in versions
    ]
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
    )


def describe_origin(source: Source, contract: Contract | None) -> ServerOrigin:
    """Describe a source in the terms of a client's list, so that its entry can be found there."""
    runner = _PACKAGE_RUNNERS.get(source.kind, ())
    version = Version.find(source.target) if source.kind == "release" else source.version
    names: tuple[str, ...] = ()
    if contract and contract.server_info:
        names = (contract.likely_key, as_text(as_object(contract.server_info).get("name")))
    return ServerOrigin(
        launch=(*runner, source.target, *source.arguments) if source.is_live else (),
        package=source.target if runner else "",
        # A file called v1.json says nothing of a package's version.
        version=version if version and version.text.count(".") > 1 else None,
        names=names,
    )


def find_configured_version(
    servers: Sequence[ConfiguredServer], key: str, given: SourceSettings
) -> ServerVersion:
    """Find the server that the clients start under a key, for --connect."""
    entries = [server for server in servers if server.key == key]
    if not entries:
        raise McpverError(f"no client's list has a server {key} to connect to; give it with --to")
    if len({entry.launch for entry in entries}) > 1:
        files = join_names(sorted({entry.file.location.label for entry in entries}))
        raise McpverError(
            f"{key} is started in more than one way, in {files}; give one of those files as the PATH"
        )
    entry = entries[-1]
    words = [_expand_variables(word) for word in entry.launch]
    env = {name: _expand_variables(value) for name, value in entry.env.items()}
    # The headers of the command line are only for the sources that it names, so they are not passed on.
    headers = {name: _expand_variables(value) for name, value in entry.headers.items()}
    project = entry.file.location.project
    folder = Path(project) if project.endswith("/") else None
    is_url = len(words) == 1 and re.match("https?://", words[0])
    settings = replace(given, env={**env, **given.env}, headers=headers, folder=folder)
    return ServerVersion(parse_source(words[0] if is_url else words), settings)


def _expand_variables(text: str) -> str:
    """Expand references as clients do. One to a variable that is not set stays as it is."""
    return expand_variables(text, lambda reference: reference[0], as_clients_do=True)


def _read_local_manifest(
    path: Path | None, settings: SourceSettings, new: Contract
) -> ManifestDeclarations | None:
    """Read the given manifest, or else that of the project around here."""
    if path:
        manifest = read_manifest(path)
    elif settings.config or find_nearest_file(FILE_NAME):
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
