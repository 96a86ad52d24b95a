"""How a runtime marks, in `_meta`, what it did to a server's lists; and the lists without that."""

from collections.abc import Mapping

from msgspec.structs import replace

from mcpver.protocol.client_views import merge_views, split_views
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import Json, as_object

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
    return environment.get(BARE, "") not in ("", "0")


def remove_runtime_changes(contract: Contract) -> Contract:
    if any(view.missing or view.different or view.capabilities for view in contract.views):
        return merge_views(
            {client: seen and remove_runtime_changes(seen) for client, seen in split_views(contract).items()}
        )
    capabilities = contract.capabilities
    experimental = as_object(as_object(capabilities).get("experimental"))
    if capabilities and ADDED in experimental:
        own = {**capabilities, "experimental": _unmarked(experimental)}
        capabilities = {
            name: value for name, value in own.items() if name not in as_object(experimental[ADDED])
        }
    return replace(
        contract,
        tools=_own(contract.tools),
        prompts=contract.prompts and _own(contract.prompts),
        resources=contract.resources and _own(contract.resources),
        capabilities=capabilities,
    )


def _own(entries: tuple[Json, ...]) -> tuple[Json, ...]:
    own = []
    for entry in entries:
        meta = as_object(as_object(entry).get("_meta"))
        if meta == _unmarked(meta):
            own.append(entry)
        elif not meta.get(ADDED):
            original = {**as_object(meta.get(ORIGINAL)), "_meta": _unmarked(meta) or None}
            own.append({k: v for k, v in (entry | original).items() if v is not None or k not in original})
    return tuple(own)


def _unmarked(fields: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in fields.items() if not key.startswith(PREFIX)}
