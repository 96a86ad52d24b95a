"""`cast` between one value and a list, and between a list and one string."""

from mcpver.migrations.steps.numbers import write_number
from mcpver.migrations.steps.step import Step, ValueStep
from mcpver.support.json_value import Json, JsonObject, as_count, as_object, is_number
from mcpver.support.phrasing import show_value


class ToList(ValueStep, frozen=True, kw_only=True):
    """Wraps a value in a list. A list is wrapped too only with `wraps_lists`."""

    wraps_lists: bool = False

    def convert(self, value: Json) -> Json:
        return value if isinstance(value, list) and not self.wraps_lists else [value]

    def convert_node(self, node: JsonObject) -> JsonObject:
        if node.get("type") == "array" and not self.wraps_lists:
            return node
        item = {key: value for key, value in node.items() if key not in ("title", "description", "default")}
        return {"type": "array", "items": item, "minItems": 1, "maxItems": 1}

    def inverse(self) -> Step:
        return FromList(self.path)

    def describe(self) -> str:
        return f"{self.place} is now a list"


class FromList(ValueStep, frozen=True, kw_only=True):
    """Takes the one item out of a list."""

    def convert(self, value: Json) -> Json:
        if not isinstance(value, list):
            return value
        if len(value) != 1:
            raise self.refuse("not_one")
        return value[0]

    @property
    def reasons(self) -> dict[str, str]:
        return {"not_one": "must have exactly one item"}

    def convert_node(self, node: JsonObject) -> JsonObject:
        return as_object(node.get("items")) if node.get("type", "array") == "array" else node

    def inverse(self) -> Step:
        return ToList(self.path, wraps_lists=True)

    def describe(self) -> str:
        return f"{self.place} is now one value, and no longer a list"


class Join(ValueStep, frozen=True, kw_only=True):
    """Joins a list of strings or numbers into one string, if splitting it would give the same items back."""

    separator: str

    def convert(self, value: Json) -> Json:
        if not isinstance(value, list):
            return value
        items = []
        for item in value:
            if isinstance(item, str):
                items.append(item)
            elif is_number(item):
                items.append(write_number(item))
            else:
                raise self.refuse("other_type")
        joined = self.separator.join(items)
        if _split(joined, self.separator) != items:
            raise self.refuse("empty" if items == [""] else "separator")
        return joined

    @property
    def reasons(self) -> dict[str, str]:
        outcome = "so it cannot be joined into one string"
        return {
            "other_type": "can be joined only if its items are strings or numbers",
            "empty": f"has an item that is empty, {outcome}",
            "separator": f"has an item with {show_value(self.separator)} in it, {outcome}",
        }

    def convert_node(self, node: JsonObject) -> JsonObject:
        if node.get("type", "array") != "array":
            return node
        return {"type": "string", "minLength": 1} if as_count(node.get("minItems")) else {"type": "string"}

    def inverse(self) -> Step:
        return Split(self.path, separator=self.separator)

    def describe(self) -> str:
        return f"{self.place} is now one string, with {show_value(self.separator)} between its items"


class Split(ValueStep, frozen=True, kw_only=True):
    """Splits a string into a list of strings. The empty string gives the empty list."""

    separator: str

    def convert(self, value: Json) -> Json:
        return _split(value, self.separator) if isinstance(value, str) else value

    def convert_node(self, node: JsonObject) -> JsonObject:
        if node.get("type", "string") != "string":
            return node
        items = {"type": "array", "items": {"type": "string"}}
        return items | {"minItems": 1} if as_count(node.get("minLength")) else items

    def inverse(self) -> Step:
        return Join(self.path, separator=self.separator)

    def describe(self) -> str:
        return f"{self.place} is now a list, and no longer one string with {show_value(self.separator)} in it"


def _split(text: str, separator: str) -> list[str]:
    return text.split(separator) if text else []
