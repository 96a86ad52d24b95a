"""What a server offers, in the form in which it is locked and reviewed."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.protocol.client_views import split_views
from mcpver.protocol.contract import PROMPTS, TEMPLATES, TOOLS, Contract, Section
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, same_json

# Resources are left out. They are the server's data, like the results of its tools.
LockedKind: TypeAlias = Literal["server", "tool", "prompt", "template"]
LOCKED_SECTIONS: dict[LockedKind, Section] = {"tool": TOOLS, "prompt": PROMPTS, "template": TEMPLATES}
# A server's instructions and its own description are one definition, of the kind "server" and with this name.
GREETING = "instructions"

# A name has several definitions if different clients get different ones, or if a list repeats it.
DefinitionsByName: TypeAlias = dict[str, list[JsonObject]]


class Offer(Struct, frozen=True, kw_only=True):
    """The definitions that a server was seen to offer. A kind that is absent was not asked for."""

    version: str = ""
    definitions: dict[LockedKind, DefinitionsByName] = {}
    # By kind, the names that only some kinds of client were offered.
    optional: dict[LockedKind, frozenset[str]] = {}


def build_greeting(server_info: Json, instructions: Json) -> JsonObject:
    """Builds the definition of what a server says of itself. Its version is left out, as every release has another."""
    info = {key: value for key, value in as_object(server_info).items() if key != "version"}
    return {"serverInfo": info, "instructions": as_text(instructions)}


def group_definitions(section: Section, definitions: Iterable[Json]) -> DefinitionsByName:
    """Groups the entries of a list by name. Those without a name are left out, because nobody can approve them."""
    groups = section.by_name(definitions)
    groups.pop("", None)
    return groups


def read_offer(contract: Contract) -> Offer:
    """Collects what any kind of client got from a server."""
    views = [view for view in split_views(contract).values() if view] or [contract]
    definitions: dict[LockedKind, DefinitionsByName] = {}
    optional = {}
    if contract.instructions is not None or contract.server_info is not None:
        greetings = [{GREETING: [build_greeting(view.server_info, view.instructions)]} for view in views]
        definitions["server"] = _unite(greetings)
    for kind, section in LOCKED_SECTIONS.items():
        if contract.definitions(section) is None:
            continue
        lists = [group_definitions(section, view.definitions(section) or ()) for view in views]
        definitions[kind] = _unite(lists)
        late = {name for key, name in contract.late_names if key == section.key}
        optional[kind] = frozenset(
            name for name in definitions[kind] if name in late or any(name not in one for one in lists)
        )
    version = contract.reported_version
    return Offer(version=version, definitions=definitions, optional=optional)


def _unite(lists: list[DefinitionsByName]) -> DefinitionsByName:
    united: DefinitionsByName = {}
    for one in lists:
        for name, definitions in one.items():
            known = united.setdefault(name, [])
            known += [new for new in definitions if not any(same_json(new, old) for old in known)]
    return united
