"""The format of `mcpver.lock`: the definitions that people approved, in full."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from mcpver.lock.offer import LockedKind, Offer
from mcpver.migrations.declarations import Migrations
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError
from mcpver.support.json_layout import encode_laid_out_json
from mcpver.support.json_value import JsonObject, same_json, sort_keys
from mcpver.support.stored_format import load_stored
from mcpver.support.text_encoding import decode_text

LOCK_FILE_NAME = "mcpver.lock"
LOCK_FORMAT = 1
_FIELDS: dict[LockedKind, str] = {
    "server": "server",
    "tool": "tools",
    "prompt": "prompts",
    "template": "resource_templates",
}


class _Stored(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, rename="camel"
):
    """A key that is misspelt, such as `denied`, must not be skipped, so unknown keys are refused."""


class Approval(_Stored, frozen=True):
    """What was decided about one name. One that was denied before it was ever approved has no definition."""

    definition: JsonObject | None = None
    # Other approved forms, which the server gives to some clients or to some people.
    variants: tuple[JsonObject, ...] = ()
    # The server offers it only to some clients or people, so its absence is no change.
    optional: bool = False
    denied: bool = False

    @property
    def definitions(self) -> tuple[JsonObject, ...]:
        """Every form that is approved, the main one first."""
        return self.variants if self.definition is None else (self.definition, *self.variants)

    def approves(self, definition: JsonObject) -> bool:
        """Tells whether a definition is exactly one of the approved forms."""
        return any(same_json(approved, definition) for approved in self.definitions)


Approvals: TypeAlias = dict[str, Approval]


class KeptName(_Stored, frozen=True):
    """An old name that is served in place of its successors, since `accept --keep-names`."""

    # As the model sees it.
    definition: JsonObject
    # They lead from this definition to the approved definitions of its successors.
    migrations: Migrations


class LockedServer(_Stored, frozen=True):
    """The approvals of one server."""

    # For people. It names the program, the package or the origin, and never has a credential.
    source: str = ""
    # What the server said of itself at the last approval.
    version: str = ""
    # The other keys under which clients list this server.
    other_keys: tuple[str, ...] = ()
    server: Approvals = {}
    tools: Approvals = {}
    prompts: Approvals = {}
    resource_templates: Approvals = {}
    kept_names: dict[LockedKind, dict[str, KeptName]] = {}

    def approvals(self, kind: LockedKind) -> Approvals:
        """Gives the approvals of one kind, by name."""
        approvals: Approvals = getattr(self, _FIELDS[kind])
        return approvals

    def with_approvals(self, kind: LockedKind, approvals: Approvals) -> "LockedServer":
        """Gives a copy in which these are all the approvals of one kind."""
        return replace(self, **{_FIELDS[kind]: approvals})


class Lock(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The MCP definitions that were approved, by the server's key."""

    format: int
    servers: dict[str, LockedServer]

    def find_key(self, key: str) -> str | None:
        """Finds the key under which a server is locked, given any key that a client has for it."""
        if key in self.servers:
            return key
        return next((own for own, server in self.servers.items() if key in server.other_keys), None)

    def with_server(self, key: str, server: LockedServer) -> "Lock":
        """Gives a copy with one server added or replaced."""
        return replace(self, servers=self.servers | {key: server})


EMPTY_LOCK = Lock(format=LOCK_FORMAT, servers={})


def approve_offer(source: str, offer: Offer) -> LockedServer:
    """Approves everything that a server offers."""
    server = LockedServer(source=source, version=offer.version)
    for kind, by_name in offer.definitions.items():
        optional = offer.optional.get(kind, ())
        approvals = {
            name: Approval(definition=first, variants=tuple(others), optional=name in optional)
            for name, (first, *others) in by_name.items()
        }
        server = server.with_approvals(kind, approvals)
    return server


def read_lock(path: Path) -> Lock:
    """Reads a lock. Raises McpverError if it is missing, damaged or of a later format."""
    if not path.exists():
        raise McpverError(f"there is no lock at {path}; write it with mcpver lock")
    remedy = "restore it from version control"
    try:
        data = decode_text(read_bounded(path)).encode()
    except UnicodeError:
        raise McpverError(f"{path} is not UTF-8; save it as that, or {remedy}") from None
    lock = load_stored(data, Lock, label=str(path), noun="lock", newest=LOCK_FORMAT, remedy=remedy)
    for server in lock.servers.values():
        for name, definition in _list_named_definitions(server):
            # A guard would list it under the one name, and judge its calls under the other.
            if definition.get("name") != name:
                raise McpverError(
                    f"{path} is damaged: the definition of {name} does not have that name; {remedy}"
                )
    return lock


def _list_named_definitions(server: LockedServer) -> Iterator[tuple[str, JsonObject]]:
    for kind in ("tool", "prompt"):
        for name, approval in server.approvals(kind).items():
            for definition in approval.definitions:
                yield name, definition
        for name, kept in server.kept_names.get(kind, {}).items():
            yield name, kept.definition


def encode_lock(lock: Lock) -> bytes:
    """Encodes a lock with its keys in order, so that a pull request shows only what changed."""
    # A server's own fields keep the order of the class, so that a reader sees its source first.
    servers = {
        key: {field: sort_keys(value) for field, value in msgspec.to_builtins(server).items()}
        for key, server in sorted(lock.servers.items())
    }
    return encode_laid_out_json({"format": lock.format, "servers": servers})
