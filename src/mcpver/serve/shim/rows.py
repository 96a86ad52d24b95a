"""Lays the shim's data out as rows, so that git can merge the migrations of different names.

Git reports a conflict for changes on neighbouring lines. So each released name has a comment, which no migration
changes, and all that concerns that name stands below it.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from mcpver.migrations.manifest import Manifest
from mcpver.support.json_value import Json, encode_json, parse_json
from mcpver.support.version import UNRELEASED


class Row(NamedTuple):
    """One line of data. The JavaScript selects rows by their table, and parses only those that it needs."""

    table: str
    kind: str
    name: str
    value: Json


def write_rows(manifest: Manifest, rows: Iterable[Row]) -> str:
    """Writes the rows as a function at the top of the file, which Node only skims until it is called."""
    released = [changes for version, changes in manifest.names.items() if version != UNRELEASED]
    headings = {name for changes in released for by_name in changes.values() for name in by_name}
    # Two branches may add new names that sort side by side, so a tool goes where its old name is.
    origins = {entry.new: entry.old for entry in manifest.migrations.rename if entry.new not in headings}
    lines = {name: [f"// {_as_json(name)}"] for name in headings}
    for row in rows:
        # The parts of the manifest are published in the order of their own names.
        heading = row.name if row.table == "part" else origins.get(row.name, row.name)
        cells = ", ".join([*map(_as_json, (row.table, row.kind, row.name)), quote_json(row.value)])
        lines.setdefault(heading, []).append(f"[{cells}],")
    body = "".join(f"    {line}\n" for heading in sorted(lines) for line in lines[heading])
    return f"\n// prettier-ignore\nfunction rows() {{\n  return [\n{body}  ];\n}}\n"


def quote_json(value: Json) -> str:
    """Writes a value as a JavaScript string that holds its JSON."""
    return "'" + _as_json(value).replace("\\", "\\\\").replace("'", "\\'") + "'"


def _as_json(value: Json) -> str:
    """Writes JSON in printable ASCII, and without a `<` that could end a script in a page."""
    text = json.dumps(parse_json(encode_json(value, sort=False)), separators=(",", ":"))
    return text.replace("<", "\\u003c")
