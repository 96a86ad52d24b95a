"""The `mcpver accept` command."""

from argparse import Namespace
from collections import deque

from mcpver.app.locking.accept import (
    AcceptResult,
    FingerprintDecision,
    RuleAnswer,
    list_actions,
    resolve_fingerprints,
    save_decisions,
)
from mcpver.app.locking.rule_check import RuleCheck
from mcpver.app.locking.status import StatusResult, check_servers
from mcpver.cli.options.lock import add_lock_options, ask_to_connect, read_lock_scope
from mcpver.cli.output import EXIT_COULD_NOT_CHECK, emit, say, warn, warn_with_log
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import choose_text_layout
from mcpver.cli.review_dialogue import ONE_BY_ONE, choose_action, confirm, has_terminal, show_section
from mcpver.lock.acceptance import ReviewAction
from mcpver.lock.report.acceptance import build_rules_report, describe_update
from mcpver.lock.report.status import ChangeGroup, describe_lock_path, group_changes
from mcpver.lock.report.summary import summarize_server
from mcpver.render.text import render_text
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import plural


def configure(parser: Parser) -> None:
    """Add the options of the command."""
    add = parser.add_argument
    add(
        "fingerprints",
        nargs="*",
        metavar="FINGERPRINT",
        help="from mcpver status; with none, go through the changes on a terminal",
    )
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--deny", action="store_true", help="keep these out for good, also if they change or are renamed")
    choose("--keep-names", action="store_true", help="accept a rename, and have the guard serve the old name")
    add_lock_options(parser, "mcpver accept 3f9a1c0e5b7d2486 --deny", has_positional_paths=False)


def run(arguments: Namespace) -> int:
    """Write the decisions, say what they did, and give the exit code."""
    is_attended = has_terminal()
    action = _read_action(arguments)
    if not arguments.fingerprints and (action != "accept" or not is_attended):
        cause = f"--{action} needs" if action != "accept" else "without a terminal, accept needs"
        raise McpverError(f"{cause} a fingerprint, so nothing was decided; mcpver status lists them")
    scope = read_lock_scope(arguments)
    checked = check_servers(scope, ask_to_connect, warn)
    if arguments.fingerprints:
        decisions = resolve_fingerprints(checked, arguments.fingerprints, action)
    else:
        decisions = _ask_for_decisions(checked)
    if decisions:
        result = save_decisions(checked, scope, decisions, _ask_about_rules if is_attended else None)
        if result.plan.rules and not is_attended:
            _show_rules(result.plan.rules)
        _show_result(checked, result)
    else:
        say("Nothing was decided.")
    return 0 if arguments.fingerprints or checked.is_complete else EXIT_COULD_NOT_CHECK


def _read_action(arguments: Namespace) -> ReviewAction:
    if arguments.deny:
        return "deny"
    return "keep-names" if arguments.keep_names else "accept"


def _ask_for_decisions(checked: StatusResult) -> list[FingerprintDecision]:
    say(*map(summarize_server, checked.statuses))
    warn(f"cannot read {problem}" for problem in checked.found.problems)
    for status in checked.statuses:
        if problem := status.problem:
            warn_with_log(McpverError(f"could not check {status.key}: {problem.message}", problem.log))
    return _go_through_changes(checked)


def _go_through_changes(checked: StatusResult) -> list[FingerprintDecision]:
    groups = deque(group_changes(checked.statuses))
    total, done = sum(len(group.changes) for group in groups), 0
    decisions = []
    while groups:
        group = groups.popleft()
        server = next(one for one in checked.servers if one.status is group.server)
        size = len(group.changes)
        actions: list[ReviewAction] = list_actions(server, group.changes[0]) if size == 1 else ["accept"]
        show_section(group.build_section(None))
        answer = choose_action(actions, done=done, size=size, total=total)
        if answer == "quit":
            break
        if answer == ONE_BY_ONE:
            groups.extendleft(ChangeGroup(group.server, [change]) for change in reversed(group.changes))
            continue
        done += size
        for change in group.changes:
            fingerprint = change.compute_fingerprint(server.status.key)
            decisions += [FingerprintDecision(server, fingerprint, one) for one in actions if one == answer]
    return decisions


def _ask_about_rules(rules: RuleCheck) -> RuleAnswer:
    say("")
    _show_rules(rules)
    repairs = bool(rules.audit.edits) and confirm("Write this patch:")
    is_at_risk = bool(rules.list_open_restrictions(is_repaired=repairs) or rules.unread_files)
    question = "A restriction may no longer cover its tool. Approve all the same:"
    return RuleAnswer(repairs, allows_open_restrictions=is_at_risk and confirm(question))


def _show_rules(rules: RuleCheck) -> None:
    emit(render_text(build_rules_report(rules.result), choose_text_layout(verbose=False)) + "\n")


def _show_result(checked: StatusResult, result: AcceptResult) -> None:
    waiting = 0
    for server in checked.servers:
        update = next((update for target, update in result.plan.updates if target is server.target), None)
        if update:
            say(*describe_update(server.status, update))
        waiting += len(update.waiting if update else server.status.changes)
    say(*(f"Wrote {describe_lock_path(path)}" for path in result.written))
    if waiting:
        say(f"Still to review: {plural(waiting, 'change')}.")
