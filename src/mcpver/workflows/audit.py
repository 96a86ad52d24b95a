"""mcpver audit"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.audit.change import change_of, renames_between
from mcpver.audit.discovery import Discovery
from mcpver.audit.durability import breadth_of
from mcpver.audit.files import File
from mcpver.audit.findings import finding_of, mention_of
from mcpver.audit.keys import Choose, check_key, keys_of
from mcpver.audit.mentions import mentions_in
from mcpver.audit.patch import patch_of
from mcpver.audit.policy import Rule
from mcpver.audit.repair import Round, identity, repaired
from mcpver.audit.survey import Survey, Target, all_servers, survey
from mcpver.model.audit import Audit
from mcpver.model.errors import McpverError
from mcpver.model.finding import EFFECTS, Finding
from mcpver.sources.settings import Settings
from mcpver.sources.spec import Source, refuse_shared_headers
from mcpver.store.files import read_bounded, write_atomically
from mcpver.workflows.audited_server import configured_entry, declared_for, origin_of, read_side


class Request(Struct, frozen=True, kw_only=True):
    paths: Sequence[Path]
    key: str | None
    new_key: str | None
    old: Source | None
    new: Source | None
    manifest: Path | None
    settings: Settings
    # The server of a client's list may be started.
    connects: bool
    fixes: bool
    grants: bool
    is_dry_run: bool


class _Outcome(Struct, frozen=True):
    """Under one key. `result` is of the files as they are left."""

    target: Target
    result: Survey
    rounds: list[Round]


def audit(request: Request, choose: Choose, warn: Callable[[Sequence[str]], None]) -> Audit:
    discovery = Discovery(request.paths)
    key, sides = _sides(request, discovery, choose)
    contracts = [read_side(*side) for side in sides]
    warn([warning for contract in contracts for warning in contract.warnings])
    origins = [origin_of(source, contract) for (source, _), contract in zip(sides, contracts, strict=True)]
    old, new = contracts[0] if len(sides) > 1 else None, contracts[-1]
    declared, notes = declared_for(request.manifest, request.settings, new)
    renames = renames_between(old, new, declared)
    removed = (old or new).callables("tool").keys() - new.callables("tool").keys() - {r.old for r in renames}
    gone = removed | {rename.old for rename in renames}

    sources = {Path(source.target).resolve() for source, _ in sides if source.kind == "file"}
    found = [*discovery.configs, *discovery.others(gone, key or "mcp")]
    files = originals = [file for file in found if file.place.path.resolve() not in sources]
    outcomes = []
    for own in [key] if key else keys_of(all_servers(files), files, origins, gone, choose):
        keys = (own, request.new_key or own)
        target = Target(
            *keys, change_of(old, new, renames, declared, keys), origins[0] if old else None, origins[-1]
        )
        result = survey(files, target)
        check_key(files, target, result)
        rounds = repaired(files, target, result, grants=request.grants) if request.fixes else []
        if rounds and not request.is_dry_run:
            files, result = rounds[-1].after, rounds[-1].result
        outcomes.append(_Outcome(target, result, rounds))
    _save(originals, files)

    stale = sorted(_remaining(outcomes, request), key=lambda finding: EFFECTS.index(finding.rule))
    breadth = [rule for outcome in outcomes for rule in breadth_of(outcome.result, outcome.target)]
    change, results = outcomes[0].target.change, [outcome.result for outcome in outcomes]
    rounds = [done for outcome in outcomes for done in outcome.rounds]
    return Audit(
        sources=tuple(source.label for source, _ in sides),
        keys=tuple(outcome.target.key for outcome in outcomes),
        findings=(*stale, *_mentions(files, gone, outcomes)),
        fixed=tuple(finding_of(stale) for done in rounds for stale in done.fixed),
        patch=tuple(line for done in rounds for line in patch_of(done)),
        is_dry_run=request.is_dry_run,
        renames=tuple(renames),
        removed=tuple(sorted(removed)),
        added=tuple(tool.name for tool in change.added),
        breadth=tuple(breadth),
        tools=len(change.new_tools),
        writable=sum(not tool.is_read_only for tool in change.new_tools),
        files=tuple(sorted({*(rule.file for rule in breadth), *(f.site.file for f in stale if f.site)})),
        problems=tuple(
            dict.fromkeys([*discovery.problems, *(p for result in results for p in result.problems)])
        ),
        notes=tuple(dict.fromkeys([*notes, *(note for result in results for note in result.notes)])),
    )


def _sides(
    request: Request, discovery: Discovery, choose: Choose
) -> tuple[str | None, list[tuple[Source, Settings]]]:
    """The key, where it is known by now, and the one or two versions to read."""
    given = [source for source in (request.old, request.new) if source]
    refuse_shared_headers(given, request.settings.headers)
    sides = [(source, request.settings) for source in given]
    if request.connects and len(given) < 2:
        servers, origins = all_servers(discovery.configs), [origin_of(source, None) for source in given]
        key = request.key or keys_of(servers, [], origins, (), choose)[0]
        sides.insert(int(request.old is not None), configured_entry(servers, key, request.settings))
        return key, sides
    if not request.new:
        raise McpverError(
            "--to is missing; give the server's new version, or with --connect audit the configured one"
        )
    return request.key, sides


def _remaining(outcomes: list[_Outcome], request: Request) -> Iterator[Finding]:
    for outcome in outcomes:
        repairable = {identity(stale) for done in outcome.rounds for stale in done.fixed}
        for stale in outcome.result.stale:
            was_left = request.fixes and identity(stale) not in repairable
            yield finding_of(stale, tried=was_left, tried_grants=was_left and request.grants)


def _mentions(files: list[File], gone: set[str], outcomes: list[_Outcome]) -> Iterator[Finding]:
    pairs = {
        pair.old.name: pair
        for pair in outcomes[0].target.change.pairs
        if pair.fate not in ("kept", "aliased")
    }
    keys = [outcome.target.key for outcome in outcomes]
    rules: dict[str, list[Rule]] = {}
    for rule in (rule for outcome in outcomes for rule in outcome.result.rules):
        rules.setdefault(rule.file.place.label, []).append(rule)
    for file in files:
        for line, token, name in mentions_in(file, gone, keys, rules.get(file.place.label, ())):
            yield mention_of(file.place.label, line, token, name, pairs.get(name))


def _save(originals: list[File], files: list[File]) -> None:
    changed = [(before, after) for before, after in zip(originals, files, strict=True) if before is not after]
    for before, _ in changed:
        if read_bounded(before.place.path) != before.data:
            raise McpverError(
                f"{before.place.label} changed during the audit, or is not UTF-8, so nothing was written"
            )
    for _, after in changed:
        write_atomically(after.place.path, after.data)
