"""Turns the `if`/`then` cases that two objects share into pairs of plain objects, for the walk to compare."""

from typing import NamedTuple

from mcpver.schema.diff.describe import case_label
from mcpver.schema.diff.variants import Variant
from mcpver.schema.reading.callers_reading import declared
from mcpver.schema.reading.document import Document
from mcpver.schema.reading.keywords import ANYTHING, IN_PLACE, NOTES, Node, without
from mcpver.support.json_value import encode

_OF_A_CASE = ("if", "then", "else")


class Case(NamedTuple):
    """The whole object as it is under one arm of one condition."""

    label: str
    old: Node
    new: Node


def shared_cases(
    old_document: Document, old: Node, new_document: Document, new: Node
) -> tuple[list[Case], Node, Node]:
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
        is_edited = bool(old_document.definitions) or encode(parts[0]) != encode(parts[1])
        if is_edited and (
            _is_entangled(old_document, before, key, new_document, parts[1])
            or _is_entangled(new_document, after, key, old_document, parts[0])
        ):
            continue
        taken.add(key)
        label = case_label(parts[0]["if"]) or "its condition holds"
        tags = _tags(*parts)
        for arm, word in (("then", "when"), ("else", "unless")):
            if is_edited and (arm in parts[0] or arm in parts[1]):
                cases.append(
                    Case(
                        f"{word} {label}", _under(old, parts[0], arm, tags), _under(new, parts[1], arm, tags)
                    )
                )
    if not taken:
        return [], old, new
    return cases, _with_only(old, before, taken), _with_only(new, after, taken)


def _conditions(document: Document, branch: Node) -> dict[bytes, list[Node]]:
    """By their `if`. An entry of `dependentSchemas` is a case too."""
    parts = [{key: branch[key] for key in _OF_A_CASE if key in branch}, *branch.get("allOf", ())]
    parts += [
        {"if": {"required": [name]}, "then": node}
        for name, node in branch.get("dependentSchemas", {}).items()
    ]
    found: dict[bytes, list[Node]] = {}
    for part in filter(_is_a_case, parts):
        found.setdefault(encode(document.standalone(part["if"])), []).append(part)
    return found


def _could_hold(document: Document, branch: Node, other: Document, condition: Node) -> bool:
    """Is the condition on properties, and values of them, that the branch knows?"""
    names = {*condition.get("properties", ()), *condition.get("required", ())}
    return (
        bool(case_label(condition))
        and names <= branch.get("properties", {}).keys()
        and not Variant.of(document, branch).conflicts_with(Variant.of(other, condition))
    )


def _is_a_case(part: Node) -> bool:
    return "if" in part and part.keys() <= {*_OF_A_CASE, NOTES}


def _is_entangled(
    document: Document, conditions: dict[bytes, list[Node]], key: bytes, other: Document, counterpart: Node
) -> bool:
    """Does the counterpart name a property that, on this side, only another case of the same call declares?"""
    [own] = conditions[key]
    names = declared(other, counterpart).keys() - declared(document, own).keys()
    return bool(names) and any(
        not names.isdisjoint(declared(document, part))
        and (
            "else" in part
            or "else" in counterpart
            or not Variant.of(document, part["if"]).conflicts_with(Variant.of(document, own["if"]))
        )
        for parts in conditions.values()
        for part in parts
    )


def _tags(old: Node, new: Node) -> list[str]:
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


def _under(branch: Node, part: Node, arm: str, tags: list[str]) -> Node:
    premises = [part["if"], {"required": tags}] if arm == "then" else [{"not": part["if"]}]
    plain = {**without(branch, NOTES, *IN_PLACE), "type": ["object"]}
    return {"allOf": [plain, *premises, part.get(arm, ANYTHING)]}


def _with_only(branch: Node, conditions: dict[bytes, list[Node]], taken: set[bytes]) -> Node:
    """The branch without the conditions that are `taken`."""
    members = [member for member in branch.get("allOf", ()) if not _is_a_case(member)]
    members += [part for key, parts in conditions.items() if key not in taken for part in parts]
    rest = without(branch, "allOf", "dependentSchemas", *_OF_A_CASE)
    return {**rest, "allOf": members} if members else rest
