"""Replays recorded calls on a server, and counts the calls that a change would affect."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import partial
from typing import Literal

from msgspec.structs import replace

from mcpver.app.contracts import read_declared_migrations
from mcpver.app.replay_request import ReplayRequest
from mcpver.app.replay_servers import ReplayServers
from mcpver.config.manifest_file import decode_manifest
from mcpver.config.tables import ReplayConfig
from mcpver.findings.finding import Comparison, FailOn
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import DEFAULT_PROFILE, Contract
from mcpver.render.report import Report
from mcpver.replay.impact import add_impact
from mcpver.replay.report import build_replay_report, describe_unread_lines
from mcpver.replay.result import ReplayResult
from mcpver.replay.results.judging import CallJudge
from mcpver.replay.runner.planning import CallPlanner
from mcpver.replay.runner.profiles import ProfilePlanner
from mcpver.replay.runner.run import ReplayRunner, check_calls
from mcpver.replay.transcripts.calls import ServerHints, Transcripts
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import Json, as_object, as_text
from mcpver.support.phrasing import join_names
from mcpver.support.secrets.redaction import Redactor


def run_replay(request: ReplayRequest, tell: Callable[[str], None]) -> ReplayResult:
    """Checks the recorded calls, and executes those that may run. `tell` gets the progress messages."""
    options, transcripts = request.options, request.transcripts
    executes = request.source.is_live and not options.schema_only
    notes = []
    with ExitStack() as stack:
        servers = ReplayServers(request, stack)
        if executes:
            # The transcripts are read while the server starts.
            transcripts.survey()
        planner, known = _prepare_planner(request, servers.read_contracts(transcripts.list_called_names()))
        if executes:
            server = transcripts.server_for(known)
            judge = CallJudge(planner.tools, options, planner.old_tools)
            for line in _describe_intentions(transcripts, server, planner, known, options):
                tell(line)
            runner = ReplayRunner(servers.connect, planner, judge)
            runner.replay(transcripts.calls_of(server))
            if request.profiles:
                counts = ", ".join(f"{profile} ({runner.sent[profile]:,})" for profile in request.profiles)
                notes.append(f"Calls sent in each profile: {counts}.")
        else:
            server, judge = transcripts.read_with(lambda calls: check_calls(calls, planner, options), known)
        secrets = servers.list_secrets()

    def redact(value: Json) -> Json:
        return Redactor(secrets).redacted(value, "")

    result = _build_result(request, server, judge, redact if request.shows_values else None)
    return replace(result, notes=(*notes, *result.notes))


def _prepare_planner(
    request: ReplayRequest, contracts: dict[str, Contract]
) -> tuple[ProfilePlanner, ServerHints]:
    manifest = request.manifest or _read_published_manifest(contracts[DEFAULT_PROFILE])
    baseline = request.baseline
    if (
        baseline
        and request.is_baseline_a_guess
        and not _is_the_same_server(baseline, contracts[DEFAULT_PROFILE])
    ):
        baseline = None
    planners = {
        profile: CallPlanner(
            contracts[profile],
            baseline.profiles.get(profile, baseline.default_profile) if baseline else None,
            manifest,
            request.options,
            applies_migrations=bool(request.manifest),
            release=request.baseline_release if baseline else None,
        )
        for profile in contracts
    }
    known = [*contracts.values(), baseline] if baseline else list(contracts.values())
    hints = _build_server_hints(request.options.server_key, known, manifest.name if manifest else "")
    hints = replace(hints, tools={*hints.tools, *_list_other_names(manifest)}, has_baseline=bool(baseline))
    return ProfilePlanner(_order_profiles(request, planners)), hints


def _list_other_names(manifest: Manifest | None) -> Iterator[str]:
    """Yields the old names of tools, and those that a surface shows."""
    if manifest:
        yield from (entry.old for entry in manifest.migrations.rename if entry.kind == "tool")
        yield from (name for surface in manifest.surfaces.values() for name in surface.tools.values())


def _order_profiles(request: ReplayRequest, planners: dict[str, CallPlanner]) -> dict[str, CallPlanner]:
    """Puts first the profile that had most of the called tools, since two processes may not share their state.

    At a URL all profiles reach one server, so the default one stays first.
    """
    if request.source.kind == "url":
        return planners
    called = request.transcripts.list_called_names()

    def count_missing(profile: str) -> int:
        return len(called - (planners[profile].old_tools or planners[profile].tools).keys())

    return {profile: planners[profile] for profile in sorted(planners, key=count_missing)}


def _build_result(
    request: ReplayRequest, server: str, judge: CallJudge, reveal: Callable[[Json], Json] | None
) -> ReplayResult:
    transcripts, collector = request.transcripts, judge.collector
    drafts = list(judge.list_drafts())
    notes = []
    if others := transcripts.counts.total() - collector.calls.total():
        notes.append(f"{others:,} calls of other servers than {server or 'this one'} were left out.")
    for text in collector.describe_withheld(drafts):
        notes.append(f"Inconclusive (a write that was not executed may explain it): {text}")
    if collector.executed and judge.ignored.unused:
        notes.append(f"No result had the ignored path {join_names(list(judge.ignored.unused))}.")
    return ReplayResult(
        sources=(transcripts.label, request.source.label),
        findings=collector.build_findings(drafts, reveal),
        calls=collector.calls.total(),
        checked=collector.checked,
        executed=collector.executed,
        not_executed={reason: dict(counts) for reason, counts in collector.not_executed.items()},
        inconclusive={reason: dict(counts) for reason, counts in collector.inconclusive.items()},
        problems=transcripts.problems.first,
        problem_count=transcripts.problems.count,
        notes=tuple(notes),
    )


def replay_and_report(
    request: ReplayRequest,
    fail_on: FailOn | Literal["drift"],
    tell: Callable[[str], None],
    show: Callable[[Report], int],
) -> int:
    """Runs a replay, passes its report to `show`, and returns the exit code that `show` gives.

    Raises McpverError, after any findings were shown, if not every call was read or nothing was checked.
    """
    replayed = run_replay(request, tell)
    report = build_replay_report(replayed, fail_on)
    # A break that the schemas prove stands, whatever was executed.
    problem = None if report.failing else explain_incomplete_replay(replayed, request)
    code = show(report) if replayed.findings or not problem else 0
    refuse_unread_lines(request.transcripts)
    if problem:
        raise problem
    return code


def explain_incomplete_replay(replayed: ReplayResult, request: ReplayRequest) -> McpverError | None:
    """Returns the error for a replay that checked nothing, or left out calls that may be the server's."""
    if names := request.transcripts.ambiguous_names:
        return McpverError(
            f"cannot tell whether {join_names(names)} went to a tool that was removed or to another server; "
            "give the old version with --baseline, or run this where the client is configured"
        )
    judged = replayed.checked if request.options.schema_only else replayed.executed
    if judged:
        return None
    reasons = [
        f"{why}: {join_names(list(tools))}"
        for why, tools in (replayed.not_executed | replayed.inconclusive).items()
    ]
    if request.options.schema_only:
        return McpverError("no call could be checked; record others", "\n".join(reasons))
    remedy = (
        "name the tools that are safe to run with --allow-writes PATTERN"
        if request.source.is_live
        else f"{request.source.label} is only a contract, so give a server that runs"
    )
    return McpverError(
        f"nothing was executed and compared; {remedy}, or pass --schema-only", "\n".join(reasons)
    )


def count_affected_calls(
    comparison: Comparison,
    old: Contract,
    new: Contract,
    paths: Sequence[str],
    key: str | None,
    name: str = "",
    migrations: Migrations | None = None,
) -> Comparison:
    """Adds to each change of an input the number of recorded calls that it would affect.

    The default `migrations` are those that `new` declares, if it is a release.
    """
    declared = migrations or read_declared_migrations(new) or Migrations()
    transcripts = Transcripts(paths)
    known = replace(_build_server_hints(key, [old, new], name), has_baseline=True)
    _, counted = transcripts.read_with(partial(add_impact, comparison, old, new, declared), known)
    refuse_unread_lines(transcripts)
    return counted


def refuse_unread_lines(transcripts: Transcripts) -> None:
    """Raise if a line was not read, because the one call that breaks may be on it."""
    first, count = transcripts.problems.first, transcripts.problems.count
    if count:
        file, line, cause = first[0]
        raise McpverError(
            f"{file}:{line} {cause}, so not every call was checked; repair or delete that line",
            "\n".join(describe_unread_lines(first[1:], count - 1)),
        )


def _build_server_hints(key: str | None, contracts: Sequence[Contract], name: str) -> ServerHints:
    names = [name, *(as_text(as_object(contract.server_info).get("name")) for contract in contracts)]
    tools = {tool for contract in contracts for tool in contract.callables("tool")}
    return ServerHints(key, list(filter(None, names)), tools)


def _describe_intentions(
    transcripts: Transcripts, server: str, planner: ProfilePlanner, known: ServerHints, options: ReplayConfig
) -> Iterator[str]:
    """Says which tools are about to be executed. Refuses a misspelt --skip, which would let its tool run."""
    names = {*known.tools, *(name for name, _ in transcripts.names_of(server))}
    for flag, patterns in (("--skip", options.skip), ("--allow-writes", options.allow_writes)):
        for pattern in patterns:
            if any(fnmatchcase(name, pattern) for name in names):
                continue
            hint = did_you_mean(pattern, names) if "*" not in pattern else ""
            if hint and flag == "--skip":
                raise McpverError(f"{flag} {pattern} names no tool{hint}")
            yield f"warning: {flag} {pattern} names no tool{hint}"
    if server and not known.is_named(server):
        yield f"Taking the calls of {server} for this server's, because it has their tools; --server-key chooses"
    targets: set[str] = set()
    for name, forwarded in transcripts.names_of(server, only_runnable=True):
        targets.update(planner.list_targets_to_execute(name, forwarded))
    for kind, is_reader in (("read-only", True), ("allowed to write", False)):
        if chosen := sorted(name for name in targets if planner.only_reads(name) == is_reader):
            yield f"Executing, as {kind}: {', '.join(chosen)}"


def _read_published_manifest(contract: Contract) -> Manifest | None:
    with suppress(McpverError):
        return decode_manifest(contract.manifest.encode(errors="replace"), "")
    return None


def _is_the_same_server(baseline: Contract, candidate: Contract) -> bool:
    return not baseline.callables("tool").keys().isdisjoint(candidate.callables("tool"))
