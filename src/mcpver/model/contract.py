"""What a server offers, as it said it."""

from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.model.json_value import Json, JsonObject, encode

Kind: TypeAlias = Literal["tool", "prompt", "resource", "template", "server"]


class Section(Struct, frozen=True):
    """One of the four lists that a server publishes."""

    kind: Kind
    key: str
    identity: str
    method: str
    capability: str

    def name_of(self, definition: Json) -> str:
        name = definition.get(self.identity) if isinstance(definition, dict) else None
        return name if isinstance(name, str) else ""

    def by_name(self, definitions: Iterable[Json]) -> dict[str, list[Json]]:
        """Without the exact repeats that overlapping pages cause. Namesakes that differ all stay."""
        groups: dict[str, list[Json]] = {}
        for entry in definitions:
            groups.setdefault(self.name_of(entry), []).append(entry)
        for name, group in groups.items():
            if len(group) > 1:
                forms = {encode(entry): entry for entry in group}
                groups[name] = [forms[form] for form in sorted(forms)]
        return groups

    def in_order(self, definitions: Iterable[Json]) -> tuple[Json, ...]:
        groups = self.by_name(definitions)
        return tuple(entry for name in sorted(groups) for entry in groups[name])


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
