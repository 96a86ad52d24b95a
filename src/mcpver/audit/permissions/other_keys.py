"""Finds the rules that an audit would pass over, because they know the audited server by another key."""

from collections.abc import Callable, Collection, Iterator, Sequence

from mcpver.audit.permissions.key_likeness import are_similar_keys
from mcpver.audit.permissions.server_origin import start_same_server, starts_origin
from mcpver.audit.permissions.survey import AuditTarget, RuleSurvey
from mcpver.clients.configured_server import ConfiguredServer
from mcpver.clients.files import FileProblem
from mcpver.clients.policy import PermissionRule


def report_near_misses(survey: RuleSurvey, target: AuditTarget, audited_keys: Collection[str]) -> None:
    """Add the rules under a similar key that is not configured. With no rule on the key itself, they are problems."""
    seen = set(audited_keys)
    for client, rule, key in survey.near_misses:
        if key in seen:
            continue
        seen.add(key)
        cause = f"a rule names the server {key}, and not {target.key}"
        # Another client's rules do not make up for a restriction that this one lacks.
        if _has_rule_on_server(survey, client if rule.is_restriction else None):
            survey.notes.append(f"{rule.file.describe_offset(rule.node.start)} is not audited: {cause}")
        else:
            survey.problems.append(_make_problem(rule, cause, key))


def find_rules_under_other_keys(
    survey: RuleSurvey,
    target: AuditTarget,
    servers: Sequence[ConfiguredServer],
    audited_keys: Collection[str],
    survey_key: Callable[[str], RuleSurvey],
) -> Iterator[FileProblem]:
    """Find a rule for each configured key that should have been audited too. `survey_key` audits such a key."""
    own_entries = [server for server in servers if server.key in target.keys]
    has_rule = _has_rule_on_server(survey)
    for key in sorted({server.key for server in servers} - set(audited_keys)):
        entries = [server for server in servers if server.key == key]
        is_similar = are_similar_keys(key, target.key)
        if any(_is_same_server(entry, own_entries, target) for entry in entries):
            cause = f"the key {key} starts the same server as {target.key}, and has a stale rule"
            rules = _list_stale_rules(survey_key(key))
        elif not has_rule and (is_similar or not own_entries):
            cause = f"a rule names the server {key}, and none names {target.key}"
            other = survey_key(key)
            rules = _list_rules_on_old_names(other)
            if is_similar and not own_entries:
                rules += _list_rules_on_server(other)
        else:
            continue
        if rules:
            yield _make_problem(rules[0], cause, key)


def _is_same_server(
    entry: ConfiguredServer, own_entries: list[ConfiguredServer], target: AuditTarget
) -> bool:
    if any(start_same_server(entry, own) for own in own_entries):
        return True
    return any(starts_origin(entry, origin) for origin in (target.old, target.new) if origin)


def _has_rule_on_server(survey: RuleSurvey, client_id: str | None = None) -> bool:
    return any(
        rule.names_audited_server and not rule.is_built_in
        for client, policy in survey.policies
        if client_id in (None, client.id)
        for rule in policy.rules
    )


def _list_rules_on_server(survey: RuleSurvey) -> list[PermissionRule]:
    return [rule for rule in survey.rules if rule.names_audited_server]


def _list_stale_rules(survey: RuleSurvey) -> list[PermissionRule]:
    return [stale.rule for stale in survey.stale if stale.effect != "dead"]


def _list_rules_on_old_names(survey: RuleSurvey) -> list[PermissionRule]:
    """List the stale rules that spell out an old name. A pattern would match the tools of any server."""
    return [
        stale.rule
        for stale in survey.stale
        if stale.pair and stale.rule.names_audited_server and stale.rule.names_exactly(stale.pair.old)
    ]


def _make_problem(rule: PermissionRule, cause: str, key: str) -> FileProblem:
    return FileProblem(rule.file, rule.node.start, f"{cause} (to audit that key, add --server {key})")
