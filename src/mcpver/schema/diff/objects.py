"""Compares two object branches, property by property.

"Extras" are the properties that an object does not declare, which `additionalProperties` governs.
"""

from collections.abc import Callable
from typing import TypeAlias

from mcpver.findings.finding import Witness
from mcpver.schema.diff.change import ChangeKind, SchemaChange
from mcpver.schema.diff.change_collector import ChangeCollector, MatchProperties, PropertyProfile
from mcpver.schema.diff.describe import enum_values
from mcpver.schema.reading.document import SchemaDocument
from mcpver.schema.reading.keywords import ANYTHING, SchemaNode, strip_notes
from mcpver.schema.reading.sent_values import can_send_extras, declared_properties, is_free_form
from mcpver.schema.witness.builder import WalkPosition
from mcpver.support.field_path import EACH_VALUE, PathStep
from mcpver.support.json_value import Json, as_text, encode_json
from mcpver.support.phrasing import join_names

CompareNodes: TypeAlias = Callable[[WalkPosition, SchemaNode, SchemaNode], None]
_SAMPLE_EXTRAS: tuple[Json, ...] = ("example", 1, True, {}, [])


class ObjectComparer:
    """Records the changes between two objects. It hands each pair of child schemas to `compare_nodes`."""

    def __init__(
        self,
        collector: ChangeCollector,
        position: WalkPosition,
        old: SchemaNode,
        new: SchemaNode,
        compare_nodes: CompareNodes,
    ) -> None:
        self._collector = collector
        self._position = position
        self._old = old
        self._new = new
        self._compare_nodes = compare_nodes
        self._sender, self._receiver = collector.to_sender_receiver(old, new)
        self._old_properties = declared_properties(collector.old, old)
        self._new_properties = declared_properties(collector.new, new)

    def compare(
        self, match: MatchProperties, old_elsewhere: frozenset[str], new_elsewhere: frozenset[str]
    ) -> None:
        """Records every change.

        The last two arguments are the names that other variants of the old and the new union declare.
        A property that only moved between variants is neither removed nor added.
        """
        old, new = self._old_properties, self._new_properties
        removed = [name for name in old if name not in new and name not in new_elsewhere]
        removed = [name for name in removed if self._collector.old.allows_some_value(old[name])]
        added = [name for name in new if name not in old and name not in old_elsewhere]
        new_names = self._report_renames(match, removed, added)
        for name in removed:
            if name not in new_names:
                self._report_removed(name)
        for name in added:
            if name not in new_names.values():
                self._report_added(name)
        self._compare_shared_properties()
        self._compare_required(already_reported={*removed, *added})
        self._compare_pattern_properties()
        self._compare_extras()
        if not self._collector.is_input and self._is_map_replaced():
            detail = f"could hold any keys, and now declares {join_names(list(new))}"
            self._collector.add(ChangeKind.MAP_REPLACED, self._position, detail, None, sorted(new))

    def _descend(self, step: PathStep, new_name: str | None = None) -> WalkPosition:
        return self._position.descend(self._old, self._new, step, new_name)

    def _report_renames(self, match: MatchProperties, removed: list[str], added: list[str]) -> dict[str, str]:
        """Records the renames that `match` finds, and gives the new name for each old name."""
        if not removed or not added:
            return {}
        old, new = self._collector.old, self._collector.new
        old_profiles = [
            _profile_property(old, self._old, name, self._old_properties[name]) for name in removed
        ]
        new_profiles = [_profile_property(new, self._new, name, self._new_properties[name]) for name in added]
        new_names = {}
        for old_name, new_name, confidence in match(self._position.old_path, old_profiles, new_profiles):
            new_names[old_name] = new_name
            self._report_renamed(old_name, new_name, confidence)
        return new_names

    def _report_renamed(self, old_name: str, new_name: str, confidence: float) -> None:
        collector, position = self._collector, self._descend(old_name, new_name)
        witness = collector.witnesses.for_removed_property(position, self._old_properties[old_name])
        if collector.is_input and self._became_required(old_name, new_name):
            self._report_required(old_name, new_name, "now required")
        verb = "probably renamed" if confidence < 1 else "renamed"
        change = SchemaChange(
            ChangeKind.RENAMED,
            position.old_path,
            f"{verb} to {new_name}",
            old=old_name,
            new=new_name,
            witness=witness,
            successor=position.new_path,
            confidence=confidence,
        )
        collector.changes.append(change)
        self._compare_nodes(position, self._old_properties[old_name], self._new_properties[new_name])

    def _report_removed(self, name: str) -> None:
        collector, position, node = self._collector, self._descend(name), self._old_properties[name]
        witness = collector.witnesses.for_removed_property(position, node)
        detail = "parameter removed" if collector.is_input else "field removed"
        collector.add(ChangeKind.REMOVED, position, detail, collector.old.standalone(node), None, witness)

    def _report_added(self, name: str) -> None:
        collector, position, node = self._collector, self._descend(name), self._new_properties[name]
        if collector.is_input and self._became_required(name, name):
            self._report_required(name, name, "new required parameter")
            return
        detail = "optional parameter added" if collector.is_input else "field added"
        collector.add(ChangeKind.ADDED, position, detail, None, collector.new.standalone(node))
        if self._was_map() or name in self._old.get("required", ()):
            # The old schema already allowed this name, as one of its extras.
            extras = self._old.get("additionalProperties", ANYTHING)
            sent, received = collector.to_sender_receiver(extras, node)
            containment = collector.check_receiver_accepts(position, sent, received)
            if containment.holds is not True:
                detail = "now declared, with other values than the map allowed"
                collector.add_refusal(position, containment, detail, extras, node)

    def _became_required(self, old_name: str, new_name: str) -> bool:
        return old_name not in self._old.get("required", ()) and new_name in self._new.get("required", ())

    def _was_map(self) -> bool:
        """Tells whether the old object invited extras, and did not merely tolerate them."""
        extras = self._old.get("additionalProperties")
        if extras is None or not self._collector.old.allows_some_value(extras):
            return False
        return bool(strip_notes(extras)) or not self._old_properties

    def _is_map_replaced(self) -> bool:
        """Tells whether an object with any keys gave way to fixed fields, or to an SDK's `result` wrapper."""
        old, new = self._collector.old, self._collector.new
        if self._old_properties or not self._new_properties:
            return False
        if "type" not in self._old and "additionalProperties" not in self._old:
            return False
        if not can_send_extras(old, self._old):
            return False
        return list(self._new_properties) == ["result"] or not can_send_extras(new, self._new)

    def _compare_shared_properties(self) -> None:
        new_properties = self._new.get("properties", {})
        for name, node in self._old.get("properties", {}).items():
            if name not in new_properties:
                continue
            # Skipping identical properties saves time, but a definition that they refer to may have changed.
            if self._collector.old.definitions or encode_json(node) != encode_json(new_properties[name]):
                self._compare_nodes(self._descend(name), node, new_properties[name])

    def _compare_required(self, already_reported: set[str]) -> None:
        collector = self._collector
        always_sent = set(self._sender.get("required", ())) - already_reported
        needed = set(self._receiver.get("required", ())) - already_reported
        for name in sorted(needed - always_sent):
            detail = "now required" if collector.is_input else "no longer always present"
            self._report_required(name, name, detail)
        for name in sorted(always_sent - needed):
            detail = "no longer required" if collector.is_input else "now always present"
            old, new = collector.to_old_new("required", "optional")
            collector.add(ChangeKind.RELAXED, self._descend(name), detail, old, new)

    def _report_required(self, old_name: str, new_name: str, detail: str) -> None:
        collector = self._collector
        kind = ChangeKind.REQUIRED
        notes = collector.new.shape(self._new_properties.get(new_name, ANYTHING)).notes
        if collector.is_input and "default" in notes:
            kind = ChangeKind.REQUIRED_WITH_DEFAULT
            detail = f"{detail} despite its default"
        witness = collector.witnesses.for_omitted_property(self._position, self._sender, old_name)
        old, new = collector.to_old_new("optional", "required")
        collector.add(kind, self._descend(old_name), detail, old, new, witness)

    def _compare_pattern_properties(self) -> None:
        new_patterns = self._new.get("patternProperties", {})
        for pattern, node in self._old.get("patternProperties", {}).items():
            if pattern in new_patterns:
                self._compare_nodes(self._descend(EACH_VALUE), node, new_patterns[pattern])

    def _compare_extras(self) -> None:
        collector = self._collector
        old, new = self._old.get("additionalProperties"), self._new.get("additionalProperties")
        if old is None and new is None:
            return
        received = self._receiver.get("additionalProperties", ANYTHING)
        accepts_extras = collector.receiver.allows_some_value(received)
        if not can_send_extras(collector.sender, self._sender):
            self._compare_unsent_extras(accepts_extras=accepts_extras)
        elif not accepts_extras:
            detail = (
                "extra properties are now refused" if collector.is_input else "may now hold undeclared fields"
            )
            witness = collector.witnesses.for_refused_value(self._descend(EACH_VALUE), _SAMPLE_EXTRAS)
            self._report_extras(ChangeKind.REFUSED, detail, witness)
        elif not self._result_became_map():
            self._compare_nodes(self._descend(EACH_VALUE), old or ANYTHING, new or ANYTHING)

    def _result_became_map(self) -> bool:
        """Tells whether a result lost all of its fields. Their removals already report that."""
        collector = self._collector
        if collector.is_input:
            return False
        return is_free_form(collector.new, self._new) and not is_free_form(collector.old, self._old)

    def _compare_unsent_extras(self, *, accepts_extras: bool) -> None:
        """Records a change to `additionalProperties` where the sender sends no extras."""
        is_input = self._collector.is_input
        received = self._receiver.get("additionalProperties")
        if "additionalProperties" not in self._sender:
            if is_input and strip_notes(received or ANYTHING):
                verb = "constrained" if accepts_extras else "refused"
                self._report_extras(ChangeKind.CLOSED, f"undeclared properties are now {verb}")
            elif not accepts_extras:
                self._report_extras(ChangeKind.ANNOTATION, "additionalProperties: false removed")
        elif accepts_extras:
            if is_input:
                self._report_extras(ChangeKind.RELAXED, "undeclared properties are no longer refused")
            elif received is None:
                self._report_extras(ChangeKind.ANNOTATION, "additionalProperties: false added")
            else:
                self._report_extras(ChangeKind.RELAXED, "no longer holds undeclared fields")

    def _report_extras(self, kind: ChangeKind, detail: str, witness: Witness | None = None) -> None:
        old, new = _get_extras_assertions(self._old), _get_extras_assertions(self._new)
        self._collector.add(kind, self._position, detail, old, new, witness)


def _get_extras_assertions(branch: SchemaNode) -> SchemaNode | None:
    extras = branch.get("additionalProperties")
    return None if extras is None else strip_notes(extras)


def _profile_property(
    document: SchemaDocument, parent: SchemaNode, name: str, node: SchemaNode
) -> PropertyProfile:
    shape = document.shape(node)
    nested_names = {
        encode_json(member) for branch in shape.branches for member in branch.get("properties", ())
    }
    return PropertyProfile(
        name=name,
        description=as_text(shape.notes.get("description")),
        types=shape.type_families - {"null"},
        required=name in parent.get("required", ()),
        members=frozenset(nested_names.union(enum_values(shape.branches))),
    )
