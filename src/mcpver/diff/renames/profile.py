"""Describes what a tool or prompt is about, in terms that can be weighed against another's."""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import NamedTuple

from msgspec import Struct

from mcpver.diff.wording.lexicon import ACTIONS
from mcpver.diff.wording.terms import TermRarity, extract_name_terms, extract_terms, normalise_word
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.words import split_words

# The opening of a description says what a thing is; the rest is usage advice.
_MAX_TEXT = 600
_MAX_PARAMETER_TEXT = 120
_MAX_OPTIONS_TEXT = 10_000
_MAX_KEPT_TOOLS = 300
_MAX_SCHEMA_DEPTH = 3
# A parameter with one of these words in its name chooses an operation.
_OPERATION_WORDS = frozenset(
    {"action", "cmd", "command", "kind", "method", "mode", "op", "operation", "type"}
)
# Without an enum, the values stand in the description: in quotes, or at the head of list items.
_LISTED_OPTION = r"""['"`](\w+)['"`]|(?m:^)[ \t]*(?:[-*]|\d+\.)[ \t]*(\w+) ?[-:]"""


@cache
def _index_actions() -> dict[str, str]:
    return {normalise_word(verb): action for verb, action in ACTIONS.items()}


def find_action(terms: Iterable[str]) -> str | None:
    """Say what a name's first verb does, such as "get" for list or search."""
    actions = _index_actions()
    return next((actions[term] for term in terms if term in actions), None)


def find_verbs(terms: Iterable[str]) -> frozenset[str]:
    """Select the terms that are verbs."""
    return frozenset(term for term in terms if term in _index_actions())


class ToolProfile:
    """The words and terms of one tool. Those that cost more are worked out on first use."""

    def __init__(self, tool: JsonObject) -> None:
        self.name = as_text(tool.get("name"))
        self.description = as_text(tool.get("description"))
        self.schema = as_object(tool.get("inputSchema"))
        self.properties = as_object(self.schema.get("properties"))
        self.read_only = as_object(tool.get("annotations")).get("readOnlyHint")
        self.name_words = split_words(self.name)
        ordered_terms = extract_name_terms(self.name)
        self.name_terms = frozenset(ordered_terms)
        self.action = find_action(ordered_terms)
        self.verbs = find_verbs(ordered_terms)
        # What the tool acts on: "issue" in `create_issue`.
        self.subject = self.name_terms - self.verbs

    @cached_property
    def text_terms(self) -> frozenset[str]:
        """The terms of the description."""
        return frozenset(extract_terms(self.description[:_MAX_TEXT]))

    @cached_property
    def parameters(self) -> frozenset[str]:
        """The names of the parameters, in lower case and without separators."""
        return frozenset("".join(split_words(name)) for name in self.properties)

    @cached_property
    def required(self) -> list[Json]:
        """The names of the required parameters."""
        names = self.schema.get("required")
        return names if isinstance(names, list) else []

    @cached_property
    def parameter_terms(self) -> frozenset[str]:
        """The terms of the parameters' names and descriptions, most of which survive a rename."""
        terms: set[str] = set()
        for name, schema in self.properties.items():
            terms.update(extract_terms(f"{name} {_get_description(schema)[:_MAX_PARAMETER_TEXT]}"))
        return frozenset(terms)

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        """Every term that the tool uses."""
        return self.name_terms | self.text_terms | self.parameter_terms

    @cached_property
    def operation_choices(self) -> dict[str, list[str]]:
        """The parameters that may choose an operation, each with its values."""
        choices = {}
        for name, schema in self.properties.items():
            values = self._list_operations(name, schema)
            if len(values) > 1:
                choices[name] = values
        return choices

    def _list_operations(self, name: str, schema: Json) -> list[str]:
        if _OPERATION_WORDS.intersection(split_words(name)):
            return self.list_enum_values(schema) or _read_described_values(schema)
        if name in self.required:
            return self.list_enum_values(schema)
        return []

    def list_enum_values(self, schema: Json, depth: int = 0) -> list[str]:
        """List the strings in the enum of one of its parameters."""
        if depth > _MAX_SCHEMA_DEPTH:
            return []
        node = as_object(schema)
        listed = node["enum"] if isinstance(node.get("enum"), list) else [node.get("const")]
        values = [value for value in listed if isinstance(value, str)]
        for member in self._list_member_schemas(node):
            values += self.list_enum_values(member, depth + 1)
        return values

    def _list_member_schemas(self, node: JsonObject) -> list[Json]:
        members = []
        for keyword in ("allOf", "anyOf", "oneOf"):
            if isinstance(node.get(keyword), list):
                members += node[keyword]
        if reference := as_text(node.get("$ref")):
            target = self.schema
            for step in reference.split("/")[1:]:
                target = as_object(target.get(step))
            members.append(target)
        return members


def _get_description(schema: Json) -> str:
    return as_text(as_object(schema).get("description"))


def _read_described_values(schema: Json) -> list[str]:
    options = re.findall(_LISTED_OPTION, _get_description(schema)[:_MAX_OPTIONS_TEXT])
    return list(dict.fromkeys(quoted or listed for quoted, listed in options))


class ProfilePair(NamedTuple):
    """One tool in the old version and in the new."""

    old: ToolProfile
    new: ToolProfile


class TermVectors(Struct, frozen=True):
    """The weighted terms of each part of a tool."""

    name: dict[str, float]
    subject: dict[str, float]
    text: dict[str, float]
    parameters: dict[str, float]
    parameter_terms: dict[str, float]


class TermWeights:
    """Weighs the terms of tools by how rare each is on this server."""

    def __init__(self, removed: list[ToolProfile], added: list[ToolProfile], kept: list[JsonObject]) -> None:
        self.kept_tools = [ToolProfile(tool) for tool in kept[:_MAX_KEPT_TOOLS]]
        old_tools, new_tools = removed + self.kept_tools, added + self.kept_tools

        def measure_rarity(get_terms: Callable[[ToolProfile], frozenset[str]]) -> TermRarity:
            return TermRarity(list(map(get_terms, old_tools)), list(map(get_terms, new_tools)))

        self.names = measure_rarity(lambda tool: tool.name_terms)
        self._texts = measure_rarity(lambda tool: tool.text_terms | tool.name_terms)
        self._parameters = measure_rarity(lambda tool: tool.parameters)
        self._parameter_terms = measure_rarity(lambda tool: tool.parameter_terms)
        self._vectors: dict[ToolProfile, TermVectors] = {}

    def weigh(self, tool: ToolProfile) -> TermVectors:
        """Give the weighted terms of one tool."""
        if tool not in self._vectors:
            self._vectors[tool] = TermVectors(
                name=self.names.weigh(tool.name_terms),
                subject=self.names.weigh(tool.subject or tool.name_terms),
                text=self._texts.weigh(tool.text_terms | tool.name_terms),
                parameters=self._parameters.weigh(tool.parameters),
                parameter_terms=self._parameter_terms.weigh(tool.parameter_terms),
            )
        return self._vectors[tool]
