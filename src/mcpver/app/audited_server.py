"""Which server an audit is about: its versions, and its manifest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.audit.permissions.tool_changes import ManifestDeclarations
from mcpver.clients.client import ConfiguredServer
from mcpver.clients.servers import ServerOrigin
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
from mcpver.support.version import Version


def read_side(source: Source, settings: SourceSettings) -> Contract:
    return read_source(source, replace(settings, reads_manifest=True))


def origin_of(source: Source, contract: Contract | None) -> ServerOrigin:
    runner = {"npm": ("npx", "-y"), "pypi": ("uvx",)}.get(source.kind, ())
    version = Version.find(source.target) if source.kind == "release" else source.version
    names = (contract.likely_key, as_text(as_object(contract.server_info).get("name"))) if contract else ()
    return ServerOrigin(
        launch=(*runner, source.target, *source.arguments) if source.is_live else (),
        package=source.target if runner else "",
        # A file called v1.json says nothing of a package's version.
        version=version if version and version.text.count(".") > 1 else None,
        names=names if contract and contract.server_info else (),
    )


def declared_for(
    path: Path | None, settings: SourceSettings, new: Contract
) -> tuple[ManifestDeclarations, list[str]]:
    """From the given manifest, or the project's, or the one that the server publishes. Also gives notes."""
    manifests = [read_manifest(path)] if path else []
    if not path and (settings.config or find_nearest_file(FILE_NAME)):
        manifests.append(expected_manifest(Project(ProjectOptions(settings))))
    served = new.callables("tool")
    for manifest in manifests:
        # The project around here may be another server's.
        if path or settings.config or any(tool.name in served for tool in manifest.tools):
            return ManifestDeclarations(manifest.migrations, manifest.definitions.get("tool", {})), []
    if not new.manifest:
        return ManifestDeclarations(), []
    try:
        published = decode_manifest(new.manifest.encode(errors="replace"), "the server's version manifest")
    except McpverError as error:
        return ManifestDeclarations(), [f"renames are guessed, because {error.message.partition(';')[0]}"]
    return ManifestDeclarations(published.migrations), [
        "the declared renames are those that the server itself publishes"
    ]


def configured_entry(
    servers: Sequence[ConfiguredServer], key: str, given: SourceSettings
) -> tuple[Source, SourceSettings]:
    own = [server for server in servers if server.key == key]
    if not own:
        raise McpverError(f"no client's list has a server {key} to connect to; give it with --to")
    if len({server.launch for server in own}) > 1:
        places = join_names(sorted({server.file.place.label for server in own}))
        raise McpverError(
            f"{key} is started in more than one way, in {places}; give one of those files as the PATH"
        )
    entry, words = own[-1], [_expanded(word) for word in own[-1].launch]
    env, headers = (
        {name.text: _expanded(value.text) for name, value in entry.node.either(*keys).members()}
        for keys in (("env", "environment", "envs"), ("headers", "http_headers"))
    )
    is_url = len(words) == 1 and re.match("https?://", words[0])
    folder = Path(entry.file.place.project) if entry.file.place.project.endswith("/") else None
    # The headers of the command line are for the sources that it names.
    settings = replace(given, env={**env, **given.env}, headers=headers, folder=folder)
    return parse_source(words[0] if is_url else words), settings


def _expanded(text: str) -> str:
    pattern = r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}"
    return re.sub(
        pattern, lambda found: os.environ.get(found[1], found[0] if found[2] is None else found[2]), text
    )
