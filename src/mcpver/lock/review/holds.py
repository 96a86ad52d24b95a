"""Decides whether an approved definition is still true of a changed one."""

from collections.abc import Sequence

from mcpver.diff.wording.doubt import may_mislead
from mcpver.findings.finding import Finding
from mcpver.lock.offer import LockedKind
from mcpver.migrations.history import schema_of
from mcpver.migrations.schema_lookup import is_required
from mcpver.support.field_path import EACH_ITEM, FieldPath
from mcpver.support.json_value import JsonObject, pointer_keys

# Under these rules the approved definition can still be served. Any other rule holds, also one that is added later.
_STILL_TRUE = frozenset(
    {
        # The server takes or gives more, or promises more. The guard refuses what was not approved.
        "parameter-added", "input-widened", "type-lost", "capability-added",
        "output-field-added", "output-schema-added", "output-narrowed",
        # The server is stricter, and its own error reaches the model.
        "input-narrowed", "extras-closed", "null-dropped",
        # The guard supplies the approved default.
        "default-changed", "default-edited", "required-with-default",
        # The client keeps the approved hints, which are the more careful ones.
        "hint-strengthened", "hint-refined", "approval-dropped", "tool-exposed",
        # Only a client that got the new definition would be troubled.
        "client-refuses", "client-refuses-list", "client-pattern-risk", "dialect-changed",
        "metadata-changed", "text-corrected", "server-renamed",
    }
)  # fmt: skip
_LOST_PARAMETER = ("parameter-removed", "parameter-renamed")


def find_causes_to_hold(
    kind: LockedKind, findings: Sequence[Finding], approved: JsonObject
) -> tuple[Finding, ...]:
    """Selects the findings because of which the approved definition can no longer be served."""
    return tuple(finding for finding in findings if _must_hold(kind, finding, approved))


def _must_hold(kind: LockedKind, finding: Finding, approved: JsonObject) -> bool:
    if finding.rule in _STILL_TRUE:
        return False
    if finding.word_diff:
        return may_mislead(finding)
    if finding.rule in _LOST_PARAMETER:
        # Only the calls that use it are refused, unless every call does.
        path: FieldPath = tuple(EACH_ITEM if key == "*" else key for key in pointer_keys(finding.path))
        return is_required(schema_of(kind, approved) or {}, path)
    return not (finding.rule == "format-changed" and finding.side == "input")
