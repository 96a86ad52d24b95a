"""What a server offers, as it said it."""

from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct

from mcpver.model.json_value import Json, JsonObject, as_object, as_text, encode

Kind: TypeAlias = Literal["tool", "prompt", "resource", "template", "server"]


class Section(NamedTuple):
    """One of the four lists that a server publishes."""

    kind: Kind
    key: str
    identity: str
    method: str
    capability: str

    def name_of(self, definition: Json) -> str:
        return as_text(as_object(definition).get(self.identity))

    def in_order(self, definitions: list[Json]) -> tuple[Json, ...]:
        """Sorted by name, without the exact repeats that overlapping pages cause."""
        unique = {(self.name_of(entry), encode(entry)): entry for entry in definitions}
        return tuple(unique[key] for key in sorted(unique))


TOOLS = Section("tool", "tools", "name", "tools/list", "tools")
PROMPTS = Section("prompt", "prompts", "name", "prompts/list", "prompts")
RESOURCES = Section("resource", "resources", "uri", "resources/list", "resources")
TEMPLATES = Section("template", "resourceTemplates", "uriTemplate", "resources/templates/list", "resources")
SECTIONS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


class Contract(Struct, frozen=True, kw_only=True):
    """Raw definitions, valid or not.

    None means "not recorded", as in a saved `tools/list` result. That is not the same as empty,
    and is never reported as a removal.
    """

    tools: tuple[Json, ...]
    prompts: tuple[Json, ...] | None = None
    resources: tuple[Json, ...] | None = None
    resource_templates: tuple[Json, ...] | None = None
    instructions: str | None = None
    capabilities: JsonObject | None = None
    server_info: JsonObject | None = None
    protocol_version: str | None = None
    client_capabilities: JsonObject | None = None
    # What was odd about the capture. For people only: not stored, not compared.
    warnings: tuple[str, ...] = ()

    def definitions(self, section: Section) -> tuple[Json, ...] | None:
        return (self.tools, self.prompts, self.resources, self.resource_templates)[SECTIONS.index(section)]
