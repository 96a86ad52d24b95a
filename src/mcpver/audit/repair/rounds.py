"""Repairs stale rules in memory. A repair counts only once an audit of the edited text has proved it safe."""

from collections import defaultdict
from typing import NamedTuple, TypeAlias

from msgspec import Struct

from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey, survey_rules
from mcpver.audit.repair.edits import (
    Insertion,
    UneditableError,
    add_to_ask_list,
    append_settings,
    apply_insertions,
    copy_rule,
)
from mcpver.audit.repair.remedy import RuleRemedy, find_remedy
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import ClientTool, Decision, PermissionRule
from mcpver.support.documents.node import Node

# A repaired restriction can uncover a grant that it had hidden, so one round may not be enough.
_MAX_ROUNDS = 3


class RepairRound(Struct, frozen=True):
    """One set of repairs. A file that was not edited is the same object in both lists."""

    before: list[ClientFile]
    after: list[ClientFile]
    fixed: list[StaleRule]
    # Of the files after the repairs.
    survey: RuleSurvey


class _Fix(NamedTuple):
    stale: StaleRule
    remedy: RuleRemedy


# The fixes for one rule, which may be stale for several tools. They are made together or not at all.
_RuleFixes: TypeAlias = list[_Fix]


def repair_rules(
    files: list[ClientFile], target: AuditTarget, survey: RuleSurvey, *, grants: bool
) -> list[RepairRound]:
    """Repair the stale restrictions that can be repaired safely, and with `grants` the grants too."""
    rounds: list[RepairRound] = []
    for _ in range(_MAX_ROUNDS):
        repair = _RepairSearch(files, target, survey).find_safe_round(_choose_fixes(survey, grants))
        if repair is None:
            break
        rounds.append(repair)
        files, survey = repair.after, repair.survey
    return rounds


def _choose_fixes(survey: RuleSurvey, grants: bool) -> list[_RuleFixes]:
    fixes = [_Fix(stale, find_remedy(stale)) for stale in survey.stale]
    by_rule: dict[tuple[str, int], _RuleFixes] = {}
    # Restrictions come first, because a grant may be safe only beside them.
    for fix in sorted(fixes, key=lambda fix: fix.remedy.is_grant):
        if fix.remedy.spelling and not fix.remedy.manual_reason and (grants or not fix.remedy.is_grant):
            by_rule.setdefault(fix.stale.place, []).append(fix)
    return list(by_rule.values())


class _RepairSearch:
    def __init__(self, files: list[ClientFile], target: AuditTarget, survey: RuleSurvey) -> None:
        self._files = files
        self._target = target
        self._survey = survey
        self._decisions = _judge_all_tools(survey, target)

    def find_safe_round(self, wanted: list[_RuleFixes]) -> RepairRound | None:
        """Try all the fixes at once. If that fails, add them rule by rule and keep those that work."""
        if wanted and (complete := self._try_fixes(wanted)):
            return complete
        kept: list[_RuleFixes] = []
        best = None
        for rule_fixes in wanted:
            if attempt := self._try_fixes([*kept, rule_fixes]):
                kept.append(rule_fixes)
                best = attempt
        return best

    def _try_fixes(self, by_rule: list[_RuleFixes]) -> RepairRound | None:
        try:
            insertions = _collect_insertions(by_rule)
        except UneditableError:
            return None
        edited = [_edit_file(file, insertions[file]) if file in insertions else file for file in self._files]
        survey = survey_rules(edited, self._target)
        fixes = [fix for rule_fixes in by_rule for fix in rule_fixes]
        if len(survey.problems) != len(self._survey.problems) or not self._is_safe(survey, fixes):
            return None
        remaining = {stale.identity for stale in survey.stale}
        if any(fix.stale.identity in remaining for fix in fixes):
            return None
        return RepairRound(self._files, edited, [fix.stale for fix in fixes], survey)

    def _is_safe(self, survey: RuleSurvey, fixes: list[_Fix]) -> bool:
        """Check that only successors' decisions move. One may loosen only by a grant, and only to the old tool's."""
        successors = {stale.pair.new for stale, _ in fixes if stale.pair}
        granted_from = {
            stale.pair.new: stale.pair.old for stale, remedy in fixes if stale.pair and remedy.is_grant
        }
        # A pattern under a new key is also meant for the tools that were added together with that key.
        has_new_key = self._target.key != self._target.new_key
        decisions = _judge_all_tools(survey, self._target)
        if len(decisions) != len(self._decisions):
            return False
        for before, after in zip(self._decisions, decisions, strict=True):
            for tool in self._target.changes.callable_tools:
                may_tighten = tool in successors or has_new_key
                is_tightened = may_tighten and after[tool] < before[tool]
                is_granted = tool in granted_from and after[tool] <= before[granted_from[tool]]
                if not (after[tool] == before[tool] or is_tightened or is_granted):
                    return False
        return True


def _collect_insertions(by_rule: list[_RuleFixes]) -> dict[ClientFile, list[Insertion]]:
    """Work out the edits. Two rules of one list may want the same entry, or the same new list, so those are shared."""
    insertions: defaultdict[ClientFile, list[Insertion]] = defaultdict(list)
    copied: defaultdict[Node | None, set[str]] = defaultdict(set)
    to_ask: dict[Node | None, tuple[PermissionRule, list[str]]] = {}
    for fixes in by_rule:
        rule = fixes[0].stale.rule
        if rule.is_built_in:
            insertions[rule.file].append(append_settings(rule, [remedy.spelling for _, remedy in fixes]))
            continue
        rule_list = (rule.node_to_copy or rule.node).parent
        _, ask_spellings = to_ask.setdefault(rule_list, (rule, []))
        copies = []
        for _, remedy in fixes:
            if remedy.ask_list_key:
                ask_spellings.append(remedy.spelling)
            elif remedy.spelling not in copied[rule_list]:
                copied[rule_list].add(remedy.spelling)
                copies.append(remedy.spelling)
        insertions[rule.file] += copy_rule(rule, copies) if copies else []
    for rule, spellings in to_ask.values():
        if spellings:
            insertions[rule.file] += add_to_ask_list(rule, spellings)
    return dict(insertions)


def _edit_file(file: ClientFile, insertions: list[Insertion]) -> ClientFile:
    return ClientFile(file.location, apply_insertions(file.text, insertions), file.encoding)


def _judge_all_tools(survey: RuleSurvey, target: AuditTarget) -> list[dict[ClientTool, Decision]]:
    """Give each policy's decision about every old and new tool."""
    tools = [*target.changes.old_tools, *target.changes.callable_tools]
    return [{tool: policy.judge(tool).decision for tool in tools} for _, policy in survey.policies]
