"""Turns the `if`/`then` cases that two objects share into pairs of plain objects, for the walk to compare."""

from typing import NamedTuple

from mcpver.schema.diff.describe import label_condition
from mcpver.schema.diff.variants import UnionVariant
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, IN_PLACE, NOTES, SchemaNode, without
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.support.json_value import encode_json

_OF_A_CASE = ("if", "then", "else")


class ConditionalCase(NamedTuple):
    """The whole object as it is under one arm of one condition."""

    label: str
    old: SchemaNode
    new: SchemaNode


def extract_shared_cases(
    old_document: SchemaDocument, old: SchemaNode, new_document: SchemaDocument, new: SchemaNode
) -> tuple[list[ConditionalCase], SchemaNode, SchemaNode]:
    """The cases whose arms may differ, and the two branches without the conditions that they share."""
    before, after = _conditions(old_document, old), _conditions(new_document, new)
    cases, taken = [], set()
    if before.keys() < after.keys():
        # A new case for calls that were already possible: before, it asked nothing of them.
        before |= {
            key: [{"if": parts[0]["if"]}]
            for key, parts in after.items()
            if key not in before and _could_hold(old_document, old, new_document, parts[0]["if"])
        }
    for key in before:
        if len(before[key]) != 1 or len(after.get(key, ())) != 1:
            continue
        parts = before[key][0], after[key][0]
        is_edited = bool(old_document.definitions) or encode_json(parts[0]) != encode_json(parts[1])
        if is_edited and (
            _is_entangled(old_document, before, key, new_document, parts[1])
            or _is_entangled(new_document, after, key, old_document, parts[0])
        ):
            continue
        taken.add(key)
        label = label_condition(parts[0]["if"]) or "its condition holds"
        tags = _tags(*parts)
        for arm, word in (("then", "when"), ("else", "unless")):
            if is_edited and (arm in parts[0] or arm in parts[1]):
                cases.append(
                    ConditionalCase(
                        f"{word} {label}", _under(old, parts[0], arm, tags), _under(new, parts[1], arm, tags)
                    )
                )
    if not taken:
        return [], old, new
    return cases, _with_only(old, before, taken), _with_only(new, after, taken)


def _conditions(document: SchemaDocument, branch: SchemaNode) -> dict[bytes, list[SchemaNode]]:
    """By their `if`. An entry of `dependentSchemas` is a case too."""
    parts = [{key: branch[key] for key in _OF_A_CASE if key in branch}, *branch.get("allOf", ())]
    parts += [
        {"if": {"required": [name]}, "then": node}
        for name, node in branch.get("dependentSchemas", {}).items()
    ]
    found: dict[bytes, list[SchemaNode]] = {}
    for part in filter(_is_a_case, parts):
        found.setdefault(encode_json(document.standalone(part["if"])), []).append(part)
    return found


def _could_hold(
    document: SchemaDocument, branch: SchemaNode, other: SchemaDocument, condition: SchemaNode
) -> bool:
    """Is the condition on properties, and values of them, that the branch knows?"""
    names = {*condition.get("properties", ()), *condition.get("required", ())}
    return (
        bool(label_condition(condition))
        and names <= branch.get("properties", {}).keys()
        and not UnionVariant.of(document, branch).conflicts_with(UnionVariant.of(other, condition))
    )


def _is_a_case(part: SchemaNode) -> bool:
    return "if" in part and part.keys() <= {*_OF_A_CASE, NOTES}


def _is_entangled(
    document: SchemaDocument,
    conditions: dict[bytes, list[SchemaNode]],
    key: bytes,
    other: SchemaDocument,
    counterpart: SchemaNode,
) -> bool:
    """Does the counterpart name a property that, on this side, only another case of the same call declares?"""
    [own] = conditions[key]
    names = declared_properties(other, counterpart).keys() - declared_properties(document, own).keys()
    return bool(names) and any(
        not names.isdisjoint(declared_properties(document, part))
        and (
            "else" in part
            or "else" in counterpart
            or not UnionVariant.of(document, part["if"]).conflicts_with(UnionVariant.of(document, own["if"]))
        )
        for parts in conditions.values()
        for part in parts
    )


def _tags(old: SchemaNode, new: SchemaNode) -> list[str]:
    """Without its tag a call meets every case at once, and makes a poor witness. So it may be assumed,
    unless the case itself could be about leaving it out."""
    arms = [part.get("then", ANYTHING) for part in (old, new)]
    if not all(arm.keys() <= {"properties", "required", "type", NOTES} for arm in arms):
        return []
    named = {name for arm in arms for name in (*arm.get("required", ()), *arm.get("properties", ()))}
    return sorted(
        name
        for name, node in old["if"].get("properties", {}).items()
        if name not in named and node.get("enum")
    )


def _under(branch: SchemaNode, part: SchemaNode, arm: str, tags: list[str]) -> SchemaNode:
    premises = [part["if"], {"required": tags}] if arm == "then" else [{"not": part["if"]}]
    plain = {**without(branch, NOTES, *IN_PLACE), "type": ["object"]}
    return {"allOf": [plain, *premises, part.get(arm, ANYTHING)]}


def _with_only(
    branch: SchemaNode, conditions: dict[bytes, list[SchemaNode]], taken: set[bytes]
) -> SchemaNode:
    """The branch without the conditions that are `taken`."""
    members = [member for member in branch.get("allOf", ()) if not _is_a_case(member)]
    members += [part for key, parts in conditions.items() if key not in taken for part in parts]
    rest = without(branch, "allOf", "dependentSchemas", *_OF_A_CASE)
    return {**rest, "allOf": members} if members else rest
