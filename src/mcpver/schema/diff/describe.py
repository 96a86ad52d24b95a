"""Says how two sets of branches differ, in the author's own keywords."""

from mcpver.schema.reading.keywords import (
    ALL_TYPES,
    ANYTHING,
    ARGUMENTS,
    IN_PLACE,
    KEYWORDS_BY_TYPE,
    NOTES,
    SchemaNode,
    strip_notes,
    type_family,
    types_of,
    without,
)
from mcpver.support.json_value import Json, encode_json
from mcpver.support.phrasing import join_names, show_value

_NOT_WORTH_NAMING = frozenset({"enum", "type", ARGUMENTS, NOTES})


def describe_branch_changes(old: list[SchemaNode], new: list[SchemaNode]) -> str:
    """Empty where the difference has no short name."""
    values = _values(old, new)
    if [ANYTHING] in (old, new) and _types(old, new):
        # Against "anything", every detail of the other side would count as a difference.
        return "; ".join(values or _types(old, new))
    phrases = _types(old, new) + values
    for type_name in KEYWORDS_BY_TYPE:
        before, after = _of_family(old, type_name), _of_family(new, type_name)
        if len(before) == len(after) == 1 and "enum" not in before[0] | after[0]:
            relevant = KEYWORDS_BY_TYPE[type_name] | IN_PLACE
            phrases += describe_keyword_changes(
                *({k: v for k, v in b.items() if k in relevant} for b in before + after)
            )
    return "; ".join(dict.fromkeys(phrases))


def describe_keyword_changes(old: SchemaNode, new: SchemaNode) -> list[str]:
    old, new = strip_notes(old), strip_notes(new)
    if bool(old.get("properties")) != bool(new.get("properties")):
        names = join_names(list(new.get("properties", ())))
        return [
            f"no longer a map: it declares {names}" if names else "now a map, with no declared properties"
        ]
    phrases = []
    for keyword in sorted((old.keys() | new.keys()) - _NOT_WORTH_NAMING):
        before, after = old.get(keyword), new.get(keyword)
        if encode_json(before) == encode_json(after):
            continue
        if keyword == "propertyNames" and (
            inner := describe_branch_changes(*map(_as_names, (before, after)))
        ):
            phrases.append(f"keys: {inner}")
        elif keyword in ("anyOf", "oneOf") and before and after and not _short(keyword, after):
            phrases.append(f"the alternatives of {keyword} changed")
        elif before is None or after is None:
            value = _short(keyword, after if before is None else before)
            phrases.append(" ".join(filter(None, (keyword, value, "added" if before is None else "removed"))))
        elif _is_number(before) and _is_number(after) and keyword != "multipleOf":
            phrases.append(f"{keyword} {'raised' if after > before else 'lowered'} from {before} to {after}")
        elif _short(keyword, before) and _short(keyword, after):
            phrases.append(f"{keyword} changed from {_short(keyword, before)} to {_short(keyword, after)}")
        else:
            phrases.append(f"{keyword} changed")
    return phrases


def describe_condition_change(old: SchemaNode, new: SchemaNode) -> str:
    """As `keyword_phrases`, but an `if` that stayed names the case in which its `then` changed."""
    cases = [label_condition(part["if"]) for part in (old, new) if "if" in part]
    same_case = len(set(cases)) == 1 and all(part.keys() >= {"if"} or not part for part in (old, new))
    if not same_case or not cases[0] or encode_json(old.get("else")) != encode_json(new.get("else")):
        return "; ".join(describe_keyword_changes(old, new))
    before, after = old.get("then", ANYTHING), new.get("then", ANYTHING)
    phrases = describe_keyword_changes(*(without(part, "if", "then", "else") for part in (old, new)))
    inner = describe_keyword_changes(*(without(node, "properties", "required") for node in (before, after)))
    for verb, ours, theirs in (("now required", after, before), ("no longer required", before, after)):
        if names := [name for name in ours.get("required", ()) if name not in theirs.get("required", ())]:
            inner.append(f"{join_names(names)} {verb}")
    properties = before.get("properties", {}), after.get("properties", {})
    for name in {**properties[0], **properties[1]}:
        nodes = [side.get(name, ANYTHING) for side in properties]
        if encode_json(nodes[0]) != encode_json(nodes[1]):
            inner.append(f"{name}: {describe_branch_changes([nodes[0]], [nodes[1]]) or 'changed'}")
    return "; ".join([*phrases, f"when {cases[0]}, {join_names(inner, 3)}"] if inner else phrases)


def label_condition(condition: SchemaNode) -> str:
    """Empty for a condition that has no short name."""
    if not condition.keys() <= {"properties", "required", "type", NOTES}:
        return ""
    properties = condition.get("properties", {})
    if not all(node.get("enum") for node in properties.values()):
        return ""
    tests = [f"{name} = {' or '.join(map(show_value, node['enum']))}" for name, node in properties.items()]
    return " and ".join(
        tests + [f"{name} is given" for name in condition.get("required", ()) if name not in properties]
    )


def _as_names(node: SchemaNode | None) -> list[SchemaNode]:
    return [{"type": ["string"], **(node or {})}]


def _short(keyword: str, value: Json) -> str:
    """A keyword's value in a few words; empty for a subschema that has none."""
    if keyword in ("anyOf", "oneOf") and all(member.keys() == {"required"} for member in value):
        return "(needs " + " or ".join(" + ".join(member["required"]) for member in value) + ")"
    if keyword == "dependentRequired":
        return (
            "("
            + join_names([f"{name} needs {' + '.join(others)}" for name, others in value.items()], 3)
            + ")"
        )
    return "" if isinstance(value, dict | list | bool) else show_value(value)


def _types(old: list[SchemaNode], new: list[SchemaNode]) -> list[str]:
    before, after = _type_names(old), _type_names(new)
    if before == after:
        return []
    if before - {"null"} == after - {"null"} and "any" not in before | after:
        return ["now nullable" if "null" in after else "no longer nullable"]
    spelled = (
        " or ".join(sorted(names, key=lambda name: (name == "null", name))) or "nothing"
        for names in (before, after)
    )
    return ["type changed from {} to {}".format(*spelled)]


def _type_names(branches: list[SchemaNode]) -> set[str]:
    names = {name for branch in branches for name in types_of(branch)}
    if "number" in names:
        names.discard("integer")
    return {"any"} if names == set(ALL_TYPES) else names


def _values(old: list[SchemaNode], new: list[SchemaNode]) -> list[str]:
    before, after = enum_values(old), enum_values(new)
    if before and after:
        changes = (("removed", before, after), ("added", after, before))
        differing = [
            (verb, [show_value(v, 40) for key, v in ours.items() if key not in theirs])
            for verb, ours, theirs in changes
        ]
        return [
            f"value{'s' * (len(shown) > 1)} {join_names(shown)} {verb}" for verb, shown in differing if shown
        ]
    if after and old:
        return [f"now limited to {join_names([show_value(value, 40) for value in after.values()])}"]
    if before and new:
        return [f"no longer limited to {join_names([show_value(value, 40) for value in before.values()])}"]
    return []


def enum_values(branches: list[SchemaNode]) -> dict[bytes, Json]:
    """The values besides null, where the branches list them all; otherwise empty."""
    if any("enum" not in branch and types_of(branch) != ["null"] for branch in branches):
        return {}
    return {
        encode_json(value): value
        for branch in branches
        for value in branch.get("enum", ())
        if value is not None
    }


def _of_family(branches: list[SchemaNode], type_name: str) -> list[SchemaNode]:
    return [branch for branch in branches if type_name in map(type_family, types_of(branch))]


def _is_number(value: Json) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
