"""Pairs a boolean such as `only_errors` with the enum that took its place."""

from mcpver.diff.conversions import evidence
from mcpver.diff.conversions.enum_values import (
    find_boolean_meanings,
    find_exclusive_value,
    is_unfiltered_when_absent,
)
from mcpver.diff.conversions.schema_field import SchemaField
from mcpver.diff.conversions.suggestion import FieldPair
from mcpver.migrations.declarations import ValueChange


def pair_exclusive_switches(removed: list[SchemaField], added: list[SchemaField]) -> list[FieldPair]:
    """Pairs each boolean that narrows a call to one value of an enum. Several may share that enum."""
    if any(field.types == {"boolean"} and "only" in field.words for field in added):
        return []  # The switch may just have a new name.
    switches = [field for field in removed if field.types == {"boolean"}]
    pairs = []
    for switch in switches:
        enums = [enum for enum in added if find_exclusive_value(switch, enum)]
        if len(enums) != 1 or evidence.find_default(switch) is True:
            continue
        enum = enums[0]
        value = find_exclusive_value(switch, enum)
        partner = _find_switch_for_other_values(switches, enum, value)
        if partner:
            pairs.append(FieldPair(partner, enum, is_moved=True))
        if partner or is_unfiltered_when_absent(enum):
            changes = (ValueChange(True, value), ValueChange(False))
            pairs.append(FieldPair(switch, enum, is_moved=True, values=changes))
    return list(dict.fromkeys(pairs))


def _find_switch_for_other_values(
    switches: list[SchemaField], enum: SchemaField, value: str | None
) -> SchemaField | None:
    """Finds `skip_drafts` beside `drafts_only`, where `drafts` is "skip", "include" or "only".

    One with a default does not count: supplying that would contradict every call that turns the other on.
    """
    others = [choice for choice in enum.choices if choice != value]
    partners = [
        switch
        for switch in switches
        if (meanings := find_boolean_meanings(switch, enum))
        and others in (list(meanings), list(reversed(meanings)))
    ]
    if len(partners) != 1 or enum.is_required or evidence.find_default(partners[0]) is not None:
        return None
    return partners[0]
