"""The contract: the tools, prompts, resources and instructions that a server offers, as it sent them."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.support.json_value import Json, JsonObject, as_object, as_text, encode_json

EntryKind: TypeAlias = Literal["tool", "prompt", "resource", "template", "server"]
Era: TypeAlias = Literal["legacy", "modern"]

# The profile that is the server as `[server]` configures it.
DEFAULT_PROFILE = "default"


class Section(Struct, frozen=True):
    """One of the four lists that a server publishes."""

    kind: EntryKind
    # The field of a list result that holds the entries.
    key: str
    # The field of an entry that names it.
    identity: str
    method: str
    capability: str

    def name_of(self, definition: Json) -> str:
        """Gives an entry's name, or an empty string if it has none."""
        name = definition.get(self.identity) if isinstance(definition, dict) else None
        return name if isinstance(name, str) else ""

    def by_name(self, definitions: Iterable[Json]) -> dict[str, list[Json]]:
        """Groups entries by name.

        Exact repeats, which overlapping pages cause, are dropped. Different entries of one name all stay.
        """
        groups: dict[str, list[Json]] = {}
        for entry in definitions:
            groups.setdefault(self.name_of(entry), []).append(entry)
        for name, group in groups.items():
            if len(group) > 1:
                forms = {encode_json(entry): entry for entry in group}
                groups[name] = [forms[form] for form in sorted(forms)]
        return groups

    def in_order(self, definitions: Iterable[Json]) -> tuple[Json, ...]:
        """Sorts entries by name, and drops exact repeats."""
        groups = self.by_name(definitions)
        return tuple(entry for name in sorted(groups) for entry in groups[name])


TOOLS = Section("tool", "tools", "name", "tools/list", "tools")
PROMPTS = Section("prompt", "prompts", "name", "prompts/list", "prompts")
RESOURCES = Section("resource", "resources", "uri", "resources/list", "resources")
TEMPLATES = Section("template", "resourceTemplates", "uriTemplate", "resources/templates/list", "resources")
SECTIONS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)
KIND_BY_CALL_METHOD: dict[str, Literal["tool", "prompt"]] = {"tools/call": "tool", "prompts/get": "prompt"}
_LIST_FIELDS = {TOOLS: "tools", PROMPTS: "prompts", RESOURCES: "resources", TEMPLATES: "resource_templates"}


class ClientKind(NamedTuple):
    """The two things about a client that can change what a server lists to it."""

    era: Era
    # It declares roots, elicitation, sampling and the like. Otherwise it declares nothing.
    is_capable: bool

    @property
    def description(self) -> str:
        """These clients, in words for a message."""
        return f"{self.era} clients {'with' if self.is_capable else 'without'} capabilities"


class ClientView(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """How one kind of client's answers differ from the contract. None means that they do not."""

    era: Era
    capable: bool
    # It cannot connect, or list, although another client of its era can.
    refused: bool = False
    protocol_version: str | None = None
    server_info: JsonObject | None = None
    capabilities: JsonObject | None = None
    instructions: str | None = None
    # By the key of a list: the names that it does not get, and the definitions that it gets instead.
    missing: dict[str, tuple[str, ...]] = {}
    different: dict[str, tuple[Json, ...]] = {}

    @property
    def client(self) -> ClientKind:
        """The kind of client that this view is of."""
        return ClientKind(self.era, self.capable)


class Contract(Struct, frozen=True, kw_only=True):
    """Everything that a server offers, as raw definitions that may be invalid.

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
    # One for each kind of client that was tried, in each era that is served. Empty means "not recorded".
    views: tuple[ClientView, ...] = ()
    # The contract of each profile, with the default one first, if the server has several. The lists
    # above then hold everything that any profile lists. Stored only with a release.
    profiles: dict[str, "Contract"] = {}
    # The entries that the server announced only after it was first asked, as `names` gives them. Not stored.
    late_names: frozenset[tuple[str, str]] = frozenset()
    # The migrations that its file declares, if that is a release. Stored by the release, not from here.
    declared_migrations: JsonObject = {}
    # How long a client may keep the lists. Not compared, and stored only with a release.
    ttl_ms: int = 0
    # The text of the version manifest that the server publishes, if it was asked for. Not stored.
    manifest: str = ""
    # What was odd about the capture. For people only: not stored, not compared.
    warnings: tuple[str, ...] = ()

    @property
    def default_profile(self) -> "Contract":
        """What the server offers in its default configuration."""
        return self.profiles.get(DEFAULT_PROFILE, self)

    @property
    def reported_name(self) -> str:
        """What the server calls itself, unchecked. Empty if it does not say."""
        return as_text(as_object(self.server_info).get("name"))

    @property
    def reported_version(self) -> str:
        """The version that the server states, unchecked. Empty if it states none."""
        return as_text(as_object(self.server_info).get("version"))

    @property
    def likely_key(self) -> str:
        """The name that a user would give this server in a client: "playwright" for "@playwright/mcp"."""
        name = self.reported_name[:200].lower()
        parts = [part for part in re.findall(r"[a-z0-9]+", name) if part not in ("mcp", "server", "servers")]
        return "-".join(parts)[:64] or "server"

    @property
    def name(self) -> str:
        """The server's own name if that is safe in a URI and a permission rule, and otherwise `likely_key`."""
        name = self.reported_name
        return name if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", name, re.ASCII) else self.likely_key

    @property
    def is_empty(self) -> bool:
        """Whether all four lists are empty or not recorded."""
        return not any(map(self.definitions, SECTIONS))

    def names(self) -> set[tuple[str, str]]:
        """Gives a (list key, name) pair for every entry."""
        return {(s.key, s.name_of(entry)) for s in SECTIONS for entry in self.definitions(s) or ()}

    def with_lists(self, lists: Mapping[Section, tuple[Json, ...]]) -> "Contract":
        """Gives a copy with these lists replaced."""
        return replace(self, **{_LIST_FIELDS[section]: entries for section, entries in lists.items()})

    def completed_by(self, earlier: "Contract") -> "Contract":
        """Gives a copy that takes from `earlier` whatever this contract does not record."""
        return replace(
            self,
            **{
                name: getattr(earlier, name) for name in self.__struct_fields__ if getattr(self, name) is None
            },
        )

    def callables(self, kind: str) -> dict[str, JsonObject]:
        """Gives the tools, or the prompts, by name. Entries without a name are left out."""
        entries = self.tools if kind == "tool" else self.prompts or ()
        return {name: entry for entry in entries if (name := TOOLS.name_of(entry))}

    def definitions(self, section: Section) -> tuple[Json, ...] | None:
        """Gives the entries of one list, or None if it is not recorded."""
        return (self.tools, self.prompts, self.resources, self.resource_templates)[SECTIONS.index(section)]


def get_parameters(definition: JsonObject) -> JsonObject:
    """Gives the schema of each of a tool's top-level parameters, by name."""
    return as_object(as_object(definition.get("inputSchema")).get("properties"))


def prompt_as_tool(prompt: Json) -> Json:
    """Describes a prompt as a tool whose parameters are strings, so that one comparison serves both."""
    if not isinstance(prompt, dict):
        return prompt
    listed = prompt.get("arguments")
    if not isinstance(listed, list):
        listed = []
    arguments = {as_text(argument.get("name")): argument for argument in map(as_object, listed)}
    properties = {}
    for name, argument in arguments.items():
        wording = {key: argument[key] for key in ("description", "title") if as_text(argument.get(key))}
        properties[name] = {"type": "string", **wording}
    required = sorted(name for name, argument in arguments.items() if argument.get("required") is True)
    schema = {"type": "object", "properties": properties, "required": required}
    return {**{key: value for key, value in prompt.items() if key != "arguments"}, "inputSchema": schema}
