"""What to tell users about a release: a migration note, and a changelog by tool."""

import re
import shlex
from collections.abc import Iterator
from datetime import date

from msgspec import Struct
from msgspec.structs import replace

from mcpver.clients.tool_names import spell_claude_glob, spell_for_claude
from mcpver.findings.finding import Finding, Rename
from mcpver.migrations.declarations import Deprecation, Migration, NameChange, Route, Router, routers_for
from mcpver.release.store.records import ReleaseTransition
from mcpver.render.outline import ReportEntry, describe_subject, group_findings
from mcpver.support.bump import Bump
from mcpver.support.phrasing import show_value
from mcpver.support.version import UNRELEASED

# The changelog's heading for a change that many tools share.
SEVERAL_TOOLS = "Several tools"
# The same change on more tools than this is told once.
_WIDESPREAD = 3
_TOLD_IN_THE_TABLE = frozenset({"tool-removed", "prompt-removed"})


class MigrationRow(Struct, frozen=True, kw_only=True):
    """One row of the old-to-new table."""

    kind: str
    old: str
    new: str | None
    # For a parameter: its tool.
    tool: str | None = None
    arguments: str = ""
    # What a call by the old name gets.
    meanwhile: str
    sunset: date | None = None
    guessed: bool = False


class ChangelogEntry(Struct, frozen=True):
    """One change to a tool. A breaking one also has the edits to its wording, and the signer's reason."""

    text: str
    breaking: bool
    edits: str = ""
    reason: str = ""


class ReleaseNotes(Struct, frozen=True, kw_only=True):
    """Everything that the notes of one release say. The field names are the keys of the JSON report."""

    server: str
    version: str
    previous: str | None
    date: date | None
    bump: Bump
    moves: tuple[MigrationRow, ...]
    # Empty where no tool's name stops working, now or at a sunset.
    warning: str
    # Whether the warning covers merged tools too. This is left out of the JSON report.
    has_merges: bool
    rules: tuple[tuple[str, str, str], ...]
    commands: tuple[str, ...]
    changes: dict[str, list[ChangelogEntry]]


def build_notes(
    transition: ReleaseTransition, server: str, sources: tuple[str, str] | None = None
) -> ReleaseNotes:
    """Builds the notes of a transition. `sources` are the old and new SOURCE by which users get the server."""
    moves = tuple(_list_migration_rows(transition))
    names = sorted({move.old for move in moves if move.kind == "tool" and not move.tool})
    stamp = transition.new.stamp
    has_merges = any(rename.merge for rename in transition.comparison.renames)
    return ReleaseNotes(
        server=server,
        version="Unreleased" if stamp.version == UNRELEASED else stamp.version,
        previous=transition.old.stamp.version if transition.old else None,
        date=stamp.date.date() if stamp.date else None,
        bump=transition.comparison.bump,
        moves=moves,
        warning=write_permission_warning(has_merges=has_merges) if names else "",
        has_merges=has_merges,
        rules=_rules(server, names[0]) if names else (),
        commands=_suggest_commands(server, names, sources) if names else (),
        changes=_build_changelog(transition),
    )


def _list_migration_rows(transition: ReleaseTransition) -> Iterator[MigrationRow]:
    migrations = transition.new.record.migrations
    entries = migrations.by_key()
    for rename in transition.comparison.renames:
        if rename.old != rename.new:
            yield _build_rename_row(rename, entries.get(("rename", rename.kind, rename.old, "")))
            continue
        for old in rename.params:
            yield _build_parameter_row(
                rename, old, entries.get(("rename_param", rename.kind, rename.old, old))
            )
    routers = routers_for(migrations, transition.new.contract)
    for finding in transition.comparison.findings:
        entry = entries.get(finding.migration or ("deprecate", finding.kind, finding.name, ""))
        if finding.rule in _TOLD_IN_THE_TABLE or (entry and finding.migration):
            yield _build_row_for_finding(finding, entry, routers[finding.kind])


def _build_rename_row(rename: Rename, entry: Migration | None) -> MigrationRow:
    return MigrationRow(
        kind=rename.kind,
        old=rename.old,
        new=rename.new,
        arguments=_describe_arguments(Route(rename.new, rename.params, rename.constants)),
        meanwhile=_describe_old_name(entry) if isinstance(entry, NameChange) else "fails",
        sunset=entry.sunset if entry else None,
        guessed=not rename.declared,
    )


def _build_parameter_row(rename: Rename, old: str, entry: Migration | None) -> MigrationRow:
    return MigrationRow(
        kind=rename.kind,
        tool=rename.old,
        old=old,
        new=rename.params[old],
        meanwhile="accepted" if entry and not entry.retired else "fails, or is ignored",
        sunset=entry.sunset if entry else None,
        guessed=old in rename.guessed_params,
    )


def _build_row_for_finding(finding: Finding, entry: Migration | None, router: Router) -> MigrationRow:
    """A removal, or a migration that begins, changes or ends while the server stays as it is."""
    row = MigrationRow(
        kind=finding.kind,
        old=finding.name,
        new=None,
        meanwhile="fails",
        sunset=entry.sunset if entry else None,
    )
    route = router.route(finding.name)
    if isinstance(entry, NameChange):
        return replace(
            row, new=route.target, arguments=_describe_arguments(route), meanwhile=_describe_old_name(entry)
        )
    if isinstance(entry, Deprecation):
        is_served = not entry.retired and finding.rule not in _TOLD_IN_THE_TABLE
        replacement = router.route(entry.replacement).target if entry.replacement else None
        return replace(row, new=replacement, meanwhile="served, and deprecated" if is_served else "fails")
    if entry:
        meanwhile = "fails, or is ignored" if entry.retired else "accepted"
        return replace(
            row,
            tool=route.target,
            old=entry.old,
            new=route.params.get(entry.old, entry.new),
            meanwhile=meanwhile,
        )
    return row


def _describe_arguments(route: Route) -> str:
    fixed = [f"{name} = {show_value(value)}" for name, value in route.constants.items()]
    return ", ".join(fixed + [f"{old} → {new}" for old, new in route.params.items()])


def _describe_old_name(entry: NameChange) -> str:
    if entry.retired or entry.mode == "error":
        return f"gets an error that names the new {entry.kind}"
    return "listed and forwarded" if entry.mode == "listed" else "forwarded"


def write_permission_warning(*, has_merges: bool, deny: str = "deny") -> str:
    """Explains what a rename does to permission rules. `deny` is that word, in the format's own markup."""
    text = (
        f"A {deny} rule on an old name stops matching without a word, and the tool then runs under whatever else "
        "allows it. An alias does not prevent this. Add the new name to each deny rule, ask rule and hook, and "
        "keep the old one too. An allow rule on an old name stops matching as well, so unattended runs stall."
    )
    if has_merges:
        text += " A rule on a merged tool covers everything that it does, so choose its rule afresh."
    return text


def _rules(server: str, example: str) -> tuple[tuple[str, str, str], ...]:
    """(rule, does it survive a rename, what it costs), in Claude Code's spelling."""
    return (
        (spell_for_claude(server, example), "no", "it must be kept up by hand"),
        (
            spell_claude_glob(server, "get_*"),
            "only if the prefix stays",
            "any new tool with that prefix falls under it",
        ),
        (
            spell_claude_glob(server, "*"),
            "yes",
            "as a deny it blocks every tool; as an allow it admits every future one",
        ),
    )


def _suggest_commands(server: str, names: list[str], sources: tuple[str, str] | None) -> tuple[str, str]:
    old, new = sources or ("OLD_SERVER", "NEW_SERVER")
    # Clients replace a dot, or anything odd, and one ignores case.
    pattern = "|".join(re.sub(r"[^A-Za-z0-9_-]", ".", name) for name in names)
    return (
        shlex.join(["mcpver", "audit", "--server", server, "--from", old, "--to", new]),
        # Not -w: in a rule the name follows an underscore.
        shlex.join(
            [
                "grep",
                "-rniE",
                "--exclude-dir=.git",
                "--exclude-dir=node_modules",
                "-e",
                f"({pattern})([^[:alnum:]_-]|$)",
                ".",
            ]
        ),
    )


def _build_changelog(transition: ReleaseTransition) -> dict[str, list[ChangelogEntry]]:
    reasons = {approval.fingerprint: approval.reason for approval in transition.new.record.approvals}
    changes: dict[str, list[ChangelogEntry]] = {}
    widespread = []
    for entry in group_findings(transition.comparison.findings):
        tools = {describe_subject(finding) for finding in entry.findings}
        if len(tools) > _WIDESPREAD and entry.first.level != "breaking" and entry.first.rule != "tool-added":
            widespread.append(_build_changelog_entry(entry, reasons, f" ({', '.join(entry.subjects)})"))
            continue
        for finding in entry.findings:
            changes.setdefault(describe_subject(finding), []).append(
                _build_changelog_entry(ReportEntry([finding]), reasons)
            )
    ordered = sorted(changes, key=lambda name: (not changes[name][0].breaking, name))
    changelog = {name: changes[name] for name in ordered}
    if widespread:
        changelog[SEVERAL_TOOLS] = widespread
    return changelog


def _build_changelog_entry(entry: ReportEntry, reasons: dict[str, str], suffix: str = "") -> ChangelogEntry:
    if entry.first.bump != "major":
        return ChangelogEntry(entry.change + suffix, breaking=False)
    return ChangelogEntry(
        entry.change + suffix, True, entry.edits(300), reasons.get(entry.first.fingerprint, "")
    )
