"""mcpver audit"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from mcpver.audit.change import change_of, renames_between
from mcpver.audit.discovery import Discovery
from mcpver.audit.durability import breadth_of
from mcpver.audit.files import File
from mcpver.audit.findings import finding_of, mention_of
from mcpver.audit.mentions import mentions_in
from mcpver.audit.patch import patch_of
from mcpver.audit.policy import Rule
from mcpver.audit.repair import repaired
from mcpver.audit.survey import Survey, Target, all_servers, survey
from mcpver.model.audit import Audit
from mcpver.model.errors import McpverError
from mcpver.model.finding import EFFECTS, Finding
from mcpver.sources.settings import Settings
from mcpver.sources.spec import Source
from mcpver.store.files import read_bounded, write_atomically
from mcpver.workflows.audited_server import (
    Choose,
    configured_entry,
    declared_for,
    keys_of,
    origin_of,
    read_side,
)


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


def audit(
    request: Request, choose: Choose, warn: Callable[[Sequence[str]], None]
) -> tuple[Audit, tuple[str, ...]]:
    """Also gives the labels of what was compared."""
    discovery = Discovery(request.paths, _project())
    sides = [(source, request.settings) for source in (request.old, request.new) if source]
    key = request.key
    if request.connects and len(sides) < 2:
        origins = [origin_of(source, None) for source, _ in sides]
        key, configured = configured_entry(
            all_servers(discovery.configs), key, origins, request.settings, choose
        )
        sides.insert(int(request.old is not None), configured)
    elif not request.new:
        raise McpverError(
            "--to is missing; give the server's new version, or with --connect audit the configured one"
        )
    if (
        len(
            {
                source.origin
                for source, settings in sides
                if source.kind == "url" and settings is request.settings
            }
        )
        > 1
        and request.settings.headers
    ):
        raise McpverError(
            "the URLs have different origins, and a header may go to only one; take snapshots first"
        )
    contracts = [read_side(*side) for side in sides]
    warn([warning for contract in contracts for warning in contract.warnings])
    origins = [origin_of(source, contract) for (source, _), contract in zip(sides, contracts, strict=True)]
    old, new = contracts[0] if len(sides) > 1 else None, contracts[-1]
    declared, notes = declared_for(request.manifest, request.settings, new)
    renames = renames_between(old, new, declared)
    gone = {rename.old for rename in renames} | (
        old.callables("tool").keys() - new.callables("tool").keys() if old else set()
    )
    sources = {Path(source.target).resolve() for source, _ in sides if source.kind == "file"}
    found = [*discovery.configs, *discovery.others(gone, key or "mcp")]
    files = originals = [file for file in found if file.place.path.resolve() not in sources]
    keys = [key] if key else keys_of(all_servers(files), files, origins, choose)

    results, fixed, patch = [], list[Finding](), list[str]()
    for own in keys:
        change = change_of(old, new, renames, declared, (own, request.new_key or own))
        target = Target(own, request.new_key or own, change, origins[0] if old else None, origins[-1])
        result = survey(files, target)
        for done in repaired(files, target, result, grants=request.grants) if request.fixes else ():
            fixed += map(finding_of, done.fixed)
            patch += patch_of(done)
            if not request.is_dry_run:
                files, result = done.after, done.result
        results.append((target, result))
    _save(originals, files)

    has_tried = request.fixes and not request.is_dry_run
    stale = [
        finding_of(s, tried=has_tried, tried_grants=has_tried and request.grants)
        for _, r in results
        for s in r.stale
    ]
    change = results[0][0].change
    breadth = [rule for target, result in results for rule in breadth_of(result, target)]
    outcome = Audit(
        keys=tuple(keys),
        findings=(*sorted(stale, key=lambda f: EFFECTS.index(f.rule)), *_mentions(files, gone, results)),
        fixed=tuple(fixed),
        patch=tuple(patch),
        is_dry_run=request.is_dry_run,
        renames=tuple(renames),
        removed=tuple(sorted(gone - {rename.old for rename in renames})),
        added=tuple(tool.name for tool in change.added),
        breadth=tuple(breadth),
        tools=len(change.new_tools),
        writable=sum(not tool.is_read_only for tool in change.new_tools),
        files=tuple(sorted({*(rule.file for rule in breadth), *(f.site.file for f in stale if f.site)})),
        problems=tuple(
            dict.fromkeys([*discovery.problems, *(p for _, result in results for p in result.problems)])
        ),
        notes=tuple(dict.fromkeys([*notes, *(note for _, result in results for note in result.notes)])),
    )
    return outcome, tuple(source.label for source, _ in sides)


def _project() -> Path | None:
    """The repository around here, or else this folder. Never a whole home folder."""
    here = Path.cwd()
    above_home = (Path.home(), *Path.home().parents)
    top = next((folder for folder in (here, *here.parents) if (folder / ".git").exists()), here)
    return next((folder for folder in (top, here) if folder not in above_home), None)


def _mentions(files: list[File], gone: set[str], results: list[tuple[Target, Survey]]) -> Iterator[Finding]:
    pairs = {
        pair.old.name: pair for pair in results[0][0].change.pairs if pair.fate not in ("kept", "aliased")
    }
    keys = [target.key for target, _ in results]
    rules: dict[str, list[Rule]] = {}
    for rule in (rule for _, result in results for rule in result.rules):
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
