"""Reads what a definition says about one parameter, or one field of a result."""

import re
from functools import cached_property

from mcpver.migrations.declared_paths import read_path
from mcpver.migrations.schema_lookup import branches_at, is_required, keyword_at, types_at
from mcpver.support.field_path import EACH_ITEM, FieldPath, format_path
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.words import split_words

NUMBER_TYPES = frozenset({"integer", "fraction"})
SCALAR_TYPES = NUMBER_TYPES | {"string", "boolean"}
_MAX_TEXT = 2_000


class SchemaField:
    """One place in a schema. `tool_description` is searched for a docstring's line on a parameter."""

    def __init__(self, schema: JsonObject, path: FieldPath = (), tool_description: str = "") -> None:
        self.schema = schema
        self.path = path
        self._tool_description = tool_description
        # Whether `text` has only the lines about one operation of its tool.
        self.is_narrowed = False

    @property
    def place(self) -> str:
        """Its path, as a declaration writes it."""
        return format_path(self.path)

    @property
    def name(self) -> str:
        """Its name. The items of a list have the name of the list."""
        return next((step for step in reversed(self.path) if isinstance(step, str)), "")

    @cached_property
    def words(self) -> list[str]:
        """The words of its name, in lower case."""
        return split_words(self.name)

    @cached_property
    def types(self) -> frozenset[str]:
        """The JSON types that it may have, other than null."""
        return types_at(self.schema, self.path) - {"null"}

    @property
    def is_required(self) -> bool:
        """Whether the object that holds it requires it."""
        return is_required(self.schema, self.path)

    def keyword(self, keyword: str) -> Json:
        """Gives the value of a keyword such as `default`, or None."""
        return keyword_at(self.schema, self.path, keyword)

    @cached_property
    def text(self) -> str:
        """Everything that describes it in words."""
        texts = [as_text(self.keyword("description"))]
        if len(self.path) == 1 and self.name in self._tool_description:
            line = rf"(?m)^[ \t*-]*(?::param )?`?{re.escape(self.name)}`?(?: \([^)\n]*\))?:(.*)$"
            texts += re.findall(line, self._tool_description)
        if self.path[-1:] == (EACH_ITEM,):
            texts.append(as_text(keyword_at(self.schema, self.path[:-1], "description")))
        return "\n".join(text.strip() for text in texts if text)[:_MAX_TEXT]

    @cached_property
    def choices(self) -> list[Json]:
        """The values of its enum, other than null. Empty if it takes other values too."""
        values: list[Json] = []
        for branch in branches_at(self.schema, self.path):
            if "const" in branch:
                values.append(branch["const"])
            elif isinstance(branch.get("enum"), list):
                values += branch["enum"]
            elif branch.get("type", "null") != "null" and branch.keys().isdisjoint(
                ("anyOf", "oneOf", "allOf")
            ):
                return []
        return [value for value in values if value is not None]

    @cached_property
    def members(self) -> "dict[str, SchemaField]":
        """Its properties, by name."""
        branches = branches_at(self.schema, self.path)
        names = [name for branch in branches for name in as_object(branch.get("properties"))]
        return {name: self.find((*self.path, name)) for name in names}

    @cached_property
    def items(self) -> "SchemaField":
        """The items of it, if it is a list."""
        return self.find((*self.path, EACH_ITEM))

    def find(self, path: FieldPath) -> "SchemaField":
        """Gives another place in the same schema."""
        return SchemaField(self.schema, path, self._tool_description)

    def narrow_text_to(self, operations: list[str]) -> None:
        """Keeps only the lines about these operations, if the description has lines for each operation."""
        patterns = [rf"(?<![\w-]){re.escape(operation)}(?![\w-])" for operation in operations]
        lines = self.text.splitlines()
        relevant = [line for line in lines if any(re.search(pattern, line) for pattern in patterns)]
        if relevant and len(lines) > 2:
            self.text = "\n".join(relevant)
            self.is_narrowed = True


def find_parameter(definition: JsonObject, path: str) -> SchemaField:
    """Finds a parameter of a tool, by its path as a declaration writes it."""
    schema = as_object(definition.get("inputSchema"))
    return SchemaField(schema, read_path(path, schema), as_text(definition.get("description")))
