"""Decides which stale rules may be repaired, and proves each repair on the edited text before it counts."""

import re
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from mcpver.audit.permissions.stale_rules import StaleRule
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey, survey_rules
from mcpver.audit.repair.edits import Insertion, UneditableError, applied, asking, insertions
from mcpver.clients.files import ClientFile
from mcpver.clients.policy import ClientTool, Decision, PermissionRule

# A server chooses its names, and one with a wildcard, a quote or a comma would write a rule of its own.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}")
# A repaired restriction can uncover a grant that it had hidden.
_MAX_ROUNDS = 3


class RuleRemedy(Struct, frozen=True):
    # The entry that would keep the rule's meaning.
    spelling: str = ""
    is_grant: bool = False
    # It goes into this list, beside the rule's own.
    into: str = ""
    # Why a person must do it.
    by_hand: str = ""


class RepairRound(Struct, frozen=True):
    before: list[ClientFile]
    after: list[ClientFile]
    fixed: list[StaleRule]
    result: RuleSurvey


def remedy_for(stale: StaleRule) -> RuleRemedy:
    rule, pair = stale.rule, stale.pair
    # A new name that came under an allow pattern is asked about, as the old one was.
    into = rule.asking_list * bool(pair and pair.fate == "renamed" and not rule.matches(pair.old))
    if pair is None or not (into or (rule.matches(pair.old) and not rule.matches(pair.new))):
        return RuleRemedy()
    is_grant = not into and (not rule.is_restriction or stale.effect == "fails-closed")
    reasons = (
        rule.by_hand,
        "it is code" * rule.file.is_code,
        "it is managed policy" * (rule.file.place.level == "managed"),
        "it would cover every operation of the merged tool" * (pair.fate == "merged"),
        pair.no_grant * is_grant,
        "the new name is not safe to write into a rule" * (not _PLAIN_NAME.fullmatch(pair.new.name)),
        "it does not spell a name" * (rule.spell is None),
    )
    return RuleRemedy(_spelling(rule, pair.old, pair.new), is_grant, into, next(filter(None, reasons), ""))


def repair_rules(
    files: list[ClientFile], target: AuditTarget, first: RuleSurvey, *, grants: bool
) -> list[RepairRound]:
    rounds: list[RepairRound] = []
    while len(rounds) < _MAX_ROUNDS and (done := _Repair(files, target, first, grants).best()):
        rounds.append(done)
        files, first = done.after, done.result
    return rounds


def _spelling(rule: PermissionRule, old: ClientTool, new: ClientTool) -> str:
    if rule.spell is None:
        return ""
    if old.name == new.name or rule.matches(replace(new, server=old.server)):
        # Only the server's key is in the way, and a pattern stays a pattern.
        fronts = [
            rule.spell(replace(tool, name="0tool0")).partition("0tool0")[0].rstrip("_:/(")
            for tool in (old, new)
        ]
        if fronts[0] != fronts[1] and rule.node.text.startswith(fronts[0]):
            return fronts[1] + rule.node.text.removeprefix(fronts[0])
    return rule.spell(new)


class _Repair:
    def __init__(
        self, files: list[ClientFile], target: AuditTarget, current: RuleSurvey, grants: bool
    ) -> None:
        self._files, self._target, self._current = files, target, current
        self._decisions = _decisions(current, target)
        self._wanted: dict[tuple[str, int], list[tuple[StaleRule, RuleRemedy]]] = {}
        # Restrictions first: a grant may be safe only beside them.
        for stale, remedy in sorted(
            ((s, remedy_for(s)) for s in current.stale), key=lambda two: two[1].is_grant
        ):
            if remedy.spelling and not remedy.by_hand and (grants or not remedy.is_grant):
                self._wanted.setdefault(stale.key[:2], []).append((stale, remedy))

    def best(self) -> RepairRound | None:
        """All at once, or failing that, as many rules as are sound together."""
        groups = list(self._wanted.values())
        if groups and (whole := self._tried(groups)):
            return whole
        kept: list[list[tuple[StaleRule, RuleRemedy]]] = []
        best = None
        for group in groups:
            if attempt := self._tried([*kept, group]):
                kept, best = [*kept, group], attempt
        return best

    def _tried(self, groups: list[list[tuple[StaleRule, RuleRemedy]]]) -> RepairRound | None:
        # The rules of one list share its additions: two may lead to the same entry, or to the same new list.
        additions: dict[ClientFile, list[Insertion]] = {}
        added: set[tuple[int, str]] = set()
        asked: dict[int, tuple[PermissionRule, list[str]]] = {}
        try:
            for group in groups:
                rule, siblings = group[0][0].rule, id((group[0][0].rule.unit or group[0][0].rule.node).parent)
                asked.setdefault(siblings, (rule, []))[1].extend(r.spelling for _, r in group if r.into)
                copies = dict.fromkeys(r.spelling for _, r in group if not r.into)
                spellings = [spelling for spelling in copies if (siblings, spelling) not in added]
                added |= {(siblings, spelling) for spelling in spellings}
                additions.setdefault(rule.file, []).extend(insertions(rule, spellings) if spellings else ())
            for rule, spellings in asked.values():
                additions[rule.file] += asking(rule, spellings) if spellings else []
        except UneditableError:
            return None
        after = [
            ClientFile(f.place, applied(f.text, additions[f]), f.encoding) if f in additions else f
            for f in self._files
        ]
        result, chosen = survey_rules(after, self._target), [item for group in groups for item in group]
        is_sound = len(result.problems) == len(self._current.problems) and self._is_safe(result, chosen)
        remaining = {identity(stale) for stale in result.stale}
        is_effective = all(identity(stale) not in remaining for stale, _ in chosen)
        return (
            RepairRound(self._files, after, [stale for stale, _ in chosen], result)
            if is_sound and is_effective
            else None
        )

    def _is_safe(self, result: RuleSurvey, chosen: Sequence[tuple[StaleRule, RuleRemedy]]) -> bool:
        """Only a successor's decision may move. It may loosen only by a grant, and no further than it was."""
        pairs = [(stale.pair, remedy) for stale, remedy in chosen if stale.pair]
        successors = {pair.new for pair, _ in pairs}
        granted = {pair.new: pair.old for pair, remedy in pairs if remedy.is_grant}
        decisions = _decisions(result, self._target)
        # A pattern under a new key is meant for the tools that came with that key too.
        is_rekeyed = self._target.key != self._target.new_key
        return len(decisions) == len(self._decisions) and all(
            now[tool] == then[tool]
            or (now[tool] < then[tool] and (tool in successors or is_rekeyed))
            or (tool in granted and now[tool] <= then[granted[tool]])
            for then, now in zip(self._decisions, decisions, strict=True)
            for tool in self._target.change.new_tools
        )


def _decisions(result: RuleSurvey, target: AuditTarget) -> list[dict[ClientTool, Decision]]:
    tools = [*target.change.old_tools, *target.change.new_tools]
    return [{tool: policy.judge(tool).decision for tool in tools} for _, policy in result.policies]


def identity(stale: StaleRule) -> tuple[object, ...]:
    """The same before and after an edit has moved it."""
    keys = tuple(node.key.text for node in stale.rule.node.ancestors() if node.key is not None)
    return stale.rule.file.place, keys, stale.rule.entry, stale.rule.decision, stale.name, stale.effect
