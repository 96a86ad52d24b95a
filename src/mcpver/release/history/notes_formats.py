"""Release notes as Markdown, as plain text, as JSON, and as a message for Slack."""

from collections.abc import Callable, Iterator, Sequence

import msgspec

from mcpver.release.history.migration_rows import MigrationRow
from mcpver.release.history.notes import (
    SEVERAL_TOOLS,
    ChangelogEntry,
    FamilyLine,
    ReleaseNotes,
    write_permission_warning,
)
from mcpver.release.history.old_calls import OldCalls
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.markdown import render_diff_block
from mcpver.render.slack import build_slack_message
from mcpver.support.json_value import JsonObject

FORMAT = 1
_ONLY_BEHIND_THE_PROXY = "Old names work only behind mcpver proxy; the server itself does not serve them."
_HOW_TO_FIND = "To find the rules, with your own name for the server, and the SOURCE of each version:"
_WITHOUT_MCPVER = (
    "Without mcpver, run this in your project and in your client's settings folder. It cannot find a glob:"
)


def notes_as_json(notes: ReleaseNotes) -> JsonObject:
    """Gives the notes as the JSON report, which includes their Markdown."""
    fields = msgspec.to_builtins(notes)
    del fields["has_merges"]
    return {"format": FORMAT, **fields, "markdown": notes_as_markdown(notes)}


def notes_as_markdown(notes: ReleaseNotes) -> str:
    """Renders the notes for a changelog or a release page."""
    lines = [f"## {markdown_text(_write_title(notes))}", "", markdown_text(_write_summary(notes))]
    if notes.moves:
        headings = ("Old", "New", "Arguments", "Value", "A call by the old name", "Sunset")
        lines += ["", "### Migration", ""]
        for family in notes.families:
            lines += [_write_family(family, markdown_code), ""]
        lines += _write_table(headings, map(_write_table_row, notes.moves))
    if notes.old_calls:
        lines += ["", "### Old calls", ""]
    for calls in notes.old_calls:
        lines += _old_calls_as_markdown(calls)
    if notes.warning:
        lines += _warning_as_markdown(notes)
    if notes.changes:
        lines += ["", "### Changes"]
    for name, changes in notes.changes.items():
        lines += ["", f"#### {name if name == SEVERAL_TOOLS else markdown_code(name)}", ""]
        for change in changes:
            lines += _change_as_markdown(change)
    return "\n".join(lines) + "\n"


def _old_calls_as_markdown(calls: OldCalls) -> Iterator[str]:
    yield f"- {markdown_code(calls.subject)}: {calls.verdict}."
    for exception in calls.exceptions:
        example = f" Example: {markdown_code(exception.example)}" if exception.example else ""
        yield f"  - {markdown_text(exception.text)}.{example}"


def _warning_as_markdown(notes: ReleaseNotes) -> list[str]:
    warning = write_permission_warning(has_merges=notes.has_merges, deny="`deny`")
    rows = ((markdown_code(rule), survives, cost) for rule, survives, cost in notes.rules)
    audit, grep = notes.commands
    lines = ["", f"**Check your permission rules.** {warning}", ""]
    lines += _write_table(("Rule, as Claude Code spells it", "Survives a rename", "Cost"), rows)
    lines += ["", _HOW_TO_FIND, "", f"    {printable(audit)}"]
    lines += ["", _WITHOUT_MCPVER, "", f"    {printable(grep)}"]
    return lines


def _change_as_markdown(change: ChangelogEntry) -> Iterator[str]:
    text = markdown_text(change.text)
    yield f"- **Breaking:** {text}" if change.breaking else f"- {text}"
    yield from render_diff_block(change.edits.splitlines())
    if change.reason:
        yield f"  - Why: {markdown_text(change.reason)}"


def notes_as_text(notes: ReleaseNotes) -> str:
    """Renders the notes without markup, for a terminal or an email."""
    lines = [_write_title(notes), _write_summary(notes)]
    if notes.moves:
        lines += ["", "Migration", *(f"  {_write_family(family, str)}" for family in notes.families)]
        lines += [f"  {_write_sentence(move)}" for move in notes.moves]
    if notes.old_calls:
        lines += ["", "Old calls"]
    for calls in notes.old_calls:
        lines += [f"  {line}" for line in _old_calls_as_text(calls)]
    if notes.warning:
        audit, grep = notes.commands
        lines += ["", f"Check your permission rules. {notes.warning}"]
        lines += ["", "Rules, as Claude Code spells them"]
        lines += [f"  {rule}: survives a rename: {survives}; {cost}" for rule, survives, cost in notes.rules]
        lines += ["", _HOW_TO_FIND, f"  {audit}", _WITHOUT_MCPVER, f"  {grep}"]
    if notes.changes:
        lines += ["", "Changes"]
    for name, changes in notes.changes.items():
        lines.append(f"  {name}")
        for change in changes:
            lines += _change_as_text(change)
    return "\n".join(map(printable, lines)) + "\n"


def _old_calls_as_text(calls: OldCalls) -> Iterator[str]:
    yield f"{calls.subject}: {calls.verdict}."
    for exception in calls.exceptions:
        example = f" Example: {exception.example}" if exception.example else ""
        yield f"  {exception.text}.{example}"


def _change_as_text(change: ChangelogEntry) -> Iterator[str]:
    yield f"    Breaking: {change.text}" if change.breaking else f"    {change.text}"
    yield from (f"      {line}" for line in change.edits.splitlines())
    if change.reason:
        yield f"      Why: {change.reason}"


def notes_for_slack(notes: ReleaseNotes) -> JsonObject:
    """Renders the notes as a Slack message. Of the changes, it has only the breaking ones."""
    members = {(family.kind, name) for family in notes.families for name in family.members}
    paragraphs = [
        [_write_title(notes), _write_summary(notes)],
        [_write_family(family, str) for family in notes.families],
        [_write_sentence(move) for move in notes.moves if move.tool or (move.kind, move.old) not in members],
        [line for calls in notes.old_calls for line in _old_calls_as_text(calls)],
        [notes.warning, *notes.commands],
    ]
    paragraphs.append(
        [f"{name}: {c.text}" for name, changes in notes.changes.items() for c in changes if c.breaking]
    )
    return build_slack_message(
        f"{_write_title(notes)}. {_write_summary(notes)}", paragraphs, "There is more in the release notes."
    )


def _write_title(notes: ReleaseNotes) -> str:
    return f"{notes.server} {notes.version}" + (f" ({notes.date})" if notes.date else "")


def _write_summary(notes: ReleaseNotes) -> str:
    if notes.previous is None:
        return "The first recorded release."
    if not notes.changes:
        return f"The contract is that of {notes.previous}."
    is_harmless = notes.bump != "major" and all(calls.status == "all" for calls in notes.old_calls)
    verdict = "Existing calls keep working." if is_harmless else "Some callers will have to change."
    if notes.needs_proxy:
        verdict += f" {_ONLY_BEHIND_THE_PROXY}"
    return f"A {notes.bump} change from {notes.previous}. {verdict}" if notes.bump != "none" else verdict


def _write_family(family: FamilyLine, as_code: Callable[[str], str]) -> str:
    sentence = f"{family.describe(as_code)}. Each old name: {family.meanwhile}."
    return f"{sentence} Sunset {family.sunset}." if family.sunset else sentence


def _qualify_names(move: MigrationRow) -> tuple[str, str]:
    """Gives the old and the new name, with their kind and tool where needed. The new one may be empty."""
    prefix = "" if move.kind == "tool" else f"{move.kind} "
    if move.tool:
        prefix += f"{move.tool} result " if move.is_result else f"{move.tool}."
    new = prefix + move.new if move.new else ""
    return prefix + move.old, new


def _write_table_row(move: MigrationRow) -> tuple[str, ...]:
    old, new = _qualify_names(move)
    successor = markdown_code(new) if new else "none"
    if new and move.guessed:
        successor = f"probably {successor}"
    arguments = markdown_code(move.arguments) if move.arguments else ""
    return (
        markdown_code(old),
        successor,
        arguments,
        markdown_text(move.conversion),
        move.meanwhile,
        str(move.sunset or ""),
    )


def _write_sentence(move: MigrationRow) -> str:
    old, successor = _qualify_names(move)
    if move.guessed:
        successor = f"probably {successor}"
    details = move.arguments or move.conversion
    change = f"{old} → {successor or 'nothing'}" if successor != old else old
    if details:
        change += f" ({details})"
    sentence = f"{change}. Old {'form' if move.conversion else 'name'}: {move.meanwhile}."
    return f"{sentence} Sunset {move.sunset}." if move.sunset else sentence


def _write_table(headings: Sequence[str], rows: Iterator[Sequence[str]]) -> list[str]:
    """Writes a Markdown table, and leaves out the columns that are empty."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    used = [index for index in range(len(headings)) if any(row[index] for row in cells)]
    divider = ["---"] * len(headings)
    return [f"| {' | '.join(row[index] for index in used)} |" for row in (headings, divider, *cells)]
