"""Checks that the calls by a kept name still work, through its migrations."""

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.diff.conversions.schema_field import find_parameter
from mcpver.diff.conversions.unit_doubts import doubt_unit_of_any_type
from mcpver.findings.finding import UNDECIDED, Finding
from mcpver.lock.kept_names import declare_migrations
from mcpver.lock.lock_file import KeptName
from mcpver.lock.offer import LOCKED_SECTIONS
from mcpver.migrations.declarations import CallableKind
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject


def list_obstacles(kind: CallableKind, kept: KeptName, successors: dict[str, JsonObject]) -> list[str]:
    """Says why the definition of a kept name would not be true of its successors. Empty if it would."""
    section, empty = LOCKED_SECTIONS[kind], Contract(tools=())
    old = empty.with_lists({section: (kept.definition,)})
    new = empty.with_lists({section: tuple(successors.values())})
    findings = compare_contracts(old, new, migrations=declare_migrations(kept)).findings
    causes = [finding.message for finding in findings if _breaks_old_calls(finding)]
    for entry in kept.migrations.rename if kind == "tool" else ():
        for old_path, new_path in entry.params.items():
            fields = (
                find_parameter(kept.definition, old_path),
                find_parameter(successors[entry.new], new_path),
            )
            if rescaling := doubt_unit_of_any_type(*fields):
                causes.append(f"{old_path}: {rescaling.doubt}")
    return causes


def _breaks_old_calls(finding: Finding) -> bool:
    return not finding.signed_off and (finding.bump == "major" or finding.rule == UNDECIDED)
