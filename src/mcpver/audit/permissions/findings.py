"""Puts a stale rule into words."""

from msgspec.structs import replace

from mcpver.audit.permissions.stale_rules import UNMATCHED, StaleRule
from mcpver.audit.permissions.tool_changes import ToolPair
from mcpver.audit.repair.rounds import RuleRemedy, remedy_for
from mcpver.clients.policy import Decision, PermissionRule
from mcpver.findings.finding import AuditSite, Finding
from mcpver.findings.subject import FindingSubject
from mcpver.support.phrasing import show_value

_NOUNS = {Decision.DENY: "deny", Decision.ASK: "ask", Decision.UNRULED: "override", Decision.ALLOW: "allow"}
_OUTCOMES = {
    Decision.DENY: "blocked",
    Decision.ASK: "asked about",
    Decision.UNRULED: "left to the client's mode",
    Decision.ALLOW: "allowed",
}
_VERBS = {"renamed": "renamed to", "merged": "merged into", "replaced": "replaced by"}
_LONGEST_ENTRY = 200


def noun_of(rule: PermissionRule) -> str:
    return rule.noun or ("listed tool" if rule.gate else _NOUNS[rule.decision])


def finding_of(stale: StaleRule, *, tried: bool = False, tried_grants: bool = False) -> Finding:
    """`tried` says that a repair has run, and left it."""
    rule, pair, remedy = stale.rule, stale.pair, remedy_for(stale)
    site = AuditSite(
        file=rule.file.place.label,
        line=rule.file.line_at(rule.node.start),
        client=stale.client,
        entry=rule.entry,
        effect=stale.effect,
        successor=pair.new.name if pair and pair.new.name != stale.name else None,
        guessed=bool(pair and pair.is_guess),
        suggestion=remedy.spelling or None,
    )
    message = f"{stale.client} {noun_of(rule)} {show_value(rule.entry, _LONGEST_ENTRY)}: {_cause(stale)}"
    finding = _at(site, stale.name, message, rule.node.start - rule.file.text.rfind("\n", 0, rule.node.start))
    return replace(finding, remedy=_advice(stale, remedy, tried_grants if remedy.is_grant else tried))


def mention_of(file: str, line: int, token: str, name: str, pair: ToolPair | None) -> Finding:
    successor, is_guess = (pair.new.name, pair.is_guess) if pair else (None, False)
    site = AuditSite(
        file=file, line=line, client="", entry=token, effect="mention", successor=successor, guessed=is_guess
    )
    return _at(site, name, _fate(pair) if pair else "the tool is gone", 0)


def _at(site: AuditSite, name: str, message: str, column: int) -> Finding:
    place = f"{site.file}:{site.line}"
    finding = FindingSubject("tool", name).finding(
        site.effect, message, place=place, old=[place, column, site.entry]
    )
    return replace(finding, site=site)


def _cause(stale: StaleRule) -> str:
    pair, before, after = stale.pair, stale.before, stale.after
    if pair is None:
        return stale.cause
    if before is None or after is None:
        return f"{_fate(pair)}, so it matches nothing"
    if before == after:
        return f"{_fate(pair)}, and " * (pair.fate != "kept") + "it allows a tool that is no longer read-only"
    if stale.rule.noun.startswith("hook"):
        return f"{_fate(pair)}, and the hook no longer {'works' if 'tool' in stale.rule.noun else 'runs'}"
    return f"{_fate(pair)}; it was {_OUTCOMES[before]}, and is now {_OUTCOMES[after]}"


def _fate(pair: ToolPair) -> str:
    if pair.fate == "aliased":
        return f"{pair.old.name} is also listed as {pair.new.name}"
    parts = [f"the server's key becomes {pair.new.server}"] * (pair.old.server != pair.new.server)
    if pair.fate != "kept":
        parts.append(f"the tool is {'probably ' * pair.is_guess}{_VERBS[pair.fate]} {pair.new.name}")
    return " and ".join(parts) or "the server's command, URL or own name, or the tool's hints, changed"


def _advice(stale: StaleRule, remedy: RuleRemedy, tried: bool) -> str:
    if stale.effect == "widened" and not remedy.into:
        return "if that is not what you want, narrow the rule, or add a stricter one for the tool"
    if stale.pair is None:
        return "correct or delete it" + "; if it is an old name that you keep, pass --from" * (
            stale.cause == UNMATCHED
        )
    if not remedy.spelling:
        return remedy.by_hand or "if that is not what you want, narrow the rule"
    addition = f"add {show_value(remedy.spelling, _LONGEST_ENTRY)}" + f" to {remedy.into}" * bool(remedy.into)
    if remedy.by_hand:
        return f"by hand, {addition} if you agree ({remedy.by_hand})"
    if tried:
        return f"by hand, {addition} where it outranks the other rules (a copy beside this one would not do)"
    return f"{addition}{' beside it' * (not remedy.into)}, or run again with --fix{' --grants' * remedy.is_grant}"
