"""Claude Code's plugins: which installed ones are in use, and which of them bring a server."""

from collections.abc import Iterator
from pathlib import PurePath

from mcpver.clients.files import ClientFile
from mcpver.clients.tool_names import sanitize_name
from mcpver.support.documents.node import Node

INSTALLED_PATHS = r"plugins/cache/[^/]+/[^/]+/[^/]+/.+"
_MANIFEST = ".claude-plugin/plugin.json"


def is_installed_copy(file: ClientFile) -> bool:
    """Tell whether a file is in the folder that Claude Code copies plugins to."""
    return file.location.level == "user" and file.is_at(INSTALLED_PATHS)


def drop_unused_plugins(files: list[ClientFile]) -> list[ClientFile]:
    """Leave out the installed plugins that no settings turn on, and the versions that an update left behind."""
    own_files = [file for file in files if file.syntax == "json" and not is_installed_copy(file)]
    enabled = {
        name.text
        for file in own_files
        for name, value in file.root["enabledPlugins"].members()
        if value.value
    }
    folders = []
    for file in own_files:
        for name, installs in file.root["plugins"].members():
            if name.text in enabled:
                folders += [
                    PurePath(install["installPath"].text) for install in installs.items() or [installs]
                ]
    used_folders = set(folders)
    return [
        file
        for file in files
        if not is_installed_copy(file) or used_folders.intersection(file.location.path.parents)
    ]


def find_installed_server_lists(files: list[ClientFile]) -> Iterator[tuple[ClientFile, Node]]:
    """Find the lists of servers that the installed plugins in use bring."""
    for file in filter(is_installed_copy, drop_unused_plugins(files)):
        if file.is_at(r"\.mcp\.json"):
            yield file, file.root["mcpServers"] or file.root
        elif file.location.posix.endswith(_MANIFEST):
            yield file, file.root["mcpServers"]


def find_plugin_names(files: list[ClientFile], key: str) -> dict[ClientFile, str]:
    """Find the plugins' lists that have a server, and give the name that it goes by in each."""
    by_path = {file.location.posix: file for file in files}
    names = {}
    for path, manifest in by_path.items():
        if not path.endswith(f"/{_MANIFEST}") or not manifest.root["name"].text:
            continue
        name = sanitize_name(f"plugin_{manifest.root['name'].text}_{key}")
        if manifest.root["mcpServers"][key]:
            names[manifest] = name
        # A plugin's list may have its servers at the top level.
        listing = by_path.get(path.removesuffix(_MANIFEST) + ".mcp.json")
        if listing and (listing.root["mcpServers"] or listing.root)[key]:
            names[listing] = name
    return names


def is_also_project(listing: ClientFile, files: list[ClientFile]) -> bool:
    """Tell whether people work in a plugin's folder too, where its .mcp.json is an ordinary list of servers."""
    settings_folder = f"{listing.location.project}.claude/"
    return listing.is_at(r"\.mcp\.json") and any(
        file.location.posix.startswith(settings_folder) for file in files
    )
