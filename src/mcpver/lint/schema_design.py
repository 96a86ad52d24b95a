"""Schemas that leave no room to change."""

import re
from collections.abc import Iterator, Sequence

from mcpver.diff.contract.schemas import is_open_enum
from mcpver.diff.wording.terms import split_words
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.schema.diff.describe import enum_values
from mcpver.schema.reading.keywords import NOTHING, types_of
from mcpver.schema.reading.parameters import Parameters
from mcpver.schema.reading.shape import SchemaShape
from mcpver.support.field_path import format_path, path_as_pointer
from mcpver.support.json_value import JsonObject, as_text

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
# Left out, these still have some value. Any other number or text is simply absent.
_SETTINGS = frozenset(
    {"count", "depth", "format", "limit", "max", "mode", "order", "per", "size", "sort", "timeout"}
)
# In these, to leave a parameter out is to leave the thing unchanged.
_EDITS = frozenset({"edit", "modify", "patch", "update"})


def find_unstated_defaults(name: str, parameters: Parameters) -> Iterator[Finding]:
    if _EDITS.intersection(split_words(name)):
        return
    for path, shape in parameters.places():
        if len(path) != 1 or not isinstance(parameter := path[0], str) or parameter in parameters.required:
            continue
        is_a_setting = (
            _types(shape) == {"boolean"}
            or len(enum_values(shape.branches)) > 1
            or _SETTINGS.intersection(split_words(parameter))
        )
        if (
            is_a_setting
            and "default" not in shape.notes
            and not _SAYS_WHAT_HAPPENS.search(_description(shape))
        ):
            message = "is optional, and states no default"
            yield FindingSubject("tool", name, "input").finding(
                "default-unstated", message, path=path_as_pointer(path), place=parameter
            )


def find_untyped_parameters(name: str, parameters: Parameters) -> Iterator[Finding]:
    for path, shape in parameters.places():
        if path and isinstance(path[-1], str) and shape.is_untyped:
            yield FindingSubject("tool", name, "input").finding(
                "parameter-untyped", "has no type", path=path_as_pointer(path), place=format_path(path)
            )


def find_rigid_outputs(name: str, tool: JsonObject, open_enums: Sequence[str]) -> Iterator[Finding]:
    if not isinstance(tool.get("outputSchema"), dict):
        return
    subject = FindingSubject("tool", name, "output")
    places = list(Parameters(tool["outputSchema"]).places())
    root = places[0][1]
    # The Python SDKs wrap a bare value in a field named `result`.
    value = places[1][1] if [path for path, _ in places if len(path) == 1] == [("result",)] else root
    if value.branches and "object" not in _types(value):
        yield subject.finding(
            "output-flat", "its result is a bare value or list, with no room for another field"
        )
    elif any(
        branch.get("additionalProperties") == NOTHING for _, shape in places for branch in shape.branches
    ):
        yield subject.finding("output-closed", "its output schema forbids fields that it does not declare")
    for path, shape in places:
        is_said = _SAYS_WHETHER_OPEN.search(_description(shape)) or is_open_enum(
            name + path_as_pointer(path), open_enums
        )
        if len(enum_values(shape.branches)) > 1 and not is_said:
            message = "does not say whether more values may come"
            yield subject.finding(
                "enum-openness-unstated",
                message,
                path=path_as_pointer(path),
                place=format_path(("result", *path)),
            )


def _types(shape: SchemaShape) -> set[str]:
    return {name for branch in shape.branches for name in types_of(branch)} - {"null"}


def _description(shape: SchemaShape) -> str:
    return as_text(shape.notes.get("description"))
