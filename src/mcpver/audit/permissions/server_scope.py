"""Which rules are about the audited server, where its key also stands for another server."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.files import ClientFile


class ServerScope(Struct, frozen=True):
    """The entries under one key, divided by whether they start the audited server. By default, all do."""

    own: Sequence[ConfiguredServer] = ()
    foreign: Sequence[ConfiguredServer] = ()

    def covers_file(self, client: str, file: ClientFile) -> bool:
        """Tell whether a client's rules in a file can meet the audited server."""
        own = [entry.project for entry in self.own if entry.client == client]
        foreign = [entry.project for entry in self.foreign if entry.client == client]
        if file.location.level == "project" and not file.location.stands_alone:
            # A project's own entry takes the place of the user's.
            for project in (Path(file.location.project), None):
                if project in own or project in foreign:
                    return project in own
        return bool(own) or not foreign

    def covers_entry(self, server: ConfiguredServer) -> bool:
        """Tell whether an entry starts the audited server. Its file may have been repaired since it was read."""
        return _identify_entry(server) not in map(_identify_entry, self.foreign)


def _identify_entry(server: ConfiguredServer) -> tuple[Path, list[str]]:
    return server.file.location.path, server.node.enclosing_keys()
