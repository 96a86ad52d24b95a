"""The clients' lists of servers: which entry is the audited one, how it is started, and whether it is pinned."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from mcpver.clients.client import Client, ConfiguredServer
from mcpver.clients.documents.node import Node
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import LaunchWords
from mcpver.support.version import Version

# In a package's or an image's name.
_PIN = re.compile(r"(?:@|==|:)v?(\d+\.\d+\.\d+[\w.+-]*)$")
_GENERIC_WORDS = {"mcp", "server", "servers"}


class ServerOrigin(Struct, frozen=True):
    """What is known of one side of the audit."""

    launch: LaunchWords = ()
    # For a package, with its version.
    package: str = ""
    version: Version | None = None
    names: tuple[str, ...] = ()


def servers_in(client: Client, files: Iterable[ClientFile]) -> Iterator[ConfiguredServer]:
    for file in (file for file in files if not file.is_code):
        for key, entry in (member for table in client.server_lists(file.root) for member in table.members()):
            if launch := _launch(entry):
                yield ConfiguredServer(client.id, file, key.text, entry, launch)


def is_origin(server: ConfiguredServer, origins: Sequence[ServerOrigin]) -> bool:
    """It starts the same program, or it or its package is called like the server."""
    words = [_unpinned(word) for word in _unwrapped(server.launch)]
    names = {_words(name) for origin in origins for name in origin.names} - {frozenset()}
    return any(
        _unwrapped(server.launch) == origin.launch or (origin.package and _unpinned(origin.package) in words)
        for origin in origins
    ) or not names.isdisjoint(map(_words, (server.key, *words)))


def launches_of(
    own: Sequence[ConfiguredServer], old: ServerOrigin | None, new: ServerOrigin
) -> tuple[LaunchWords, LaunchWords]:
    """Before and after."""
    configured = own[-1].launch if own else ()
    if _unwrapped(configured) != configured:
        return _unwrapped(configured), configured
    if old and old.package and new.package and configured:
        is_pinned = [
            _unpinned(word) == _unpinned(old.package) and bool(_PIN.search(word)) for word in configured
        ]
        before, after = (
            tuple(
                side.package if pinned else word for word, pinned in zip(configured, is_pinned, strict=True)
            )
            for side in (old, new)
        )
        return before, after
    if old and old.launch and new.launch and (configured in ((), old.launch, new.launch)):
        return old.launch, new.launch
    return configured, configured


def held_back(own: Sequence[ConfiguredServer], old: ServerOrigin | None, new: ServerOrigin) -> str:
    """Why a client will not meet the new version, if every entry of its pins another."""
    reasons = [_held(server, old, new) for server in own]
    return reasons[0] if reasons and all(reasons) else ""


def pinned_version(server: ConfiguredServer, new: ServerOrigin) -> Version | None:
    """Of the server's own package, and not of a bridge such as mcp-remote."""
    for word in _unwrapped(server.launch):
        pin, package = _PIN.search(word), _unpinned(word)
        is_own = package == _unpinned(new.package) or any(
            resembles(name, package) for name in (server.key, *new.names)
        )
        if pin and is_own and "://" not in word:
            return Version.find(pin[1])
    return None


def _held(server: ConfiguredServer, old: ServerOrigin | None, new: ServerOrigin) -> str:
    where = f"{server.file.place.label}:{server.file.line_at(server.node.start)}"
    own_words = server.launch[: len(server.launch) - len(_unwrapped(server.launch))]
    if any(word.partition("=")[0] == "--pin" for word in own_words):
        return f"{where} holds its names with mcpver proxy --pin"
    pin = pinned_version(server, new)
    # A pin at the old version is the upgrade that is being asked about.
    if old is None:
        is_elsewhere = pin and new.version and pin.identity != new.version.identity
    else:
        is_elsewhere = pin and old.version and pin.precedes(old.version)
    return f"{where} pins version {pin.text}; audit it with that version" if pin and is_elsewhere else ""


def _launch(entry: Node) -> LaunchWords:
    if url := entry.either("url", "serverUrl", "httpUrl", "uri").text:
        return (url,)
    command = entry.either("command", "cmd")
    # Zed once nested it.
    command, entry = (command["path"], command) if command["path"] else (command, entry)
    words = [word.text for word in (*(command.items() or [command]), *entry["args"].items())]
    return tuple(words) if words[0] else ()


def _unwrapped(launch: LaunchWords) -> LaunchWords:
    """The server behind mcpver's proxy."""
    front = [os.path.basename(_unpinned(word)).removesuffix(".exe") for word in launch[:5]]
    if "mcpver" not in front or "proxy" not in launch:
        return launch
    return launch[launch.index("--") + 1 :] if "--" in launch else launch[-1:]


def _unpinned(word: str) -> str:
    return re.sub(r"(?<=.)(@|==)[^@/]*$", "", word)


def _words(name: str) -> frozenset[str]:
    return frozenset(re.findall("[a-z0-9]+", name.lower())) - _GENERIC_WORDS


def resembles(key: str, longer: str) -> bool:
    return bool(_words(key)) and _words(key) <= _words(longer)
