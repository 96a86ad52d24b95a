"""Release notes as Markdown, as plain text, as JSON, and as a message for Slack."""

from collections.abc import Iterator, Sequence

import msgspec

from mcpver.release.history.notes import MigrationRow, ReleaseNotes
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.slack import build_slack_message
from mcpver.support.json_value import JsonObject

FORMAT = 1
_HOW_TO_FIND = "To find the rules, with your own name for the server, and the SOURCE of each version:"
_WITHOUT_MCPVER = (
    "Without mcpver, run this in your project and in your client's settings folder. It cannot find a glob:"
)


def notes_as_json(notes: ReleaseNotes) -> JsonObject:
    return {"format": FORMAT, **msgspec.to_builtins(notes), "markdown": notes_as_markdown(notes)}


def notes_as_markdown(notes: ReleaseNotes) -> str:
    lines = [f"## {markdown_text(_title(notes))}", "", markdown_text(_summary(notes))]
    if notes.moves:
        lines += ["", "### Migration", ""]
        lines += _table(
            ("Old", "New", "Arguments", "A call by the old name", "Sunset"), map(_row, notes.moves)
        )
    if notes.warning:
        lines += [
            "",
            f"**Check your permission rules.** {notes.warning.replace('deny rule on', '`deny` rule on')}",
            "",
        ]
        rows = ((markdown_code(rule), survives, cost) for rule, survives, cost in notes.rules)
        lines += _table(("Rule, as Claude Code spells it", "Survives a rename", "Cost"), rows)
        audit, grep = (f"    {printable(command)}" for command in notes.commands)
        lines += [
            "",
            _HOW_TO_FIND,
            "",
            audit,
            "",
            _WITHOUT_MCPVER,
            "",
            grep,
        ]
    if notes.changes:
        lines += ["", "### Changes"]
    for name, changes in notes.changes.items():
        lines += ["", f"#### {name if name == 'Several tools' else markdown_code(name)}", ""]
        for change in changes:
            lines.append(f"- {'**Breaking:** ' * change.breaking}{markdown_text(change.text)}")
            lines += [f"  - {markdown_code(change.edits)}"] if change.edits else []
            lines += [f"  - Why: {markdown_text(change.reason)}"] if change.reason else []
    return "\n".join(lines) + "\n"


def notes_as_text(notes: ReleaseNotes) -> str:
    lines = [_title(notes), _summary(notes)]
    if notes.moves:
        lines += ["", "Migration", *(f"  {_sentence(move)}" for move in notes.moves)]
    if notes.warning:
        audit, grep = notes.commands
        lines += [
            "",
            f"Check your permission rules. {notes.warning}",
            "",
            "Rules, as Claude Code spells them",
        ]
        lines += [f"  {rule}: survives a rename: {survives}; {cost}" for rule, survives, cost in notes.rules]
        lines += ["", _HOW_TO_FIND, f"  {audit}", _WITHOUT_MCPVER, f"  {grep}"]
    if notes.changes:
        lines += ["", "Changes"]
    for name, changes in notes.changes.items():
        lines.append(f"  {name}")
        for change in changes:
            lines.append(f"    Breaking: {change.text}" if change.breaking else f"    {change.text}")
            if change.edits:
                lines.append(f"      {change.edits}")
            if change.reason:
                lines.append(f"      Why: {change.reason}")
    return "\n".join(map(printable, lines)) + "\n"


def notes_for_slack(notes: ReleaseNotes) -> JsonObject:
    paragraphs = [
        [_title(notes), _summary(notes)],
        [*map(_sentence, notes.moves)],
        [notes.warning, *notes.commands],
    ]
    paragraphs.append(
        [f"{name}: {c.text}" for name, changes in notes.changes.items() for c in changes if c.breaking]
    )
    return build_slack_message(
        f"{_title(notes)}. {_summary(notes)}", paragraphs, "There is more in the release notes."
    )


def _title(notes: ReleaseNotes) -> str:
    return f"{notes.server} {notes.version}" + (f" ({notes.date})" if notes.date else "")


def _summary(notes: ReleaseNotes) -> str:
    if notes.previous is None:
        return "The first recorded release."
    if not notes.changes:
        return f"The contract is that of {notes.previous}."
    verdict = "Some callers will have to change." if notes.bump == "major" else "Existing calls keep working."
    return f"A {notes.bump} change from {notes.previous}. {verdict}" if notes.bump != "none" else verdict


def _names(move: MigrationRow) -> tuple[str, str]:
    prefix = ("" if move.kind == "tool" else f"{move.kind} ") + (f"{move.tool}." if move.tool else "")
    return prefix + move.old, prefix + move.new if move.new else ""


def _row(move: MigrationRow) -> tuple[str, ...]:
    old, new = _names(move)
    return (
        markdown_code(old),
        f"{'probably ' * move.guessed}{markdown_code(new)}" if new else "none",
        markdown_code(move.arguments) if move.arguments else "",
        move.meanwhile,
        str(move.sunset or ""),
    )


def _sentence(move: MigrationRow) -> str:
    old, new = _names(move)
    successor = f"{'probably ' * move.guessed}{new}" + (f" ({move.arguments})" if move.arguments else "")
    return f"{old} → {successor or 'nothing'}. Old name: {move.meanwhile}." + (
        f" Sunset {move.sunset}." if move.sunset else ""
    )


def _table(heads: Sequence[str], rows: Iterator[Sequence[str]]) -> list[str]:
    """Without the columns that are empty."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    used = [index for index in range(len(heads)) if any(row[index] for row in cells)]
    return [
        f"| {' | '.join(row[index] for index in used)} |" for row in (heads, ["---"] * len(heads), *cells)
    ]
