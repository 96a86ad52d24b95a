"""Resolves `$ref` inside one document. A reference that leaves the document is never followed."""

from functools import cached_property, lru_cache
from typing import TypeAlias
from urllib.parse import unquote, urldefrag, urljoin

from mcpver.schema.reading.keywords import may_have_keyword
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, pointer_keys

# Any hierarchical URI will do: it only gives relative `$id`s something to be relative to.
_BASE = "file:///schema"
# The values of these keywords are data, in which an `$id` means nothing.
_HOLDS_DATA = frozenset({"const", "default", "enum", "examples"})
# The keys under these keywords are names that the author chose, and not keywords.
_HOLDS_NAMES = frozenset({"$defs", "definitions", "patternProperties", "properties"})

# A place in the schema itself, as the keys that lead there from its root.
SchemaLocation: TypeAlias = tuple[str, ...]


class ReferenceResolver:
    """Finds the location that a reference names."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root

    def locate(self, reference: str, origin: SchemaLocation) -> SchemaLocation | None:
        """Resolves a reference that is written at `origin`. Gives None if it names no schema here."""
        try:
            uri, fragment = _resolve_uri(self._find_base_uri(origin), reference)
        except ValueError:
            return None
        if fragment and not fragment.startswith("/"):
            return self._locations_by_uri.get(f"{uri}#{fragment}")
        resource = self._locations_by_uri.get(uri)
        if resource is None:
            return None
        location = (*resource, *pointer_keys(unquote(fragment)))
        return location if isinstance(self.get_value(location), dict | bool) else None

    def get_value(self, location: SchemaLocation) -> Json:
        """Gives what the document holds at a location, or None."""
        value: Json = self._root
        for step in location:
            if isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
                value = value[int(step)]
            else:
                value = as_object(value).get(step)
        return value

    @cached_property
    def has_several_resources(self) -> bool:
        """Whether the document embeds a schema that has an `$id` of its own."""
        return len(self._base_uris) > 1

    def _find_base_uri(self, location: SchemaLocation) -> str:
        while location not in self._base_uris:
            location = location[:-1]
        return self._base_uris[location]

    @cached_property
    def _base_uris(self) -> dict[SchemaLocation, str]:
        return {location: uri for uri, location in self._locations_by_uri.items() if "#" not in uri}

    @cached_property
    def _locations_by_uri(self) -> dict[str, SchemaLocation]:
        """The location of each `$id` and anchor in the document."""
        found: dict[str, SchemaLocation] = {_BASE: ()}
        if may_have_keyword(self._root, "$id", "$anchor", "$dynamicAnchor"):
            _collect_identifiers(self._root, (), _BASE, found)
        return found


@lru_cache(maxsize=1024)  # The tools of one server mostly use the same few references.
def _resolve_uri(base: str, reference: str) -> tuple[str, str]:
    """Gives the absolute URI that a reference names, and its fragment."""
    return urldefrag(urljoin(base, reference))


def _collect_identifiers(
    value: Json,
    location: SchemaLocation,
    base: str,
    found: dict[str, SchemaLocation],
    *,
    keys_are_names: bool = False,
) -> None:
    if isinstance(value, list):
        for index, item in enumerate(value):
            _collect_identifiers(item, (*location, str(index)), base, found)
    elif isinstance(value, dict) and keys_are_names:
        for name, item in value.items():
            _collect_identifiers(item, (*location, name), base, found)
    elif isinstance(value, dict):
        base = _record_identifiers(value, location, base, found)
        for key, item in value.items():
            if key not in _HOLDS_DATA:
                _collect_identifiers(item, (*location, key), base, found, keys_are_names=key in _HOLDS_NAMES)


def _record_identifiers(
    schema: JsonObject, location: SchemaLocation, base: str, found: dict[str, SchemaLocation]
) -> str:
    """Records the `$id` and the anchors of one schema object. Gives the base URI of its subschemas."""
    if identifier := as_text(schema.get("$id")):
        # The older dialects write an anchor as the fragment of an `$id`.
        base, fragment = _resolve_uri(base, identifier)
        found.setdefault(f"{base}#{fragment}" if fragment else base, location)
    for keyword in ("$anchor", "$dynamicAnchor"):
        if anchor := as_text(schema.get(keyword)):
            found[f"{base}#{anchor}"] = location
    return base
