"""What a server offers, as it said it."""

import re
from collections.abc import Iterable
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.model.json_value import Json, JsonObject, as_object, as_text, encode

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
    # How long a client may keep the lists. Not compared, and stored only with a release.
    ttl_ms: int = 0
    # The text of the version manifest that the server publishes, if it was asked for. Not stored.
    manifest: str = ""
    # What was odd about the capture. For people only: not stored, not compared.
    warnings: tuple[str, ...] = ()

    @property
    def likely_key(self) -> str:
        """The name that a user would give this server in a client: "playwright" for "@playwright/mcp"."""
        name = as_text(as_object(self.server_info).get("name"))[:200].lower()
        parts = [part for part in re.findall(r"[a-z0-9]+", name) if part not in ("mcp", "server", "servers")]
        return "-".join(parts)[:64] or "server"

    @property
    def name(self) -> str:
        """What it calls itself, where that is fit for a URI and a rule."""
        name = as_text(as_object(self.server_info).get("name"))
        return name if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII) else self.likely_key

    def completed_by(self, earlier: "Contract") -> "Contract":
        """What this one does not record is taken to be as it was."""
        return replace(
            self,
            **{
                name: getattr(earlier, name) for name in self.__struct_fields__ if getattr(self, name) is None
            },
        )

    def callables(self, kind: str) -> dict[str, JsonObject]:
        """The tools, or the prompts, that have a name."""
        entries = self.tools if kind == "tool" else self.prompts or ()
        return {name: entry for entry in entries if (name := TOOLS.name_of(entry))}

    def definitions(self, section: Section) -> tuple[Json, ...] | None:
        return (self.tools, self.prompts, self.resources, self.resource_templates)[SECTIONS.index(section)]


def prompt_as_tool(prompt: Json) -> Json:
    if not isinstance(prompt, dict):
        return prompt
    listed = prompt.get("arguments") if isinstance(prompt.get("arguments"), list) else []
    arguments = {as_text(argument.get("name")): argument for argument in map(as_object, listed or [])}
    properties = {
        name: {
            "type": "string",
            **{key: argument[key] for key in ("description", "title") if as_text(argument.get(key))},
        }
        for name, argument in arguments.items()
    }
    required = sorted(name for name, argument in arguments.items() if argument.get("required") is True)
    schema = {"type": "object", "properties": properties, "required": required}
    return {**{key: value for key, value in prompt.items() if key != "arguments"}, "inputSchema": schema}
