"""`mcpver accept`: writes a person's decisions to the lock, together with the rule repairs that they need."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

from mcpver.app.audit import refuse_changed_files
from mcpver.app.locking.rule_check import RuleCheck, TargetUpdate, check_rules, read_rule_files
from mcpver.app.locking.scope import LockScope
from mcpver.app.locking.status import CheckedServer, StatusResult
from mcpver.findings.fingerprints import SHORTEST_PREFIX_IN_LOCK, complete_fingerprint
from mcpver.lock.acceptance import ReviewAction, ReviewDecision, apply_decisions
from mcpver.lock.kept_names import UnprovenNameError
from mcpver.lock.lock_file import Lock, LockedServer, encode_lock, read_lock
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.settled import ReviewItem, list_settled_names
from mcpver.storage.files import write_together
from mcpver.storage.locks import lock_folders_of
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names


class FingerprintDecision(NamedTuple):
    """A decision about exactly the definitions that have this fingerprint."""

    server: CheckedServer
    fingerprint: str
    action: ReviewAction


class RuleAnswer(NamedTuple):
    """What a person said about the rules that their decisions affect."""

    repairs: bool
    # They want the approvals although a restriction will miss its tool, or may.
    allows_open_restrictions: bool


AskAboutRules: TypeAlias = Callable[[RuleCheck], RuleAnswer]
# With nobody to ask, nothing may get looser than the user's rules had it.
_UNATTENDED = RuleAnswer(repairs=True, allows_open_restrictions=False)


class AcceptPlan(NamedTuple):
    """What some decisions change, worked out in memory."""

    updates: list[TargetUpdate]
    locks: dict[Path, Lock]
    rules: RuleCheck | None

    @property
    def repairs(self) -> dict[Path, bytes]:
        """The new content of each of the clients' files that needs a repair."""
        edits = self.rules.audit.edits if self.rules else []
        return {after.location.path: after.encode() for _, after in edits}


class AcceptResult(NamedTuple):
    """What was written."""

    plan: AcceptPlan
    written: list[Path]


def resolve_fingerprints(
    checked: StatusResult, prefixes: Sequence[str], action: ReviewAction
) -> list[FingerprintDecision]:
    """Find what each fingerprint, or its start, names. Raises McpverError if one names nothing."""
    servers_by_fingerprint: dict[str, list[CheckedServer]] = {}
    for server in checked.servers:
        if locked := server.status.locked:
            for fingerprint in _index_items(server, locked, server.status.changes):
                servers_by_fingerprint.setdefault(fingerprint, []).append(server)
    changes_by_finding = {
        finding: change.compute_fingerprint(status.key)
        for status in checked.statuses
        for change in status.changes
        for finding in change.fingerprint_findings(status.key)
    }
    given = []
    for prefix in prefixes:
        full = complete_fingerprint(
            prefix, [*servers_by_fingerprint, *changes_by_finding], SHORTEST_PREFIX_IN_LOCK
        )
        if full is None:
            raise _explain_unknown_fingerprint(prefix, checked)
        given.append(full)
    if action != "deny":
        _refuse_partial_approvals(set(given), changes_by_finding)
    decisions = [
        FingerprintDecision(server, fingerprint, action)
        for fingerprint in dict.fromkeys(changes_by_finding.get(one, one) for one in given)
        for server in servers_by_fingerprint[fingerprint]
    ]
    renamed = {
        change.compute_fingerprint(status.key)
        for status in checked.statuses
        for change in status.changes
        if change.all_renames
    }
    if action == "keep-names" and renamed.isdisjoint(decision.fingerprint for decision in decisions):
        raise McpverError(
            "none of these is a renamed tool, prompt or parameter, so nothing was written; omit --keep-names"
        )
    return decisions


def list_actions(server: CheckedServer, change: PendingChange) -> list[ReviewAction]:
    """List what a person can decide about a change. Old names are offered only if their calls still work."""
    status = server.status
    if not (change.all_renames and status.locked) or change.is_denied:
        return ["accept", "deny"]
    try:
        decision = ReviewDecision(change, "keep-names")
        apply_decisions(status.locked, status.offer, server.local, status.changes, [decision])
    except McpverError:
        return ["accept", "deny"]
    return ["accept", "keep-names", "deny"]


def save_decisions(
    checked: StatusResult,
    scope: LockScope,
    decisions: Sequence[FingerprintDecision],
    ask: AskAboutRules | None,
) -> AcceptResult:
    """Write the decisions and the repairs, all or nothing. `ask` is None if there is nobody to ask."""
    shown = _plan_decisions(checked, scope, decisions)
    answer = ask(shown.rules) if ask and shown.rules else _UNATTENDED
    with lock_folders_of(*shown.locks, *shown.repairs):
        # Another accept may have written meanwhile, so start again from what is there now.
        plan = _plan_decisions(checked, scope, decisions)
        if ask and not _was_shown(plan.rules, shown.rules):
            raise McpverError("a client's rules changed meanwhile, so nothing was written; run it again")
        if plan.rules and not answer.allows_open_restrictions:
            refuse_open_restrictions(plan.rules, is_repaired=answer.repairs)
        repairs = plan.repairs if answer.repairs else {}
        if plan.rules and repairs:
            refuse_changed_files(plan.rules.audit)
        changed = {target.lock_path for target, update in plan.updates if update.after != update.before}
        # The repairs go first, so that no guard serves a new name before its restrictions are in place.
        contents = repairs | {path: encode_lock(plan.locks[path]) for path in sorted(changed)}
        write_together(contents)
    return AcceptResult(plan, list(contents))


def _plan_decisions(
    checked: StatusResult, scope: LockScope, decisions: Sequence[FingerprintDecision]
) -> AcceptPlan:
    locks: dict[Path, Lock] = {}
    updates = []
    for server in checked.servers:
        own = [decision for decision in decisions if decision.server is server]
        if own:
            path, key = server.target.lock_path, server.target.key
            lock = locks.get(path) or read_lock(path)
            updates.append(_update_server(server, lock, own))
            locks[path] = lock.with_server(key, updates[-1].update.after)
    about_tools = [one for one in updates if any(kind == "tool" for kind, _ in one.update.outcomes)]
    if not about_tools:
        return AcceptPlan(updates, locks, None)
    rule_files = read_rule_files(scope, checked.found.workspace, about_tools)
    return AcceptPlan(updates, locks, check_rules(rule_files, about_tools))


def _update_server(server: CheckedServer, lock: Lock, decisions: list[FingerprintDecision]) -> TargetUpdate:
    status = server.status
    locked = lock.servers.get(status.key)
    if locked is None:
        raise McpverError(f"{status.key} is no longer in {status.lock_path}, so nothing was written")
    pending = status.changes if locked == status.locked else review_offer(locked, status.offer, server.local)
    items = _index_items(server, locked, pending)
    for decision in decisions:
        if decision.fingerprint not in items:
            raise McpverError(
                f"the lock changed meanwhile, and {decision.fingerprint} no longer waits, so nothing was "
                "written; run mcpver status"
            )
    chosen = [ReviewDecision(items[decision.fingerprint], decision.action) for decision in decisions]
    try:
        update = apply_decisions(locked, status.offer, server.local, pending, chosen)
    except UnprovenNameError as error:
        raise McpverError(f"{error.message}. Nothing was written; accept it without --keep-names") from None
    return TargetUpdate(server.target, update)


def _index_items(
    server: CheckedServer, locked: LockedServer, pending: Sequence[PendingChange]
) -> dict[str, ReviewItem]:
    items: list[ReviewItem] = [*list_settled_names(locked, server.status.offer), *pending]
    return {item.compute_fingerprint(server.status.key): item for item in items}


def _refuse_partial_approvals(given: set[str], changes_by_finding: dict[str, str]) -> None:
    """Keep the approval of a harmless finding from taking along the other findings of its definition."""
    named_by_findings = {changes_by_finding[one] for one in given if one in changes_by_finding} - given
    for finding, change in changes_by_finding.items():
        if change in named_by_findings and finding not in given:
            raise McpverError(
                "a definition is approved as a whole, and this names only some of its findings, so nothing was "
                f"written; to approve them all, give the fingerprint {change}"
            )


def _explain_unknown_fingerprint(prefix: str, checked: StatusResult) -> McpverError:
    start = f"no change has the fingerprint {prefix}, so nothing was written"
    for status in checked.statuses:
        if status.problem:
            return McpverError(
                f"{start}. {status.key} was not checked: {status.problem.message}", status.problem.log
            )
    return McpverError(f"{start}: the server or the lock may have changed since; run mcpver status")


def _was_shown(current: RuleCheck | None, shown: RuleCheck | None) -> bool:
    """Tell whether the answers that a person gave still cover what is about to be done."""
    if current is None or shown is None:
        return current is None
    return (
        current.result.patch in ((), shown.result.patch)
        and all(finding in shown.open_restrictions for finding in current.open_restrictions)
        and set(current.unread_files) <= set(shown.unread_files)
    )


def refuse_open_restrictions(rules: RuleCheck, *, is_repaired: bool) -> None:
    """Raise McpverError if a restriction would miss its tool, or may do so in a file that was not read."""
    left_open = rules.list_open_restrictions(is_repaired=is_repaired)
    if left_open:
        raise McpverError(
            "a restriction would no longer cover its tool, so nothing was written; change it as below and run "
            "this again, or decide on a terminal",
            "\n".join(f"{finding.message}\n  to resolve: {finding.remedy}" for finding in left_open),
        )
    if rules.unread_files:
        raise McpverError(
            f"could not audit {join_names(list(rules.unread_files), 3)}. A restriction there may miss the new "
            "name, so nothing was written; correct that and run this again, or decide on a terminal"
        )
