"""Works out what the definitions around an edited text say about the words in it."""

import re
from collections import defaultdict
from collections.abc import Mapping, Set

from msgspec import Struct

from mcpver.diff.wording.revision import TextContext
from mcpver.findings.finding import TextEdit
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, encode_json, normalise_numbers

_VALUE_KEYWORDS = (
    "default", "const", "enum", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum",
    "minLength", "maxLength", "minItems", "maxItems",
)  # fmt: skip
_BRANCH_KEYWORDS = ("items", "prefixItems", "additionalProperties", "anyOf", "oneOf", "allOf")
_WORD = re.compile(r"-?\w+(?:[.-]\w+)*")
_THOUSANDS_COMMA = re.compile(r",(?<=\d,)(?=\d)")


class NameChanges(Struct, frozen=True):
    """The names of a server's tools and prompts, in lower case."""

    lost: Set[str]
    current: Set[str]


class _SchemaFacts:
    """The parameters of one input schema, at any depth, with the values that it states for each."""

    def __init__(self, schema: JsonObject) -> None:
        self.names: set[str] = set()
        self.descriptions: list[str] = []
        # Pairs of a keyword and a value, by the parameter's name. "" has those of all parameters.
        self.values: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
        definitions = as_object(schema.get("$defs")) | as_object(schema.get("definitions"))
        waiting: list[tuple[str, Json]] = [("arguments", schema)]
        for name, node in waiting:
            if isinstance(node, list):
                waiting += [(name, branch) for branch in node]
            elif isinstance(node, dict):
                self._add_node(name, node)
                if properties := as_object(node.get("properties")):
                    self.names.update(properties)
                    waiting += properties.items()
                if not node.keys().isdisjoint(_BRANCH_KEYWORDS):
                    waiting += [(name, node[keyword]) for keyword in _BRANCH_KEYWORDS if keyword in node]
                if "$ref" in node:
                    # Each definition is read once, so that one that refers to itself ends.
                    waiting.append((name, definitions.pop(as_text(node["$ref"]).rpartition("/")[2], None)))

    def _add_node(self, name: str, node: JsonObject) -> None:
        self.descriptions.append(as_text(node.get("description")))
        for keyword in node.keys() & _VALUE_KEYWORDS:
            stated = node[keyword]
            for value in stated if isinstance(stated, list) else [stated]:
                if value is not None:
                    text = value if isinstance(value, str) else encode_json(normalise_numbers(value)).decode()
                    self.values[name].add((keyword, text.lower()))
                    self.values[""].add((f"{name} {keyword}", text.lower()))


class DefinitionChange:
    """How one tool or prompt changed, as far as its descriptions may speak of it."""

    def __init__(
        self, old: JsonObject, new: JsonObject, renamed: Mapping[str, str], names: NameChanges
    ) -> None:
        """`renamed` maps the old names of its parameters to the new ones."""
        self._old = _SchemaFacts(as_object(old.get("inputSchema")))
        self._new = _SchemaFacts(as_object(new.get("inputSchema")))
        self._description, self._renamed, self._names = as_text(old.get("description")), renamed, names
        self._lost_names = {name.lower() for name in self._old.names - self._new.names}
        self._current_names = {name.lower() for name in self._new.names}
        self._new_parameters = self._new.names - self._old.names - set(renamed.values())

    @property
    def parameters(self) -> Set[str]:
        """The names of the new definition's parameters."""
        return self._new.names

    def build_context(self, edit: TextEdit, parameter: str) -> TextContext:
        """Give the context of a parameter's description, or of the tool's if `parameter` is ""."""
        old_values = self._old.values[parameter]
        new_values = self._new.values[self._renamed.get(parameter, parameter)]
        written = set(_WORD.findall(_THOUSANDS_COMMA.sub("", f"{edit.old} {edit.new}")))
        words = {word.lower() for word in written}
        lost = {value for _, value in old_values - new_values}
        lost |= (words & self._lost_names) | (words & self._names.lost)
        current_names = (words & self._current_names) | (words & self._names.current)
        return TextContext(
            parameter=parameter,
            neighbours=self._description if parameter else self._describe_parameters(),
            lost=frozenset(lost & words),
            stated=frozenset(words & {value for _, value in new_values}),
            current_names=frozenset(current_names),
            new_parameters=frozenset(written & self._new_parameters),
        )

    def _describe_parameters(self) -> str:
        return " ".join([*sorted(self._old.names), *self._old.descriptions])
