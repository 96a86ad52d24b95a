"""Turns stale rules and mentions into findings, with a message and advice."""

from msgspec.structs import replace

from mcpver.audit.permissions.mentions import Mention
from mcpver.audit.permissions.stale_rule import StaleRule
from mcpver.audit.permissions.tool_changes import ToolPair
from mcpver.audit.repair.remedy import RuleRemedy, find_remedy
from mcpver.clients.policy import Decision, PermissionRule
from mcpver.findings.finding import AuditSite, Finding
from mcpver.findings.subject import FindingSubject
from mcpver.support.phrasing import join_names, show_value

_RULE_KINDS = {
    Decision.DENY: "deny",
    Decision.ASK: "ask",
    Decision.UNRULED: "override",
    Decision.ALLOW: "allow",
}
_OUTCOMES = {
    Decision.DENY: "blocked",
    Decision.ASK: "asked about",
    Decision.UNRULED: "left to the client's mode",
    Decision.ALLOW: "allowed",
}
_HOOK_OUTCOMES = {"hook": "the hook no longer runs", "hook's tool": "the hook no longer works"}
_VERBS = {"renamed": "renamed to", "merged": "merged into", "replaced": "replaced by"}
_MAX_ENTRY_LENGTH = 200


def name_rule_kind(rule: PermissionRule) -> str:
    """Give the word that a report calls this kind of rule by."""
    return rule.noun or ("listed tool" if rule.allowlist else _RULE_KINDS[rule.decision])


def make_stale_finding(
    stale: StaleRule, *, fix_failed: bool = False, grants_were_tried: bool = False
) -> Finding:
    """Make the finding for a stale rule. `fix_failed` says that --fix has run and left it."""
    rule, pair, remedy = stale.rule, stale.pair, find_remedy(stale)
    site = AuditSite(
        file=rule.file.location.label,
        line=rule.file.line_at(rule.node.start),
        client=stale.client,
        entry=rule.entry,
        effect=stale.effect,
        successor=pair.new.name if pair and pair.new.name != stale.name else None,
        guessed=bool(pair and pair.is_guess),
        suggestion=remedy.spelling or None,
    )
    entry = show_value(rule.entry, _MAX_ENTRY_LENGTH)
    message = f"{stale.client} {name_rule_kind(rule)} {entry}: {_describe_cause(stale)}"
    column = rule.node.start - rule.file.text.rfind("\n", 0, rule.node.start)
    was_tried = fix_failed and (grants_were_tried or not remedy.is_grant)
    finding = _make_finding(site, stale.name, message, column, stale.part)
    return replace(finding, remedy=_advise(stale, remedy, was_tried))


def make_mention_finding(file: str, mention: Mention, pairs: list[ToolPair]) -> Finding:
    """Make the finding for a mention of an old name. Without a pair, the tool was removed."""
    pair = pairs[-1] if pairs else None
    change = _describe_change(pair) if pair else "the tool is gone"
    if pair and pair.is_split:
        verb = "probably split" if pair.is_guess else "split"
        change = f"the tool is {verb} into {join_names([part.new.name for part in pairs])}"
    site = AuditSite(
        file=file,
        line=mention.line,
        client="",
        entry=mention.text,
        effect="mention",
        successor=pair.new.name if pair and not pair.is_split else None,
        guessed=bool(pair and pair.is_guess),
    )
    return _make_finding(site, mention.name, change, 0)


def _make_finding(site: AuditSite, name: str, message: str, column: int, part: str = "") -> Finding:
    place = f"{site.file}:{site.line}"
    identity = [place, column, site.entry]
    if part:
        identity.append(part)
    finding = FindingSubject("tool", name).finding(site.effect, message, place=place, old=identity)
    return replace(finding, site=site)


def _describe_cause(stale: StaleRule) -> str:
    if stale.cause or stale.pair is None:
        return stale.cause
    change, old, new = _describe_change(stale.pair), stale.old_decision, stale.new_decision
    if stale.rule.is_built_in:
        change = _describe_definition_change(stale.pair)
    if old is None or new is None:
        return f"{change}, so it matches nothing"
    if old == new:
        cause = "it allows a tool that is no longer read-only"
        return cause if stale.pair.relation == "kept" else f"{change}, and {cause}"
    if stale.rule.noun in _HOOK_OUTCOMES:
        return f"{change}, and {_HOOK_OUTCOMES[stale.rule.noun]}"
    return f"{change}; it was {_OUTCOMES[old]}, and is now {_OUTCOMES[new]}"


def _describe_change(pair: ToolPair) -> str:
    if pair.relation == "aliased":
        verb = "reached through" if pair.is_split or pair.is_unlisted else "listed as"
        return f"{pair.old.name} is also {verb} {pair.new.name}"
    parts = []
    if pair.old.server != pair.new.server:
        parts.append(f"the server's key becomes {pair.new.server}")
    probably = "probably " if pair.is_guess else ""
    if pair.is_split:
        parts.append(f"the tool is {probably}split, and one part is {_VERBS[pair.relation]} {pair.new.name}")
    elif pair.relation != "kept":
        parts.append(f"the tool is {probably}{_VERBS[pair.relation]} {pair.new.name}")
    return " and ".join(parts) or "the server's command, URL or own name, or the tool's hints, changed"


def _describe_definition_change(pair: ToolPair) -> str:
    """Name the hints and the `_meta` keys that differ between the two tools."""
    changed = []
    for old, new in ((pair.old.hints, pair.new.hints), (pair.old.meta, pair.new.meta)):
        changed += [key for key in old | new if old.get(key) != new.get(key)]
    change = f"the server changed its {join_names(changed)}"
    return change if pair.relation == "kept" else f"{_describe_change(pair)}, and {change}"


def _advise(stale: StaleRule, remedy: RuleRemedy, was_tried: bool) -> str:
    if stale.rule.is_built_in and remedy.spelling and not was_tried:
        return _advise_setting(remedy)
    if stale.rule.is_built_in and stale.effect == "fails-open":
        return "if that is not what you want, add a rule that asks about the tool or blocks it"
    if stale.rule.is_built_in:
        return "check that nothing depends on calling the tool without a person"
    if stale.effect == "widened" and not remedy.ask_list_key:
        return "if that is not what you want, narrow the rule, or add a stricter one for the tool"
    if stale.advice or stale.pair is None:
        return stale.advice
    if not remedy.spelling:
        return remedy.manual_reason or "if that is not what you want, narrow the rule"
    return _advise_addition(remedy, was_tried)


def _advise_setting(remedy: RuleRemedy) -> str:
    addition = "to keep the old decision, add " + " and under it ".join(remedy.spelling.splitlines())
    if remedy.manual_reason:
        return f"{addition}, by hand ({remedy.manual_reason})"
    return f"{addition}, or run again with --fix"


def _advise_addition(remedy: RuleRemedy, was_tried: bool) -> str:
    addition = f"add {show_value(remedy.spelling, _MAX_ENTRY_LENGTH)}"
    if remedy.ask_list_key:
        addition += f" to {remedy.ask_list_key}"
    if remedy.manual_reason:
        return f"by hand, {addition} if you agree ({remedy.manual_reason})"
    if was_tried:
        return f"by hand, {addition} where it outranks the other rules (a copy beside this one would not do)"
    if not remedy.ask_list_key:
        addition += " beside it"
    flags = "--fix --grants" if remedy.is_grant else "--fix"
    return f"{addition}, or run again with {flags}"
