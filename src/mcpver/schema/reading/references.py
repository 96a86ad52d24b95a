"""Resolves `$ref` inside one document. A reference that leaves the document is never followed."""

from functools import cached_property
from urllib.parse import unquote, urldefrag, urljoin

from mcpver.support.json_value import Json, JsonObject, as_object, as_text, pointer_keys

# Any hierarchical URI will do: it only gives relative `$id`s something to be relative to.
_BASE = "file:///schema"
_HOLDS_DATA = frozenset({"const", "default", "enum", "examples"})
_HOLDS_NAMES = frozenset({"$defs", "definitions", "patternProperties", "properties"})

SchemaLocation = tuple[str, ...]


class ReferenceResolver:
    """Finds the location, as a path of keys from the root, that a reference names."""

    def __init__(self, root: JsonObject) -> None:
        self._root = root

    def locate(self, reference: str, origin: SchemaLocation) -> SchemaLocation | None:
        try:
            uri, fragment = urldefrag(urljoin(self._base_at(origin), reference))
        except ValueError:
            return None
        if fragment and not fragment.startswith("/"):
            return self._named.get(f"{uri}#{fragment}")
        resource = self._named.get(uri)
        if resource is None:
            return None
        location = (*resource, *pointer_keys(unquote(fragment)))
        return location if isinstance(self.at(location), dict | bool) else None

    def at(self, location: SchemaLocation) -> Json:
        value: Json = self._root
        for step in location:
            if isinstance(value, list) and step.isdecimal() and len(step) < 10 and int(step) < len(value):
                value = value[int(step)]
            else:
                value = as_object(value).get(step)
        return value

    @cached_property
    def has_several_resources(self) -> bool:
        return len(self._bases) > 1

    def _base_at(self, location: SchemaLocation) -> str:
        prefixes = (location[:length] for length in range(len(location), -1, -1))
        return next(self._bases[prefix] for prefix in prefixes if prefix in self._bases)

    @cached_property
    def _bases(self) -> dict[SchemaLocation, str]:
        return {location: uri for uri, location in self._named.items() if "#" not in uri}

    @cached_property
    def _named(self) -> dict[str, SchemaLocation]:
        """Each `$id` and anchor of the document."""
        named: dict[str, SchemaLocation] = {_BASE: ()}

        def visit(value: Json, location: SchemaLocation, base: str, keys_are_names: bool) -> None:
            if isinstance(value, list):
                for index, item in enumerate(value):
                    visit(item, (*location, str(index)), base, False)
            if not isinstance(value, dict):
                return
            if not keys_are_names:
                if identifier := as_text(value.get("$id")):
                    base, legacy_anchor = urldefrag(urljoin(base, identifier))
                    named.setdefault(f"{base}#{legacy_anchor}" if legacy_anchor else base, location)
                for keyword in ("$anchor", "$dynamicAnchor"):
                    if anchor := as_text(value.get(keyword)):
                        named[f"{base}#{anchor}"] = location
            for key, item in value.items():
                if keys_are_names or key not in _HOLDS_DATA:
                    visit(item, (*location, key), base, not keys_are_names and key in _HOLDS_NAMES)

        visit(self._root, (), _BASE, False)
        return named
