"""Turns the `if`/`then` cases that two objects share into pairs of plain objects, for the walk to compare.

A case is a schema with an `if`, and with a `then` or an `else`. Those two are called its arms.
"""

from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

from msgspec import Struct

from mcpver.schema.diff.describe import label_condition
from mcpver.schema.diff.variants import UnionVariant
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, IN_PLACE, NOTES, SchemaNode, select_keywords, without
from mcpver.schema.reading.sent_values import declared_properties
from mcpver.support.json_value import encode_json

_CASE_KEYWORDS = ("if", "then", "else")
_CasesByCondition: TypeAlias = dict[bytes, list[SchemaNode]]


class ConditionalCase(Struct, frozen=True):
    """The old and the new object, each as it is under one arm of one case."""

    label: str
    old: SchemaNode
    new: SchemaNode


class SharedCases(Struct, frozen=True):
    """The shared cases whose arms may differ, and the two objects without any of their shared cases."""

    cases: list[ConditionalCase]
    old_rest: SchemaNode
    new_rest: SchemaNode


def extract_shared_cases(
    old_document: SchemaDocument, old: SchemaNode, new_document: SchemaDocument, new: SchemaNode
) -> SharedCases:
    """Takes the cases that have the same `if` out of two object branches."""
    old_cases, new_cases = _group_cases(old_document, old), _group_cases(new_document, new)
    if old_cases.keys() < new_cases.keys():
        # An added case may apply to calls that were already possible. Its old version is a case with no arms.
        for key, group in new_cases.items():
            condition = group[0]["if"]
            if key not in old_cases and _could_hold(old_document, old, new_document, condition):
                old_cases[key] = [{"if": condition}]
    cases: list[ConditionalCase] = []
    extracted = set()
    for key in old_cases:
        if len(old_cases[key]) != 1 or len(new_cases.get(key, ())) != 1:
            continue
        [old_case], [new_case] = old_cases[key], new_cases[key]
        may_differ = bool(old_document.definitions) or encode_json(old_case) != encode_json(new_case)
        if may_differ:
            if _depends_on_another_case(old_document, old_cases, key, new_document, new_case):
                continue
            if _depends_on_another_case(new_document, new_cases, key, old_document, old_case):
                continue
            cases += _pair_arms(old, old_case, new, new_case)
        extracted.add(key)
    if not extracted:
        return SharedCases([], old, new)
    return SharedCases(
        cases, _remove_cases(old, old_cases, extracted), _remove_cases(new, new_cases, extracted)
    )


def _group_cases(document: SchemaDocument, branch: SchemaNode) -> _CasesByCondition:
    """Groups a branch's cases by their encoded `if`. An entry of `dependentSchemas` is a case too."""
    candidates = [select_keywords(branch, _CASE_KEYWORDS), *branch.get("allOf", ())]
    for name, node in branch.get("dependentSchemas", {}).items():
        candidates.append({"if": {"required": [name]}, "then": node})
    groups: _CasesByCondition = {}
    for case in filter(_is_case, candidates):
        groups.setdefault(encode_json(document.standalone(case["if"])), []).append(case)
    return groups


def _is_case(node: SchemaNode) -> bool:
    return "if" in node and node.keys() <= {*_CASE_KEYWORDS, NOTES}


def _could_hold(
    document: SchemaDocument, branch: SchemaNode, other_document: SchemaDocument, condition: SchemaNode
) -> bool:
    """Tells whether a condition of the other document tests only properties and values that the branch has."""
    names = {*condition.get("properties", ()), *condition.get("required", ())}
    if not label_condition(condition) or not names <= branch.get("properties", {}).keys():
        return False
    variant = UnionVariant.from_branch(document, branch)
    return not variant.conflicts_with(UnionVariant.from_branch(other_document, condition))


def _depends_on_another_case(
    document: SchemaDocument,
    cases: _CasesByCondition,
    key: bytes,
    other_document: SchemaDocument,
    counterpart: SchemaNode,
) -> bool:
    """Tells whether the case at `key` cannot be compared on its own with its counterpart.

    That is so if the counterpart declares a property that this document declares only in another case,
    and one call can meet both cases.
    """
    [own] = cases[key]
    names = (
        declared_properties(other_document, counterpart).keys() - declared_properties(document, own).keys()
    )
    if not names:
        return False
    own_condition = UnionVariant.from_branch(document, own["if"])
    for case in chain.from_iterable(cases.values()):
        if names.isdisjoint(declared_properties(document, case)):
            continue
        if "else" in case or "else" in counterpart:
            return True
        if not UnionVariant.from_branch(document, case["if"]).conflicts_with(own_condition):
            return True
    return False


def _pair_arms(
    old: SchemaNode, old_case: SchemaNode, new: SchemaNode, new_case: SchemaNode
) -> Iterator[ConditionalCase]:
    label = label_condition(old_case["if"]) or "its condition holds"
    tags = _list_assumed_tags(old_case, new_case)
    for arm, word in (("then", "when"), ("else", "unless")):
        if arm in old_case or arm in new_case:
            yield ConditionalCase(
                f"{word} {label}", _apply_arm(old, old_case, arm, tags), _apply_arm(new, new_case, arm, tags)
            )


def _list_assumed_tags(old_case: SchemaNode, new_case: SchemaNode) -> list[str]:
    """Lists the tags (enum properties that the `if` tests) that a call can be assumed to send.

    A call without its tag meets every case at once, which makes a confusing witness. A tag is not assumed
    if the `then` could itself be about leaving the tag out.
    """
    arms = [old_case.get("then", ANYTHING), new_case.get("then", ANYTHING)]
    if not all(arm.keys() <= {"properties", "required", "type", NOTES} for arm in arms):
        return []
    named = {name for arm in arms for name in (*arm.get("required", ()), *arm.get("properties", ()))}
    tested = old_case["if"].get("properties", {})
    return sorted(name for name, node in tested.items() if name not in named and node.get("enum"))


def _apply_arm(branch: SchemaNode, case: SchemaNode, arm: str, tags: list[str]) -> SchemaNode:
    """Builds the schema of those objects of the branch to which one arm of the case applies."""
    premises = [case["if"], {"required": tags}] if arm == "then" else [{"not": case["if"]}]
    plain_object = {**without(branch, NOTES, *IN_PLACE), "type": ["object"]}
    return {"allOf": [plain_object, *premises, case.get(arm, ANYTHING)]}


def _remove_cases(branch: SchemaNode, cases: _CasesByCondition, removed: set[bytes]) -> SchemaNode:
    members = [member for member in branch.get("allOf", ()) if not _is_case(member)]
    for key, group in cases.items():
        if key not in removed:
            members += group
    rest = without(branch, "allOf", "dependentSchemas", *_CASE_KEYWORDS)
    return {**rest, "allOf": members} if members else rest
