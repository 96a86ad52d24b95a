"""Puts the difference between two schemas into words, using the schema author's own keywords."""

from collections.abc import Iterable

from mcpver.schema.reading.keywords import (
    ALL_TYPES,
    ANYTHING,
    ARGUMENTS,
    IN_PLACE,
    KEYWORDS_BY_TYPE,
    NOTES,
    SchemaNode,
    select_by_family,
    select_keywords,
    strip_notes,
    types_of,
    without,
)
from mcpver.support.json_value import Json, encode_json, is_number
from mcpver.support.phrasing import join_names, show_value

# Types and enum values have phrases of their own, and the other two are not the author's keywords.
_UNNAMED_KEYWORDS = frozenset({"enum", "type", ARGUMENTS, NOTES})


def describe_branch_changes(old: list[SchemaNode], new: list[SchemaNode]) -> str:
    """Describes how two lists of branches differ. Gives "" if there is no short way to say it."""
    type_phrases = _describe_types(old, new)
    value_phrases = _describe_enum_values(old, new)
    if [ANYTHING] in (old, new) and type_phrases:
        # Against "anything", every detail of the other side would count as a difference.
        return "; ".join(value_phrases or type_phrases)
    phrases = type_phrases + value_phrases
    for type_name, keywords in KEYWORDS_BY_TYPE.items():
        old_branches, new_branches = select_by_family(old, type_name), select_by_family(new, type_name)
        if len(old_branches) != 1 or len(new_branches) != 1:
            continue
        [old_branch], [new_branch] = old_branches, new_branches
        if "enum" not in old_branch and "enum" not in new_branch:
            relevant = keywords | IN_PLACE
            phrases += describe_keyword_changes(
                select_keywords(old_branch, relevant), select_keywords(new_branch, relevant)
            )
    return "; ".join(dict.fromkeys(phrases))


def describe_keyword_changes(old: SchemaNode, new: SchemaNode) -> list[str]:
    """Gives a phrase for each keyword that differs, such as "maximum lowered from 100 to 50"."""
    old, new = strip_notes(old), strip_notes(new)
    if bool(old.get("properties")) != bool(new.get("properties")):
        if names := join_names(list(new.get("properties", ()))):
            return [f"no longer a map: it declares {names}"]
        return ["now a map, with no declared properties"]
    phrases = []
    for keyword in sorted((old.keys() | new.keys()) - _UNNAMED_KEYWORDS):
        if encode_json(old.get(keyword)) != encode_json(new.get(keyword)):
            phrases.append(_describe_keyword(keyword, old.get(keyword), new.get(keyword)))
    return phrases


def _describe_keyword(keyword: str, old: Json, new: Json) -> str:
    """Describes the change to one keyword's value. None means that the keyword is absent."""
    if keyword == "propertyNames":
        inner = describe_branch_changes([_as_string_schema(old)], [_as_string_schema(new)])
        if inner:
            return f"keys: {inner}"
    if old is None:
        return f"{_name_with_value(keyword, new)} added"
    if new is None:
        return f"{_name_with_value(keyword, old)} removed"
    old_text, new_text = _summarise_value(keyword, old), _summarise_value(keyword, new)
    if keyword in ("anyOf", "oneOf") and old and new and not new_text:
        return f"the alternatives of {keyword} changed"
    if is_number(old) and is_number(new) and keyword != "multipleOf":
        verb = "raised" if new > old else "lowered"
        return f"{keyword} {verb} from {old} to {new}"
    if old_text and new_text:
        return f"{keyword} changed from {old_text} to {new_text}"
    return f"{keyword} changed"


def describe_condition_change(old: SchemaNode, new: SchemaNode) -> str:
    """Describes how a condition changed. If only its `then` changed, the text says when that applies."""
    label = _label_shared_condition(old, new)
    if not label or encode_json(old.get("else")) != encode_json(new.get("else")):
        return "; ".join(describe_keyword_changes(old, new))
    case_keywords = ("if", "then", "else")
    phrases = describe_keyword_changes(without(old, *case_keywords), without(new, *case_keywords))
    if inner := _describe_then(old.get("then", ANYTHING), new.get("then", ANYTHING)):
        phrases.append(f"when {label}, {join_names(inner, 3)}")
    return "; ".join(phrases)


def _label_shared_condition(old: SchemaNode, new: SchemaNode) -> str:
    """Labels the `if` that both nodes have, or that one has while the other is empty. Otherwise gives ""."""
    nodes = [node for node in (old, new) if node]
    if not all("if" in node for node in nodes):
        return ""
    labels = {label_condition(node["if"]) for node in nodes}
    return labels.pop() if len(labels) == 1 else ""


def _describe_then(old: SchemaNode, new: SchemaNode) -> list[str]:
    phrases = describe_keyword_changes(
        without(old, "properties", "required"), without(new, "properties", "required")
    )
    old_required, new_required = old.get("required", ()), new.get("required", ())
    if added := [name for name in new_required if name not in old_required]:
        phrases.append(f"{join_names(added)} now required")
    if removed := [name for name in old_required if name not in new_required]:
        phrases.append(f"{join_names(removed)} no longer required")
    old_properties, new_properties = old.get("properties", {}), new.get("properties", {})
    for name in old_properties | new_properties:
        old_node, new_node = old_properties.get(name, ANYTHING), new_properties.get(name, ANYTHING)
        if encode_json(old_node) != encode_json(new_node):
            detail = describe_branch_changes([old_node], [new_node]) or "changed"
            phrases.append(f"{name}: {detail}")
    return phrases


def label_condition(condition: SchemaNode) -> str:
    """Puts an `if` into words, such as `action = "create"`. Gives "" if there is no short way to say it."""
    if not condition.keys() <= {"properties", "required", "type", NOTES}:
        return ""
    properties = condition.get("properties", {})
    if not all(node.get("enum") for node in properties.values()):
        return ""
    tests = [f"{name} = {' or '.join(map(show_value, node['enum']))}" for name, node in properties.items()]
    tests += [f"{name} is given" for name in condition.get("required", ()) if name not in properties]
    return " and ".join(tests)


def _as_string_schema(node: SchemaNode | None) -> SchemaNode:
    return {"type": ["string"], **(node or {})}


def _name_with_value(keyword: str, value: Json) -> str:
    summary = _summarise_value(keyword, value)
    return f"{keyword} {summary}" if summary else keyword


def _summarise_value(keyword: str, value: Json) -> str:
    """Gives a keyword's value in a few words, or "" if it has no short form."""
    if keyword in ("anyOf", "oneOf") and all(member.keys() == {"required"} for member in value):
        choices = [" + ".join(member["required"]) for member in value]
        return f"(needs {' or '.join(choices)})"
    if keyword == "dependentRequired":
        needs = [f"{name} needs {' + '.join(others)}" for name, others in value.items()]
        return f"({join_names(needs, 3)})"
    return "" if isinstance(value, dict | list | bool) else show_value(value)


def _describe_types(old: list[SchemaNode], new: list[SchemaNode]) -> list[str]:
    old_types, new_types = _collect_type_names(old), _collect_type_names(new)
    if old_types == new_types:
        return []
    if old_types - {"null"} == new_types - {"null"} and "any" not in old_types | new_types:
        return ["now nullable" if "null" in new_types else "no longer nullable"]
    return [f"type changed from {_join_type_names(old_types)} to {_join_type_names(new_types)}"]


def _collect_type_names(branches: list[SchemaNode]) -> set[str]:
    names = {name for branch in branches for name in types_of(branch)}
    if "number" in names:
        names.discard("integer")
    return {"any"} if names == set(ALL_TYPES) else names


def _join_type_names(names: set[str]) -> str:
    with_null_last = sorted(names, key=lambda name: (name == "null", name))
    return " or ".join(with_null_last) or "nothing"


def _describe_enum_values(old: list[SchemaNode], new: list[SchemaNode]) -> list[str]:
    old_values, new_values = enum_values(old), enum_values(new)
    if old_values and new_values:
        removed = [value for key, value in old_values.items() if key not in new_values]
        added = [value for key, value in new_values.items() if key not in old_values]
        phrases = []
        for verb, values in (("removed", removed), ("added", added)):
            if values:
                noun = "values" if len(values) > 1 else "value"
                phrases.append(f"{noun} {_list_values(values)} {verb}")
        return phrases
    if new_values and old:
        return [f"now limited to {_list_values(new_values.values())}"]
    if old_values and new:
        return [f"no longer limited to {_list_values(old_values.values())}"]
    return []


def _list_values(values: Iterable[Json]) -> str:
    return join_names([show_value(value, 40) for value in values])


def enum_values(branches: list[SchemaNode]) -> dict[bytes, Json]:
    """Gives the values that the branches allow, except null, keyed by their JSON.

    The result is empty unless the branches list all of their values.
    """
    values: dict[bytes, Json] = {}
    for branch in branches:
        if "enum" not in branch and types_of(branch) != ["null"]:
            return {}
        values |= {encode_json(value): value for value in branch.get("enum", ()) if value is not None}
    return values
