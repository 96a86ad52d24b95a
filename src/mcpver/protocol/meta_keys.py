"""The `_meta` keys of MCP and of mcpver, and the removal of what a runtime has marked with them."""

from collections.abc import Mapping

from msgspec.structs import replace

from mcpver.protocol.client_views import merge_views, split_views
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import Json, JsonObject, as_object

# What a modern request, or a reply to `server/discover`, says about its sender.
PROTOCOL_VERSION = "io.modelcontextprotocol/protocolVersion"
CLIENT_CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SERVER_INFO = "io.modelcontextprotocol/serverInfo"

# With this variable set, a server that mcpver starts leaves its migrations off.
BARE = "MCPVER_BARE"
PREFIX = "mcpver/"
# True on an entry that the server itself does not list. Under `experimental`, the capabilities that it lacks.
ADDED = f"{PREFIX}added"
# The fields of an entry as the server gave them, with null for one that it did not have.
ORIGINAL = f"{PREFIX}original"
# On a definition or a result: what is deprecated, with its replacement and sunset.
NOTICES = f"{PREFIX}notices"
# In a result's `structuredContent`: the text of its notices. Some clients show a model nothing else.
STRUCTURED_NOTICE = "_deprecated"
# True on a call that `replay` makes. It is no use of a name, so it is neither counted nor recorded.
REPLAYED = f"{PREFIX}replayed"


def is_bare(environment: Mapping[str, str]) -> bool:
    """Tells whether the environment asks a server to leave its migrations off."""
    return environment.get(BARE, "") not in ("", "0")


def remove_runtime_changes(contract: Contract) -> Contract:
    """Gives the contract as the server itself lists it, without what a proxy or middleware added or changed."""
    if any(view.missing or view.different or view.capabilities for view in contract.views):
        by_client = split_views(contract)
        for client, seen in by_client.items():
            if seen:
                by_client[client] = remove_runtime_changes(seen)
        return merge_views(by_client)
    return replace(
        contract,
        tools=_restore_entries(contract.tools),
        prompts=_restore_entries(contract.prompts) if contract.prompts else contract.prompts,
        resources=_restore_entries(contract.resources) if contract.resources else contract.resources,
        capabilities=_restore_capabilities(contract.capabilities),
    )


def _restore_capabilities(capabilities: JsonObject | None) -> JsonObject | None:
    experimental = as_object(as_object(capabilities).get("experimental"))
    if not capabilities or ADDED not in experimental:
        return capabilities
    unmarked = {**capabilities, "experimental": _without_marks(experimental)}
    added = as_object(experimental[ADDED])
    return {name: value for name, value in unmarked.items() if name not in added}


def _restore_entries(entries: tuple[Json, ...]) -> tuple[Json, ...]:
    restored = []
    for entry in entries:
        meta = as_object(as_object(entry).get("_meta"))
        if not meta or meta == _without_marks(meta):
            restored.append(entry)
        elif not meta.get(ADDED):
            restored.append(_restore_fields(entry, meta))
    return tuple(restored)


def _restore_fields(entry: JsonObject, meta: JsonObject) -> JsonObject:
    original = {**as_object(meta.get(ORIGINAL)), "_meta": _without_marks(meta) or None}
    restored = entry | original
    for key, value in original.items():
        if value is None:
            del restored[key]
    return restored


def _without_marks(fields: JsonObject) -> JsonObject:
    return {key: value for key, value in fields.items() if not key.startswith(PREFIX)}
