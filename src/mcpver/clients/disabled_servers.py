"""Finds the entries that the user has switched off, in the entry itself or in another setting."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from mcpver.clients.client import Client
from mcpver.clients.configured_server import ConfiguredServer, find_project
from mcpver.clients.files import ClientFile
from mcpver.clients.known import CLIENTS
from mcpver.clients.servers import list_entries, select_client_files
from mcpver.support.documents.node import Node


class _Switch(NamedTuple):
    """A setting outside an entry that turns the entry off."""

    client: str
    key: str
    # None if it holds in every project.
    project: Path | None
    # A regular expression for the files whose entries it applies to.
    applies_to: str = ".*"

    def turns_off(self, server: ConfiguredServer, workspace: Path) -> bool:
        return (
            (self.client, self.key) == (server.client, server.key)
            and self.project in (None, server.project or workspace)
            and server.file.is_at(self.applies_to)
        )


def find_disabled_entries(
    servers: Sequence[ConfiguredServer], files: Sequence[ClientFile], workspace: Path
) -> set[Node]:
    """Find the entries that are switched off. One that several clients read is off if any of them says so."""
    switches = [
        switch
        for client in CLIENTS
        for file in select_client_files(client, files)
        if not file.is_code
        for switch in (*_read_disabled_lists(client, file), *_read_overrides(client, file))
    ]
    return {
        server.node
        for server in servers
        if _is_off(server.node) or any(switch.turns_off(server, workspace) for switch in switches)
    }


def _is_off(entry: Node) -> bool:
    return entry["disabled"].value is True or entry["enabled"].value is False


def _read_disabled_lists(client: Client, file: ClientFile) -> Iterator[_Switch]:
    for path, applies_to in client.server_spelling.disabled_lists:
        for setting in (file.root, *(section for _, section in file.root["projects"].members())):
            for key in path.split("."):
                setting = setting[key]
            for item in setting.items():
                name = item.text or item["serverName"].text
                yield _Switch(client.id, name, find_project(file, item), applies_to)


def _read_overrides(client: Client, file: ClientFile) -> Iterator[_Switch]:
    """Read a project's blocks that only turn off a server which another file defines."""
    for entry in list_entries(client, [file]):
        if entry.is_partial and entry.project and _is_off(entry.node):
            yield _Switch(client.id, entry.key, entry.project)
