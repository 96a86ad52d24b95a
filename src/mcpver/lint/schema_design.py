"""Finds the schemas that leave no room to change."""

import re
from collections.abc import Iterator, Sequence

from mcpver.diff.contract.schema_rules import is_open_enum
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.schema.diff.describe import enum_values
from mcpver.schema.reading.keywords import NOTHING, types_of
from mcpver.schema.reading.parameters import Parameters
from mcpver.schema.reading.shape import SchemaShape
from mcpver.support.field_path import FieldPath, format_path, path_as_pointer
from mcpver.support.json_value import JsonObject, as_text
from mcpver.support.words import split_words

_SAYS_WHAT_HAPPENS = re.compile(
    r"default|omit|unset|absent|otherwise|unless|\bnot (provided|specified|set|given|supplied)|\bleave\b"
    r"|\b(if|when) (set|true|false|provided|specified|given)|\b(set to|pass) (true|false)|\bfilter|\bonly\b|\brequired",
    re.IGNORECASE,
)
_SAYS_WHETHER_OPEN = re.compile(
    r"\b(more|new|other|further|additional|unknown) (\w+ )?(values|may)|may be added|(non-?)?exhaustive"
    r"|\b(open|closed|fixed)[- ](set|enum|list|ended)|extensible|never (grow|change)",
    re.IGNORECASE,
)
# A parameter with one of these words in its name has some value even when it is left out.
_SETTING_WORDS = frozenset(
    {"count", "depth", "format", "limit", "max", "mode", "order", "per", "size", "sort", "timeout"}
)
# In a tool with one of these verbs, a parameter that is left out means "leave it unchanged".
_EDITING_VERBS = frozenset({"edit", "modify", "patch", "update"})


def find_unstated_defaults(name: str, parameters: Parameters) -> Iterator[Finding]:
    """Find the optional settings that do not say what happens when they are left out."""
    if _EDITING_VERBS.intersection(split_words(name)):
        return
    subject = FindingSubject("tool", name, "input")
    for path, shape in parameters.places():
        if len(path) != 1:
            continue
        parameter = path[0]
        if not isinstance(parameter, str) or parameter in parameters.required:
            continue
        if _is_setting(parameter, shape) and not _states_default(shape):
            message = "is optional, and states no default"
            yield subject.finding("default-unstated", message, path=path_as_pointer(path), place=parameter)


def _is_setting(parameter: str, shape: SchemaShape) -> bool:
    if _collect_types(shape) == {"boolean"} or _is_enum(shape):
        return True
    return not _SETTING_WORDS.isdisjoint(split_words(parameter))


def _states_default(shape: SchemaShape) -> bool:
    return "default" in shape.notes or bool(_SAYS_WHAT_HAPPENS.search(_get_description(shape)))


def find_untyped_parameters(name: str, parameters: Parameters) -> Iterator[Finding]:
    """Find the parameters, at any depth, that have no type."""
    subject = FindingSubject("tool", name, "input")
    for path, shape in parameters.places():
        if path and isinstance(path[-1], str) and shape.is_untyped:
            place = format_path(path, quote=False)
            yield subject.finding("parameter-untyped", "has no type", path=path_as_pointer(path), place=place)


def find_rigid_outputs(name: str, tool: JsonObject, open_enums: Sequence[str]) -> Iterator[Finding]:
    """Find the parts of an output schema that cannot gain a field or a value without a break."""
    if not isinstance(tool.get("outputSchema"), dict):
        return
    subject = FindingSubject("tool", name, "output")
    places = list(Parameters(tool["outputSchema"]).places())
    result = _unwrap_result(places)
    if result.branches and "object" not in _collect_types(result):
        message = "its result is a bare value or list, with no room for another field"
        yield subject.finding("output-flat", message)
    elif any(_is_closed(shape) for _, shape in places):
        yield subject.finding("output-closed", "its output schema forbids fields that it does not declare")
    for path, shape in places:
        if not _is_enum(shape) or _SAYS_WHETHER_OPEN.search(_get_description(shape)):
            continue
        pointer = path_as_pointer(path)
        if not is_open_enum(name + pointer, open_enums):
            message = "does not say whether more values may come"
            place = format_path(("result", *path), quote=False)
            yield subject.finding("enum-openness-unstated", message, path=pointer, place=place)


def _unwrap_result(places: list[tuple[FieldPath, SchemaShape]]) -> SchemaShape:
    """Give the shape of the result. The Python SDKs wrap a bare value in a field named `result`."""
    top_level = {path: shape for path, shape in places if len(path) == 1}
    if list(top_level) == [("result",)]:
        return top_level[("result",)]
    _, root = places[0]
    return root


def _is_closed(shape: SchemaShape) -> bool:
    return any(branch.get("additionalProperties") == NOTHING for branch in shape.branches)


def _is_enum(shape: SchemaShape) -> bool:
    return len(enum_values(shape.branches)) > 1


def _collect_types(shape: SchemaShape) -> set[str]:
    return {name for branch in shape.branches for name in types_of(branch)} - {"null"}


def _get_description(shape: SchemaShape) -> str:
    return as_text(shape.notes.get("description"))
