"""Words the notes of a release as sections, which each format then lays out."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from mcpver.clients.tool_names import spell_claude_glob, spell_for_claude
from mcpver.diff.contract.coverage import OLD_NAME_GETS_AN_ERROR
from mcpver.findings.finding import describe_profiles
from mcpver.release.history.migration_rows import MigrationRow
from mcpver.release.history.notes import FamilyLine, ReleaseNotes
from mcpver.release.history.notes_changes import ToldChange, Topic, list_subjects
from mcpver.release.history.old_calls import OldCallException
from mcpver.support.phrasing import join_names, plural, shorten

_ONLY_BEHIND_THE_PROXY = "Old names work only behind mcpver proxy; the server itself does not serve them."
# What a server that gives no name is called. No user has that key, so an example rule would be made up.
_UNNAMED_SERVER = "server"
_LONGEST_EXAMPLE = 200
_LONGEST_PLACE = 200
_FEW_NAMES = 3
_MANY_NAMES = 10


class Markup(NamedTuple):
    """How a format writes untrusted prose, and a name or a value."""

    text: Callable[[str], str]
    code: Callable[[str], str]


class Paragraph(NamedTuple):
    """Sentences that are already marked up."""

    text: str


class Item(NamedTuple):
    """An item of a list. Its text is already marked up, and the lines of its edit are not."""

    text: str
    edits: tuple[str, ...] = ()


class Command(NamedTuple):
    """A command that runs as it is."""

    line: str


class TableRow(NamedTuple):
    """A move. If `tools` has several, they all have this move of a parameter."""

    move: MigrationRow
    tools: list[str]
    # The profiles in which it occurs, in words. Empty if the server has none.
    profiles: str
    # For a parameter of a renamed tool: the tool's new name.
    new_tool: str | None = None


Block: TypeAlias = Paragraph | Item | Command | TableRow


class NotesSection(NamedTuple):
    """One part of the notes. The heading may be empty."""

    heading: str
    blocks: list[Block]


class NotesOutline:
    """The notes in one markup: what to do comes first, and what needs no action comes last."""

    def __init__(self, notes: ReleaseNotes, markup: Markup) -> None:
        self._notes = notes
        self._text, self._code = markup

    def write_summary(self) -> str:
        """Says what broke, and who has to do what."""
        notes = self._notes
        if notes.previous is None:
            return "The first recorded release."
        previous = self._text(notes.previous)
        if not notes.changes:
            return f"The contract is that of {previous}."
        sentences = [f"A {notes.bump} change from {previous}."] if notes.bump != "none" else []
        is_harmless = notes.bump != "major" and all(calls.status == "all" for calls in notes.old_calls)
        if is_harmless:
            sentences.append("Existing calls keep working.")
        elif counts := self._count_breaks():
            sentences.append(f"It has {_join_with_and(counts)}.")
        return " ".join([*sentences, *self._list_tasks(is_harmless=is_harmless)])

    def list_sections(self) -> list[NotesSection]:
        """Gives what follows the summary. Notes with only one section need no heading."""
        sections = [
            NotesSection("Update your calls", list(self._tell_calls())),
            NotesSection("Check your permission rules", list(self._tell_permissions())),
            NotesSection("Why", list(self._tell_reasons())),
            NotesSection("New", [self._tell(change) for change in self._select("new")]),
            NotesSection("Other changes", list(self._tell_the_rest())),
        ]
        sections = [section for section in sections if section.blocks]
        return [sections[0]._replace(heading="")] if len(sections) == 1 else sections

    def _select(self, topic: Topic) -> list[ToldChange]:
        return [change for change in self._notes.told if change.topic == topic]

    def _name(self, names: Sequence[str], most: int | None = None) -> str:
        return join_names([self._code(name) for name in names], most or len(names))

    def _count_breaks(self) -> list[str]:
        nouns: dict[str, set[tuple[str | None, str]]] = {}
        for move in self._notes.moves:
            nouns.setdefault(_classify_move(move), set()).add((move.tool, move.old))
        counts = [plural(len(names), noun) for noun, names in nouns.items()]
        breaks = [change for change in self._select("calls") if _is_another_break(change)]
        if total := sum(len(change.entry.findings) for change in breaks):
            counts.append(f"{plural(total, 'other change' if counts else 'change')} that can break a call")
        if total := sum(len(change.entry.findings) for change in self._select("meaning")):
            counts.append(f"{plural(total, 'description')} with a new meaning")
        return counts

    def _list_tasks(self, *, is_harmless: bool) -> Iterator[str]:
        changes = self._select("calls")
        removed = [move.old for move in self._notes.moves if move.is_plain_removal]
        # Whoever reads only this line should see the names that go away.
        moves = sorted(self._notes.moves, key=lambda move: bool(move.tool))
        names = [move.tool or move.old for move in moves]
        names += [one.name for change in changes for one in change.entry.findings if one.kind != "server"]
        if kept := [name for name in dict.fromkeys(names) if name not in removed]:
            verb = "Plan to update" if is_harmless else "Update"
            yield f"{verb} your calls to {self._name(kept, _FEW_NAMES)}."
        if removed:
            yield f"Stop calling {self._name(removed, _FEW_NAMES)}."
        if changes and not names:
            yield "Check whether your client is affected."
        if not names and (reworded := list_subjects(self._select("meaning"))):
            yield f"Check your use of {self._name(reworded, _FEW_NAMES)} against the new text."
        if self._list_renamed_tools():
            yield "If you have permission rules or hooks on an old name, add the new name before you upgrade."

    def _list_renamed_tools(self) -> list[MigrationRow]:
        return [move for move in self._notes.moves if move.is_of_a_tool and move.new]

    def _tell_calls(self) -> Iterator[Block]:
        notes = self._notes
        if notes.needs_proxy:
            yield Paragraph(_ONLY_BEHIND_THE_PROXY)
        yield from map(self._tell_family, notes.families)
        yield from self._list_table_rows()
        yield from (self._tell(change, with_proof=True) for change in self._select("calls"))
        yield from self._tell_exceptions()
        yield from self._tell_what_works()

    def _tell_family(self, family: FamilyLine) -> Paragraph:
        sunset = f" Sunset {family.sunset}." if family.sunset else ""
        return Paragraph(
            f"{family.describe(self._code)}. Each old name: {family.meanwhile}.{sunset} "
            f"They are {self._name(family.members)}."
        )

    def _list_table_rows(self) -> list[TableRow]:
        """Leaves out what a family's line says in full. The same move in several tools is one row."""
        in_families = {
            (family.kind, name, family.meanwhile, family.sunset)
            for family in self._notes.families
            for name in family.members
        }
        profiles: dict[tuple[str, str], dict[str, None]] = {}
        for change in self._select("table"):
            for finding in change.entry.findings:
                profiles.setdefault((finding.kind, finding.name), {}).update(dict.fromkeys(finding.profiles))
        successors: dict[tuple[str, str | None], set[str]] = {}
        for move in self._notes.moves:
            if move.new and not move.tool and not move.is_deprecation:
                successors.setdefault((move.kind, move.old), set()).add(move.new)
        rows: dict[tuple[MigrationRow, str], TableRow] = {}
        for move in sorted(self._notes.moves, key=lambda move: bool(move.tool)):
            is_plain = not move.tool and not move.arguments
            if move.is_plain_removal:
                continue
            if is_plain and (move.kind, move.old, move.meanwhile, move.sunset) in in_families:
                continue
            names = list(profiles.get((move.kind, move.tool or move.old), ()))
            where = describe_profiles(names) if names else ""
            targets = successors.get((move.kind, move.tool), set())
            new_tool = next(iter(targets)) if len(targets) == 1 else None
            row = rows.setdefault((replace(move, tool=None), where), TableRow(move, [], where, new_tool))
            if move.tool:
                row.tools.append(move.tool)
        return list(rows.values())

    def _tell(self, change: ToldChange, *, with_proof: bool = False) -> Item:
        entry, subjects = change.entry, change.subjects
        if entry.first.rule in ("tool-added", "tool-removed") and len(subjects) > 1:
            # The detail starts with the word "tool".
            detail = self._text(entry.detail.removeprefix("tool "))
            return Item(f"{plural(len(subjects), 'tool')} {detail}: {self._name(subjects)}.")
        where = self._name(subjects)
        if any(change.places):
            places = [shorten(place, _LONGEST_PLACE) or "(the whole)" for place in change.places]
            where = f"{self._name(places)} in {where}"
        text = f"{where}: {self._text(entry.detail)}."
        if with_proof and (proof := entry.proof):
            text += f" {proof.label.capitalize()}: {self._code(shorten(proof.text, _LONGEST_EXAMPLE))}"
        return Item(text, change.edits)

    def _tell_exceptions(self) -> Iterator[Item]:
        """Tells of the old calls that a migration does not serve, unless a finding or the table does."""
        told = {
            (finding.kind, finding.name, finding.message)
            for change in self._notes.told
            for finding in change.entry.findings
        }
        alike: dict[str, list[tuple[str, OldCallException]]] = {}
        for calls in self._notes.old_calls:
            for exception in calls.exceptions:
                is_told = all((calls.kind, name, exception.reason) in told for name in calls.names)
                if not is_told and exception.reason != OLD_NAME_GETS_AN_ERROR:
                    alike.setdefault(exception.text, []).append((calls.subject, exception))
        for text, members in alike.items():
            example = members[0][1].example if len(members) == 1 else ""
            sentence = f"{self._name([subject for subject, _ in members])}. {self._text(text)}."
            yield Item(f"{sentence} Example: {self._code(example)}" if example else sentence)

    def _tell_what_works(self) -> Iterator[Paragraph]:
        notes = self._notes
        sentences = []
        if whole := [calls.subject for calls in notes.old_calls if calls.status == "all"]:
            where = "Behind the proxy, all" if notes.needs_proxy else "All"
            sentences.append(f"{where} old calls work for {self._name(whole)}.")
        if pinned := [calls.subject for calls in notes.old_calls if calls.status == "pinned"]:
            sentences.append(
                f"If you cannot yet update your calls to {self._name(pinned)}, run the server behind "
                f"mcpver proxy with a pin to {self._text(notes.previous or '')}, which keeps the old calls working."
            )
        if sentences:
            yield Paragraph(" ".join(sentences))

    def _tell_permissions(self) -> Iterator[Block]:
        notes = self._notes
        if not notes.warning:
            return
        yield Paragraph(notes.warning)
        renamed = self._list_renamed_tools()
        if renamed and notes.server != _UNNAMED_SERVER:
            old, new = (
                spell_for_claude(notes.server, name or "") for name in (renamed[0].old, renamed[0].new)
            )
            yield Paragraph(
                f"In Claude Code, for example, a rule that denies {self._code(old)} "
                f"needs another that denies {self._code(new)}. "
                f"The rule {self._code(spell_claude_glob(notes.server, '*'))} survives a rename, "
                "but it covers every tool, also future ones."
            )
        *audit, grep = notes.commands
        where = (
            "in your project and in your client's settings folder. It does not find a rule with a wildcard:"
        )
        if audit:
            yield from (Paragraph("To find the rules, run:"), Command(audit[0]))
            yield Paragraph(f"Without mcpver, run this {where}")
        else:
            yield Paragraph(f"To find the rules, run this {where}")
        yield Command(grep)

    def _tell_reasons(self) -> Iterator[Block]:
        reasons = self._notes.reasons
        for reason, subjects in reasons.items():
            names = self._name(subjects, _FEW_NAMES if len(reasons) == 1 else None)
            yield Item(f"{names}: {self._text(reason)}")

    def _tell_the_rest(self) -> Iterator[Item]:
        yield from map(self._tell, self._select("other"))
        yield from map(self._tell, self._select("meaning"))
        if reworded := list_subjects(self._select("wording")):
            yield Item(f"Smaller edits to the wording: {self._name(reworded, _MANY_NAMES)}.")
        if retitled := list_subjects(self._select("metadata")):
            yield Item(f"Changes to titles or other metadata: {self._name(retitled, _FEW_NAMES)}.")


def _is_another_break(change: ToldChange) -> bool:
    """The summary counts removals with the moves, and a deprecation breaks nothing yet."""
    finding = change.entry.first
    return finding.rule not in ("tool-removed", "prompt-removed") and not finding.deprecation


def _classify_move(move: MigrationRow) -> str:
    """Gives the noun under which the summary counts a move."""
    if move.conversion:
        return "converted value"
    renamed = "probably renamed" if move.guessed else "renamed"
    if move.tool:
        return f"{renamed} parameter"
    if move.is_deprecation:
        return f"deprecated {move.kind}"
    return f"{renamed if move.new else 'removed'} {move.kind}"


def _join_with_and(parts: Sequence[str]) -> str:
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if len(parts) > 1 else parts[0]
