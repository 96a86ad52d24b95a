"""replay, and what recorded calls say about a comparison."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from fnmatch import fnmatchcase
from functools import partial
from itertools import starmap

from msgspec.structs import replace

from mcpver.app.replay_request import ReplayRequest
from mcpver.config.manifest_file import decode_manifest
from mcpver.config.tables import ReplayConfig
from mcpver.findings.finding import Comparison
from mcpver.migrations.manifest import Manifest
from mcpver.protocol.contract import Contract
from mcpver.protocol.recorded_call import ReplayResult
from mcpver.replay.impact import add_impact
from mcpver.replay.report import describe_unread_lines
from mcpver.replay.results.judging import CallJudge
from mcpver.replay.runner.planning import CallPlanner
from mcpver.replay.runner.run import ReplayRunner, check_calls
from mcpver.replay.transcripts.calls import ServerHints, Transcripts
from mcpver.sources.live import start_server
from mcpver.sources.opening import read_source
from mcpver.sources.settings import DEFAULT_TIMEOUT
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import Json, as_object, as_text
from mcpver.support.phrasing import join_names
from mcpver.support.secrets.redaction import Redactor

# A short limit for one call must not stop the server from starting.
_LEAST_SECONDS_TO_START = 15


def run_replay(request: ReplayRequest, tell: Callable[[str], None]) -> ReplayResult:
    source, options, transcripts = request.source, request.options, request.transcripts
    settings = replace(request.settings, reads_manifest=not request.manifest)
    call_timeout = settings.timeout or DEFAULT_TIMEOUT
    if settings.timeout and source.kind in ("cmd", "url"):
        settings = replace(settings, timeout=max(settings.timeout, _LEAST_SECONDS_TO_START))
    elif source.kind in ("npm", "pypi"):
        settings = replace(settings, timeout=None)
    with ExitStack() as stack:
        live = stack.enter_context(start_server(source, settings)) if source.is_live else None
        if live and not options.schema_only:
            # While the server starts.
            transcripts.survey()
        if live:
            called = {name for _, name in transcripts.counts}
            contract = live.read(is_all=options.schema_only, tool_names=called)
        else:
            contract = read_source(source, settings)
        manifest = request.manifest or _published(contract)
        baseline = request.baseline
        if baseline and request.is_baseline_a_guess and not _is_the_same_server(baseline, contract):
            baseline = None
        planner = CallPlanner(contract, baseline, manifest, options, maps=bool(request.manifest))
        known = _known(
            options.server_key, [contract, baseline or contract], manifest.name if manifest else ""
        )
        if live and not options.schema_only:
            server, judge = (
                transcripts.server_for(known),
                CallJudge(planner.tools, options, planner.former_tools),
            )
            for line in _intentions(transcripts, server, planner, known, options):
                tell(line)
            ReplayRunner(live.caller(contract, call_timeout), planner, judge).replay(
                transcripts.calls_of(server)
            )
        else:
            server, judge = transcripts.read_with(lambda calls: check_calls(calls, planner, options), known)
        ledger = judge.ledger
        secrets = live.secrets().values if live else []

    def reveal(value: Json) -> Json:
        return Redactor(secrets).redacted(value, "")

    others = transcripts.counts.total() - ledger.calls.total()
    notes = [f"{others:,} calls of other servers than {server or 'this one'} were left out."] * bool(others)
    causes = list(judge.causes())
    notes += [
        f"Inconclusive (a write that was not executed may explain it): {text}"
        for text in ledger.withheld(causes)
    ]
    if ledger.executed and judge.ignored.unused:
        notes.append(f"No result had the ignored path {join_names(list(judge.ignored.unused))}.")
    return ReplayResult(
        sources=(transcripts.label, source.label),
        findings=ledger.findings(causes, reveal if request.shows_values else None),
        calls=ledger.calls.total(),
        checked=ledger.checked,
        executed=ledger.executed,
        not_executed={why: dict(n) for why, n in ledger.not_executed.items()},
        inconclusive={why: dict(counts) for why, counts in ledger.inconclusive.items()},
        problems=transcripts.problems.first,
        problem_count=transcripts.problems.count,
        notes=tuple(notes),
    )


def explain_empty_replay(replayed: ReplayResult, request: ReplayRequest) -> McpverError | None:
    """A replay that executed nothing has proved nothing, and must not pass as if it had."""
    if replayed.checked if request.options.schema_only else replayed.executed:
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
) -> Comparison:
    """With the recorded calls that each change to an input would reject."""
    transcripts = Transcripts(paths)
    _, told = transcripts.read_with(partial(add_impact, comparison, old, new), _known(key, [old, new], name))
    refuse_unread_lines(transcripts)
    return told


def refuse_unread_lines(transcripts: Transcripts) -> None:
    """Raise if a line was not read, because the one call that breaks may be on it."""
    first, count = transcripts.problems.first, transcripts.problems.count
    if count:
        file, line, cause = first[0]
        raise McpverError(
            f"{file}:{line} {cause}, so not every call was checked; repair or delete that line",
            "\n".join(describe_unread_lines(first[1:], count - 1)),
        )


def _known(key: str | None, contracts: Sequence[Contract], name: str) -> ServerHints:
    names = [name, *(as_text(as_object(contract.server_info).get("name")) for contract in contracts)]
    tools = {tool for contract in contracts for tool in contract.callables("tool")}
    return ServerHints(key, list(filter(None, names)), tools)


def _intentions(
    transcripts: Transcripts, server: str, planner: CallPlanner, known: ServerHints, options: ReplayConfig
) -> Iterator[str]:
    """What is about to happen. A misspelt --skip would let its tool run, so that is refused."""
    names = {*known.tools, *(name for name, _ in transcripts.names_of(server))}
    for flag, patterns in (("--skip", options.skip), ("--allow-writes", options.allow_writes)):
        for pattern in (p for p in patterns if not any(fnmatchcase(name, p) for name in names)):
            hint = did_you_mean(pattern, names) if "*" not in pattern else ""
            if hint and flag == "--skip":
                raise McpverError(f"{flag} {pattern} names no tool{hint}")
            yield f"warning: {flag} {pattern} names no tool{hint}"
    if server and not known.is_named(server):
        yield f"Taking the calls of {server} for this server's, because it has their tools; --server-key chooses"
    targets = set(filter(None, starmap(planner.target_to_execute, transcripts.names_of(server))))
    for kind, is_reader in (("read-only", True), ("allowed to write", False)):
        if chosen := sorted(name for name in targets if planner.only_reads(name) == is_reader):
            yield f"Executing, as {kind}: {', '.join(chosen)}"


def _published(contract: Contract) -> Manifest | None:
    with suppress(McpverError):
        return decode_manifest(contract.manifest.encode(errors="replace"), "")
    return None


def _is_the_same_server(baseline: Contract, candidate: Contract) -> bool:
    return not baseline.callables("tool").keys().isdisjoint(candidate.callables("tool"))
