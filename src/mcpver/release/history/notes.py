"""What to tell users about a release: a migration note, and a changelog by tool."""

from collections.abc import Callable, Iterator, Sequence
from datetime import date

from msgspec import Struct

from mcpver.diff.renames.families import group_into_families
from mcpver.migrations.declarations import Migrations
from mcpver.migrations.families import find_new_pattern
from mcpver.release.history.migration_rows import MigrationRow, list_migration_rows
from mcpver.release.history.notes_changes import ToldChange, index_reasons, list_reasons, list_told_changes
from mcpver.release.history.old_calls import OldCalls, list_coverage_to_tell, summarise_coverage
from mcpver.release.history.permission_advice import (
    list_rule_kinds,
    write_audit_command,
    write_grep_command,
    write_permission_warning,
)
from mcpver.release.store.records import ReleaseTransition
from mcpver.render.edit_lines import format_edit_lines, list_edit_lines
from mcpver.render.outline import ReportEntry, describe_subject, group_findings
from mcpver.support.bump import Bump
from mcpver.support.phrasing import plural
from mcpver.support.version import UNRELEASED

# The changelog's heading for a change that many tools share.
SEVERAL_TOOLS = "Several tools"
# The same change on more tools than this is told once.
_WIDESPREAD = 3


class FamilyLine(Struct, frozen=True, kw_only=True):
    """The renames of one family, which the notes tell in one line above the table."""

    kind: str
    # Patterns with one star each.
    old: str
    new: str
    # Their old names.
    members: tuple[str, ...]
    guessed: bool
    meanwhile: str
    sunset: date | None = None

    def describe(self, as_code: Callable[[str], str]) -> str:
        """Says what was renamed. `as_code` marks a pattern up."""
        verb = "probably renamed" if self.guessed else "renamed"
        return f"{plural(len(self.members), self.kind)} {verb}: {as_code(self.old)} → {as_code(self.new)}"


class ChangelogEntry(Struct, frozen=True):
    """One change to a tool. A breaking one also has the edits to its wording, and the signer's reason."""

    text: str
    breaking: bool
    # One line for each sentence, with "- " before an old one and "+ " before a new one.
    edits: str = ""
    reason: str = ""


class ReleaseNotes(Struct, frozen=True, kw_only=True):
    """Everything that the notes of one release say. The field names are the keys of the JSON report."""

    server: str
    version: str
    previous: str | None
    date: date | None
    bump: Bump
    families: tuple[FamilyLine, ...]
    moves: tuple[MigrationRow, ...]
    # The server does not serve these migrations itself, so they hold only behind mcpver proxy.
    needs_proxy: bool
    old_calls: tuple[OldCalls, ...]
    # Empty where no tool's name stops working, now or at a sunset.
    warning: str
    rules: tuple[tuple[str, str, str], ...]
    # The audit of the upgrade if its sources are known, and then the grep.
    commands: tuple[str, ...]
    # Every change, by tool, for programs.
    changes: dict[str, list[ChangelogEntry]]
    # Each reason of a major change's sign-off, with the tools that it is for.
    reasons: dict[str, list[str]]
    # The changes as people read them. This is left out of the JSON report.
    told: tuple[ToldChange, ...]


def build_notes(
    transition: ReleaseTransition, server: str, sources: tuple[str, str] | None = None
) -> ReleaseNotes:
    """Builds the notes of a transition. `sources` are the old and new SOURCE by which users get the server."""
    moves = tuple(list_migration_rows(transition))
    names = sorted({move.old for move in moves if move.is_of_a_tool})
    families = tuple(_list_families(moves, transition.new.record.migrations))
    stamp, record = transition.new.stamp, transition.new.record
    has_merges = any(rename.merge or rename.constants for rename in transition.comparison.renames)
    has_successors = any(move.is_of_a_tool and move.new for move in moves)
    warning = write_permission_warning(has_successors=has_successors, has_merges=has_merges)
    audit = [write_audit_command(*sources)] if sources else []
    return ReleaseNotes(
        server=server,
        version="Unreleased" if stamp.version == UNRELEASED else stamp.version,
        previous=transition.old.stamp.version if transition.old else None,
        date=stamp.date.date() if stamp.date else None,
        bump=transition.comparison.bump,
        families=families,
        moves=moves,
        needs_proxy=bool(moves) and record.served_by == "proxy" and record.migrations.forwards_calls,
        old_calls=_list_old_calls(transition, moves),
        warning=warning if names else "",
        rules=list_rule_kinds(server, names[0]) if names else (),
        commands=(*audit, write_grep_command(names)) if names else (),
        changes=_build_changelog(transition, families),
        reasons=list_reasons(transition),
        told=tuple(list_told_changes(transition, [move for move in moves if not move.is_plain_removal])),
    )


def _list_families(moves: Sequence[MigrationRow], migrations: Migrations) -> Iterator[FamilyLine]:
    """Lists the declared families, and those that the guessed renames of tools form."""
    declared: dict[tuple[str, str], list[MigrationRow]] = {}
    for move in moves:
        if move.family:
            declared.setdefault((move.kind, move.family), []).append(move)
    for (kind, pattern), members in declared.items():
        entries = [entry for entry in migrations.rename if (entry.kind, entry.family) == (kind, pattern)]
        yield _build_family_line(pattern, find_new_pattern(entries), members)
    guessed = {move.old: move for move in moves if move.guessed and move.is_of_a_tool}
    for patterns, names in group_into_families(
        (old, move.new or "") for old, move in guessed.items()
    ).items():
        yield _build_family_line(patterns.old, patterns.new, [guessed[name] for name in names])


def _build_family_line(old: str, new: str, members: Sequence[MigrationRow]) -> FamilyLine:
    outcomes = {member.meanwhile for member in members}
    return FamilyLine(
        kind=members[0].kind,
        old=old,
        new=new,
        members=tuple(member.old for member in members),
        guessed=members[0].guessed,
        meanwhile=outcomes.pop() if len(outcomes) == 1 else "see its own row",
        sunset=members[0].sunset,
    )


def _list_old_calls(transition: ReleaseTransition, moves: Sequence[MigrationRow]) -> tuple[OldCalls, ...]:
    migrated = {(move.kind, move.tool or move.old) for move in moves}
    return tuple(summarise_coverage(list_coverage_to_tell(transition.comparison, migrated)))


def _build_changelog(
    transition: ReleaseTransition, families: Sequence[FamilyLine]
) -> dict[str, list[ChangelogEntry]]:
    reasons = index_reasons(transition)
    changes: dict[str, list[ChangelogEntry]] = {}
    widespread = [ChangelogEntry(family.describe(str), breaking=True) for family in families]
    told = {(f"{family.kind}-renamed", name) for family in families for name in family.members}
    for entry in group_findings(f for f in transition.comparison.findings if (f.rule, f.name) not in told):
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
    lines = format_edit_lines(list_edit_lines(entry.text_edit, "brief")) if entry.text_edit else []
    reason = reasons.get(entry.first.fingerprint, "")
    return ChangelogEntry(entry.change + suffix, True, "\n".join(lines), reason)
