"""What a tool or prompt is about, in terms that can be weighed against another's."""

import re
from collections.abc import Iterable
from functools import cache, cached_property

from msgspec import Struct

from mcpver.diff.wording.lexicon import ACTIONS
from mcpver.diff.wording.terms import (
    TermRarity,
    extract_name_terms,
    extract_terms,
    normalise_word,
    split_words,
)
from mcpver.support.json_value import Json, JsonObject, as_object, as_text

# The opening of a description says what a thing is; the rest is usage advice.
_MAX_TEXT = 600
_MAX_PARAMETER_TEXT = 120
_MAX_OPTIONS_TEXT = 10_000
_MAX_BACKGROUND = 300
_SELECTOR_WORDS = frozenset({"action", "cmd", "command", "kind", "method", "mode", "op", "operation", "type"})
# Without an enum, the values stand in the description: in quotes, or at the head of list items.
_LISTED_OPTION = r"""['"`](\w+)['"`]|(?m:^)[ \t]*(?:[-*]|\d+\.)[ \t]*(\w+) ?[-:]"""


@cache
def _actions() -> dict[str, str]:
    return {normalise_word(verb): action for verb, action in ACTIONS.items()}


def find_action(name: Iterable[str]) -> str | None:
    return next((_actions()[word] for word in name if word in _actions()), None)


def find_verbs(name: Iterable[str]) -> frozenset[str]:
    return frozenset(word for word in name if word in _actions())


class ToolProfile:
    def __init__(self, tool: JsonObject) -> None:
        self.name = as_text(tool.get("name"))
        self.description = as_text(tool.get("description"))
        self.schema = as_object(tool.get("inputSchema"))
        self.properties = as_object(self.schema.get("properties"))
        self.read_only = as_object(tool.get("annotations")).get("readOnlyHint")
        self.name_words = split_words(self.name)
        in_order = extract_name_terms(self.name)
        self.name_terms = frozenset(in_order)
        self.action = find_action(in_order)
        self.verbs = find_verbs(in_order)
        self.subject = self.name_terms - self.verbs

    @cached_property
    def text_terms(self) -> frozenset[str]:
        return frozenset(extract_terms(self.description[:_MAX_TEXT]))

    @cached_property
    def parameters(self) -> frozenset[str]:
        return frozenset("".join(split_words(name)) for name in self.properties)

    @cached_property
    def parameter_terms(self) -> frozenset[str]:
        """What the parameters are about, which outlives their names."""
        return frozenset(
            word
            for name, schema in self.properties.items()
            for word in extract_terms(f"{name} {_description(schema)[:_MAX_PARAMETER_TEXT]}")
        )

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return self.name_terms | self.text_terms | self.parameter_terms

    @cached_property
    def selectors(self) -> dict[str, list[str]]:
        """The parameters that may select an operation, with their values."""
        required = self.schema.get("required")
        found = {}
        for name, schema in self.properties.items():
            says_so = not _SELECTOR_WORDS.isdisjoint(split_words(name))
            if says_so or (isinstance(required, list) and name in required):
                values = self._choices(schema, 0)
                if says_so and not values:
                    options = re.findall(_LISTED_OPTION, _description(schema)[:_MAX_OPTIONS_TEXT])
                    values = list(dict.fromkeys(quoted or listed for quoted, listed in options))
                if len(values) > 1:
                    found[name] = values
        return found

    def _choices(self, schema: Json, depth: int) -> list[str]:
        node = as_object(schema)
        if depth > 3:
            return []
        unions = (node.get(keyword) for keyword in ("allOf", "anyOf", "oneOf"))
        members = [member for union in unions if isinstance(union, list) for member in union]
        if reference := as_text(node.get("$ref")):
            target = self.schema
            for step in reference.split("/")[1:]:
                target = as_object(target.get(step))
            members.append(target)
        listed = node["enum"] if isinstance(node.get("enum"), list) else [node.get("const")]
        own = [value for value in listed if isinstance(value, str)]
        return own + [value for member in members for value in self._choices(member, depth + 1)]


def _description(schema: Json) -> str:
    return as_text(as_object(schema).get("description"))


class TermVectors(Struct, frozen=True):
    name: dict[str, float]
    subject: dict[str, float]
    text: dict[str, float]
    parameters: dict[str, float]
    parameter_terms: dict[str, float]


class TermWeights:
    """Term vectors, weighted by how rare each term is on this server."""

    def __init__(self, olds: list[ToolProfile], news: list[ToolProfile], kept: list[JsonObject]) -> None:
        self.background = [ToolProfile(tool) for tool in kept[:_MAX_BACKGROUND]]
        versions = (olds + self.background, news + self.background)
        self.names = TermRarity(*([p.name_terms for p in version] for version in versions))
        self._texts = TermRarity(*([p.text_terms | p.name_terms for p in version] for version in versions))
        self._parameters = TermRarity(*([p.parameters for p in version] for version in versions))
        self._parameter_terms = TermRarity(*([p.parameter_terms for p in version] for version in versions))
        self._vectors: dict[ToolProfile, TermVectors] = {}

    def of(self, profile: ToolProfile) -> TermVectors:
        if profile not in self._vectors:
            self._vectors[profile] = TermVectors(
                self.names.vector(profile.name_terms),
                self.names.vector(profile.subject or profile.name_terms),
                self._texts.vector(profile.text_terms | profile.name_terms),
                self._parameters.vector(profile.parameters),
                self._parameter_terms.vector(profile.parameter_terms),
            )
        return self._vectors[profile]
