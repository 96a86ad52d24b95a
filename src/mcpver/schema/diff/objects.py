"""Compares two object branches, property by property."""

from collections.abc import Callable
from typing import TypeAlias

from mcpver.schema.diff.change import ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import ChangeCollector, MatchProperties, PropertyProfile
from mcpver.schema.diff.describe import enum_values
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, SchemaNode, strip_notes, type_family, types_of
from mcpver.schema.reading.sent_values import declared_properties, is_free_form, sendable_extras
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.field_path import EACH_VALUE
from mcpver.support.json_value import as_text, encode_json
from mcpver.support.phrasing import join_names

Walk: TypeAlias = Callable[[WalkPosition, SchemaNode, SchemaNode], None]


class ObjectPair:
    def __init__(
        self, ledger: ChangeCollector, place: WalkPosition, old: SchemaNode, new: SchemaNode, walk: Walk
    ) -> None:
        self._ledger, self._place, self._old, self._new, self._walk = ledger, place, old, new, walk
        self._sender, self._receiver = ledger.roles(old, new)
        self._before = declared_properties(ledger.old, old)
        self._after = declared_properties(ledger.new, new)
        self._noun = "parameter" if ledger.is_input else "field"

    def compare(self, match: MatchProperties, elsewhere: tuple[frozenset[str], frozenset[str]]) -> None:
        """`elsewhere` has the names that the (old, new) union declares in variants that could stand in."""
        gone = [name for name in self._before if name not in self._after and name not in elsewhere[1]]
        fresh = [name for name in self._after if name not in self._before and name not in elsewhere[0]]
        gone = [name for name in gone if self._ledger.old.shape(self._before[name]).branches]
        successors = {}
        if gone and fresh:
            guesses = match(
                self._place.old_path,
                [_profile(self._ledger.old, self._old, name, self._before[name]) for name in gone],
                [_profile(self._ledger.new, self._new, name, self._after[name]) for name in fresh],
            )
            for old_name, new_name, confidence in guesses:
                successors[old_name] = new_name
                self._renamed(old_name, new_name, confidence)
        for name in gone:
            if name not in successors:
                self._removed(name)
        for name in fresh:
            if name not in successors.values():
                self._added(name)
        new_properties = self._new.get("properties", {})
        for name, node in self._old.get("properties", {}).items():
            # Most properties are unchanged, unless a definition that they refer to is not.
            if name in new_properties and (
                self._ledger.old.definitions or encode_json(node) != encode_json(new_properties[name])
            ):
                self._walk(self._at(name), node, new_properties[name])
        self._compare_required({*gone, *fresh})
        self._compare_extras()
        if not self._ledger.is_input and self._is_map_replaced():
            detail = f"could hold any keys, and now declares {join_names(list(self._after))}"
            self._ledger.add(ChangeKind.MAP_REPLACED, self._place, detail, None, sorted(self._after))

    def _is_map_replaced(self) -> bool:
        """Tell whether an object with any keys gave way to a record, or to an SDK's `result` wrapper."""
        old, new = self._ledger.old, self._ledger.new
        if self._before or not self._after or self._old.keys().isdisjoint({"type", "additionalProperties"}):
            return False
        if not old.shape(sendable_extras(old, self._old)).branches:
            return False
        return list(self._after) == ["result"] or not new.shape(sendable_extras(new, self._new)).branches

    def _at(self, name: str | int, new_name: str | None = None) -> WalkPosition:
        return self._place.into(self._old, self._new, name, new_name)

    def _removed(self, name: str) -> None:
        ledger, node = self._ledger, self._before[name]
        witness = ledger.prover.dropped(self._at(name), node)
        ledger.add(
            ChangeKind.REMOVED,
            self._at(name),
            f"{self._noun} removed",
            ledger.old.standalone(node),
            None,
            witness,
        )

    def _renamed(self, name: str, new_name: str, confidence: float) -> None:
        ledger, place = self._ledger, self._at(name, new_name)
        witness = ledger.prover.dropped(place, self._before[name])
        detail = f"{'probably ' * (confidence < 1)}renamed to {new_name}"
        if (
            ledger.is_input
            and name not in self._old.get("required", ())
            and new_name in self._new.get("required", ())
        ):
            self._require(name, new_name, "now required")
        ledger.changes.append(
            SchemaChange(
                ChangeKind.RENAMED,
                place.old_path,
                detail,
                name,
                new_name,
                witness,
                place.new_path,
                confidence,
            )
        )
        self._walk(place, self._before[name], self._after[new_name])

    def _added(self, name: str) -> None:
        ledger, place, node = self._ledger, self._at(name), self._after[name]
        if ledger.is_input and name in set(self._new.get("required", ())) - set(
            self._old.get("required", ())
        ):
            self._require(name, name, "new required parameter")
            return
        detail = "optional parameter added" if ledger.is_input else "field added"
        ledger.add(ChangeKind.ADDED, place, detail, None, ledger.new.standalone(node))
        # The old schema had already given this name a meaning, as one of a map's entries.
        extras = self._old.get("additionalProperties", ANYTHING)
        was_map = strip_notes(extras) or ("additionalProperties" in self._old and not self._before)
        if (was_map and ledger.old.shape(extras).branches) or name in self._old.get("required", ()):
            verdict = ledger.forward(place, *ledger.roles(extras, node))
            if verdict.holds is not True:
                ledger.add_refusal(
                    place, verdict, "now declared, with other values than the map allowed", extras, node
                )

    def _compare_required(self, settled: set[str]) -> None:
        promised, asked = (
            set(branch.get("required", ())) - settled for branch in (self._sender, self._receiver)
        )
        for name in sorted(asked - promised):
            self._require(name, name, "now required" if self._ledger.is_input else "no longer always present")
        for name in sorted(promised - asked):
            detail = "no longer required" if self._ledger.is_input else "now always present"
            self._ledger.add(
                ChangeKind.RELAXED, self._at(name), detail, *self._ledger.roles("required", "optional")
            )

    def _require(self, name: str, new_name: str, detail: str) -> None:
        ledger = self._ledger
        effect = ChangeKind.REQUIRED
        notes = ledger.new.shape(self._after.get(new_name, ANYTHING)).notes
        if ledger.is_input and "default" in notes:
            effect, detail = (
                ChangeKind.REQUIRED_WITH_DEFAULT,
                f"{detail} despite its default",
            )
        witness = ledger.prover.omitted(self._place, self._sender, name)
        ledger.add(effect, self._at(name), detail, *ledger.roles("optional", "required"), witness)

    def _compare_extras(self) -> None:
        ledger, place = self._ledger, self._at(EACH_VALUE)
        old_patterns, new_patterns = (
            branch.get("patternProperties", {}) for branch in (self._old, self._new)
        )
        for pattern in old_patterns:
            if pattern in new_patterns:
                self._walk(place, old_patterns[pattern], new_patterns[pattern])
        old, new = (branch.get("additionalProperties") for branch in (self._old, self._new))
        if old is None and new is None:
            return
        promised, asked = ledger.roles(old, new)
        sent = sendable_extras(ledger.sender, self._sender)
        sends = bool(ledger.sender.shape(sent).branches)
        takes = bool(ledger.receiver.shape(asked or ANYTHING).branches)
        values = (old and strip_notes(old), new and strip_notes(new))
        if sends and takes:
            if (
                not ledger.is_input
                and is_free_form(ledger.new, self._new)
                and not is_free_form(ledger.old, self._old)
            ):
                return  # Each field's removal has said it.
            self._walk(place, old or ANYTHING, new or ANYTHING)
        elif sends:
            detail = (
                "extra properties are now refused" if ledger.is_input else "may now hold undeclared fields"
            )
            witness = ledger.prover.refused(place, ("example", 1, True, {}, []))
            ledger.add(ChangeKind.REFUSED, self._place, detail, *values, witness)
        elif promised is None and strip_notes(asked or ANYTHING) and ledger.is_input:
            detail = "undeclared properties are now " + ("constrained" if takes else "refused")
            ledger.add(ChangeKind.CLOSED, self._place, detail, *values)
        elif promised is not None and takes:
            if ledger.is_input:
                ledger.add(
                    ChangeKind.RELAXED, self._place, "undeclared properties are no longer refused", *values
                )
            elif asked is None:
                ledger.add(ChangeKind.ANNOTATION, self._place, "additionalProperties: false added", *values)
            else:
                ledger.add(ChangeKind.RELAXED, self._place, "no longer holds undeclared fields", *values)
        elif promised is None and not takes:
            ledger.add(ChangeKind.ANNOTATION, self._place, "additionalProperties: false removed", *values)


def _profile(document: SchemaDocument, parent: SchemaNode, name: str, node: SchemaNode) -> PropertyProfile:
    shape = document.shape(node)
    nested = {encode_json(member) for branch in shape.branches for member in branch.get("properties", ())}
    return PropertyProfile(
        name,
        as_text(shape.notes.get("description")),
        frozenset(type_family(type_name) for branch in shape.branches for type_name in types_of(branch))
        - {"null"},
        name in parent.get("required", ()),
        frozenset(nested.union(enum_values(shape.branches))),
    )
