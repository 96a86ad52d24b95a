"""Reads which names a `mcpver proxy --pin` in a client's list holds."""

from pathlib import Path

from mcpver.app.project import Project, ProjectOptions
from mcpver.app.publishing.served_manifest import expected_manifest
from mcpver.audit.permissions.pins import HeldNames
from mcpver.audit.permissions.server_origin import read_proxy_option
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.server_variables import EntryVariables
from mcpver.config.manifest_file import read_manifest
from mcpver.config.tables import FILE_NAME
from mcpver.migrations.manifest import Manifest
from mcpver.rewrite.pins.builder import find_pinned_release
from mcpver.sources.settings import SourceSettings
from mcpver.support.errors import McpverError


class PinReader:
    """Reads each pin once, because every attempt at a repair asks again."""

    def __init__(self) -> None:
        self._known: dict[tuple[object, ...], HeldNames | None] = {}

    def read_held_names(self, entry: ConfiguredServer) -> HeldNames | None:
        """Read the names from the proxy's manifest, without starting anything. Give None if that fails."""
        identity = (entry.project, entry.cwd, entry.launch)
        if identity not in self._known:
            try:
                self._known[identity] = _list_held_names(entry)
            except McpverError:
                self._known[identity] = None
        return self._known[identity]


def _list_held_names(entry: ConfiguredServer) -> HeldNames:
    manifest = _read_proxy_manifest(entry)
    release = find_pinned_release(manifest, read_proxy_option(entry.launch, "--pin"))
    planner = manifest.planner("tool")
    return {name: list(planner.plan(name, release).targets) for name in manifest.signatures("tool", release)}


def _read_proxy_manifest(entry: ConfiguredServer) -> Manifest:
    variables = EntryVariables(entry, entry.project or Path.cwd(), {})
    folder = variables.expand_path(entry.cwd or ".")
    if manifest := read_proxy_option(entry.launch, "--manifest"):
        return read_manifest(folder / variables.expand(manifest))
    config = folder / variables.expand(read_proxy_option(entry.launch, "--config") or FILE_NAME)
    return expected_manifest(Project(ProjectOptions(SourceSettings(config=config))))
