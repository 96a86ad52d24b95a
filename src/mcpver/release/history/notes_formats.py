"""Release notes as Markdown, as plain text, as JSON, and as a message for Slack."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import msgspec
from msgspec.structs import replace

from mcpver.release.history.notes import ReleaseNotes
from mcpver.release.history.notes_outline import (
    Block,
    Command,
    Item,
    Markup,
    NotesOutline,
    Paragraph,
    TableRow,
)
from mcpver.render.escaping import markdown_code, markdown_text, printable
from mcpver.render.markdown import render_diff_block
from mcpver.render.slack import build_slack_message
from mcpver.support.json_value import JsonObject

FORMAT = 1
_MARKDOWN = Markup(markdown_text, markdown_code)
_PLAIN = Markup(str, str)
_TABLE_HEADINGS = ("Old", "New", "Arguments", "Value", "A call by the old name", "Sunset", "Where")


def notes_as_json(notes: ReleaseNotes) -> JsonObject:
    """Gives the notes as the JSON report, which includes their Markdown."""
    fields = msgspec.to_builtins(replace(notes, told=()))
    del fields["told"]
    return {"format": FORMAT, **fields, "markdown": notes_as_markdown(notes)}


def notes_as_markdown(notes: ReleaseNotes) -> str:
    """Renders the notes for a changelog or a release page."""
    outline = NotesOutline(notes, _MARKDOWN)
    parts = [f"## {markdown_text(_write_title(notes))}", outline.write_summary()]
    for heading, blocks in outline.list_sections():
        if heading:
            parts.append(f"### {heading}")
        for _, run in groupby(blocks, type):
            parts.append(_write_markdown_run(list(run)))
    return "\n\n".join(parts) + "\n"


def _write_markdown_run(blocks: Sequence[Block]) -> str:
    """Writes blocks of one type: rows make a table, and items make a list."""
    if rows := [_write_cells(block) for block in blocks if isinstance(block, TableRow)]:
        return "\n".join(_write_table(_TABLE_HEADINGS, rows))
    lines = []
    for block in blocks:
        if isinstance(block, Item):
            lines += [f"- {block.text}", *render_diff_block(block.edits)]
        elif isinstance(block, Command):
            lines.append(f"    {printable(block.line)}")
        elif isinstance(block, Paragraph):
            lines += [block.text, ""]
    return "\n".join(lines).removesuffix("\n")


def notes_as_text(notes: ReleaseNotes) -> str:
    """Renders the notes without markup, for a terminal or an email."""
    outline = NotesOutline(notes, _PLAIN)
    lines = [_write_title(notes), outline.write_summary()]
    for heading, blocks in outline.list_sections():
        lines += ["", heading] if heading else [""]
        lines += [f"  {line}" for block in blocks for line in _write_plain_lines(block)]
    return "\n".join(map(printable, lines)) + "\n"


def notes_for_slack(notes: ReleaseNotes) -> JsonObject:
    """Renders the notes as a Slack message, without the sentences of edited texts."""
    outline = NotesOutline(notes, _PLAIN)
    title, summary = _write_title(notes), outline.write_summary()
    paragraphs = [[title, summary]]
    for heading, blocks in outline.list_sections():
        paragraphs.append([heading, *(next(_write_plain_lines(block)) for block in blocks)])
    return build_slack_message(f"{title}. {summary}", paragraphs, "There is more in the release notes.")


def _write_plain_lines(block: Block) -> Iterator[str]:
    if isinstance(block, TableRow):
        yield f"- {_write_sentence(block)}"
    elif isinstance(block, Item):
        yield f"- {block.text}"
        yield from (f"    {line}" for line in block.edits)
    elif isinstance(block, Command):
        yield f"  {block.line}"
    else:
        yield block.text


def _write_title(notes: ReleaseNotes) -> str:
    return f"{notes.server} {notes.version}" + (f" ({notes.date})" if notes.date else "")


def _write_names(row: TableRow, markup: Markup) -> tuple[str, str]:
    """Gives the old and the new name, with their kind and tools where needed. The new one may be empty."""
    move = row.move
    prefix = new_prefix = "" if move.kind == "tool" else f"{move.kind} "
    suffix = ""
    if len(row.tools) > 1:
        suffix = f" in {', '.join(markup.code(prefix + tool) for tool in row.tools)}"
        prefix = new_prefix = "result " if move.is_result else ""
    elif move.tool:
        separator = " result " if move.is_result else "."
        prefix += move.tool + separator
        new_prefix += (row.new_tool or move.tool) + separator
    new = markup.code(new_prefix + move.new) if move.new else ""
    return markup.code(prefix + move.old) + suffix, f"probably {new}" if new and move.guessed else new


def _write_cells(row: TableRow) -> tuple[str, ...]:
    move = row.move
    old, new = _write_names(row, _MARKDOWN)
    return (
        old,
        new or "none",
        markdown_code(move.arguments) if move.arguments else "",
        markdown_text(move.conversion),
        move.meanwhile,
        str(move.sunset or ""),
        markdown_text(row.profiles),
    )


def _write_sentence(row: TableRow) -> str:
    move = row.move
    old, new = _write_names(row, _PLAIN)
    change = f"{old} → {new or 'nothing'}" if move.new != move.old else old
    for detail in (move.arguments or move.conversion, row.profiles):
        if detail:
            change += f" ({detail})"
    sentence = f"{change}. Old {'form' if move.conversion else 'name'}: {move.meanwhile}."
    return f"{sentence} Sunset {move.sunset}." if move.sunset else sentence


def _write_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Writes a Markdown table, and leaves out the columns that are empty."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in rows]
    used = [index for index in range(len(headings)) if any(row[index] for row in cells)]
    divider = ["---"] * len(headings)
    return [f"| {' | '.join(row[index] for index in used)} |" for row in (headings, divider, *cells)]
