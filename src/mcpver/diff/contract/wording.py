"""Judges each edited description again, beside the other changes, and reports what calls itself deprecated."""

from collections.abc import Container, Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from mcpver.diff.contract.prompts import index_as_tools
from mcpver.diff.wording.deprecation import read_banner, read_marker
from mcpver.diff.wording.texts import name_parameter
from mcpver.findings.finding import DeprecationNotice, Finding, Rename, TextEdit
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import JsonObject

if TYPE_CHECKING:
    from mcpver.diff.wording.context import DefinitionChange


def judge_wording_in_context(
    findings: list[Finding], renames: Sequence[Rename], old: Contract, new: Contract
) -> list[Finding]:
    """Give the findings with their final wording rules, and one more for each tool newly marked as deprecated."""
    if not findings:
        return findings
    old_tools, new_tools = old.callables("tool"), new.callables("tool")
    if any(finding.word_diff for finding in findings):
        judge = _WordingJudge(renames, old, new)
        findings = [judge.reconsider(finding) for finding in findings]
    announced = {finding.name for finding in findings if finding.deprecation and finding.side is None}
    kept = {name: tool for name, tool in old_tools.items() if name in new_tools and name not in announced}
    return [*findings, *_find_marked_tools(kept, new_tools)]


def _find_marked_tools(
    old_tools: dict[str, JsonObject], new_tools: dict[str, JsonObject]
) -> Iterator[Finding]:
    for name, old in old_tools.items():
        notice = read_marker(new_tools[name], new_tools)
        if notice and not read_marker(old, ()):
            finding = FindingSubject("tool", name).finding(
                "deprecation-announced", "marked as deprecated", new=notice.replacement
            )
            yield _add_notice(finding, notice)


def _add_notice(finding: Finding, notice: DeprecationNotice) -> Finding:
    if notice.replacement in (None, finding.name):
        return replace(finding, deprecation=DeprecationNotice())
    return replace(finding, deprecation=notice, detail=f"{finding.detail}; use {notice.replacement}")


class _WordingJudge:
    """Knows the definitions to which each finding belongs."""

    def __init__(self, renames: Sequence[Rename], old: Contract, new: Contract) -> None:
        # A comparison without an edited text starts faster without the word lists.
        from mcpver.diff.wording.context import NameChanges

        self._old = {kind: index_as_tools(old, kind) for kind in ("tool", "prompt")}
        self._new = {kind: index_as_tools(new, kind) for kind in ("tool", "prompt")}
        self._renames = {(rename.kind, rename.old): rename for rename in renames}
        old_names = {name.lower() for definitions in self._old.values() for name in definitions}
        new_names = {name.lower() for definitions in self._new.values() for name in definitions}
        self._names = NameChanges(lost=old_names - new_names, current=new_names)
        self._changes: dict[tuple[str, str], DefinitionChange] = {}

    def reconsider(self, finding: Finding) -> Finding:
        """Give a finding about wording its rule in context. Any other finding stays as it is."""
        from mcpver.diff.wording.classify import classify_edit

        edit = finding.text_edit
        if not (edit and finding.word_diff):
            return finding
        context = self._get_change(finding).build_context(edit, name_parameter(finding.side, finding.path))
        rule, phrase = classify_edit(edit.old, edit.new, context)
        label = "instructions" if finding.kind == "server" else "description"
        finding = replace(reclassify_finding(finding, rule), detail=f"{label} {phrase}")
        notice = self._read_new_notice(finding, edit)
        return _add_notice(finding, notice) if notice else finding

    def _read_new_notice(self, finding: Finding, edit: TextEdit) -> DeprecationNotice | None:
        if finding.kind == "server" or read_banner(edit.old, ()):
            return None
        if finding.side:
            return read_banner(edit.new, self._get_change(finding).parameters)
        names: Container[str] = self._new[finding.kind]
        notice = read_banner(edit.new, names)
        if notice and not notice.replacement:
            return read_marker(self._get_new_definition(finding), names) or notice
        return notice

    def _get_new_definition(self, finding: Finding) -> JsonObject:
        rename = self._renames.get((finding.kind, finding.name))
        return self._new.get(finding.kind, {}).get(rename.new if rename else finding.name, {})

    def _get_change(self, finding: Finding) -> "DefinitionChange":
        from mcpver.diff.wording.context import DefinitionChange

        key = (finding.kind, finding.name)
        if key not in self._changes:
            paths = self._renames[key].params if key in self._renames else {}
            renamed = {old.rpartition(".")[2]: new.rpartition(".")[2] for old, new in paths.items()}
            old = self._old.get(finding.kind, {}).get(finding.name, {})
            self._changes[key] = DefinitionChange(
                old, self._get_new_definition(finding), renamed, self._names
            )
        return self._changes[key]
