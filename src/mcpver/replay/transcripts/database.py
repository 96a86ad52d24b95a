"""The parts of messages in OpenCode's SQLite database. It is only read, and OpenCode may have it open."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from mcpver.replay.transcripts.unread import UnreadLines
from mcpver.support.errors import McpverError
from mcpver.support.json_value import MAX_BYTES, TOO_LARGE, Json, TooDeepError, parse_json

_HAS_PARTS = "SELECT 1 FROM sqlite_master WHERE type = 'table' AND name = 'part'"
_SELECT_TOOL_PARTS = """
    SELECT rowid, CASE WHEN length(CAST(data AS BLOB)) < :most THEN CAST(data AS BLOB) END
    FROM part WHERE rowid > :after AND instr(data, '"tool"') ORDER BY rowid
"""
_BYTES_IN_A_BATCH = 4 * 2**20
_BUSY_TIMEOUT_SECONDS = 5


def read_database_values(path: Path, unread: UnreadLines) -> Iterator[tuple[int, str, Json]]:
    """Yields each part that may be a call, as `read_json_values` does. A row's number stands for its line."""
    last_row = 0
    while rows := _read_batch(path, last_row):
        for last_row, data in rows:
            if data is None:
                unread.add(last_row, f"holds {TOO_LARGE}")
                continue
            try:
                part = parse_json(data)
            except TooDeepError as error:
                unread.add(last_row, f"holds {error}")
            except ValueError:
                unread.add(last_row, "is not JSON")
            else:
                yield last_row, "", part


def _read_batch(path: Path, after: int) -> list[tuple[int, bytes | None]]:
    """Reads the next rows, and closes the database, so that OpenCode is not held up while calls are replayed."""
    rows, size = [], 0
    try:
        with closing(_open_read_only(path)) as database:
            if not database.execute(_HAS_PARTS).fetchone():
                raise McpverError(f"{path} is a database, but not OpenCode's; name a transcript")
            for number, data in database.execute(_SELECT_TOOL_PARTS, {"most": MAX_BYTES, "after": after}):
                # A damaged file can lead back to an earlier row, without end.
                if number <= after:
                    raise McpverError(f"cannot read the database {path}: its rows are out of order")
                after = number
                rows.append((number, data))
                size += len(data or b"")
                if size > _BYTES_IN_A_BATCH:
                    break
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise McpverError(f"cannot read the database {path}: {error}") from None
    return rows


def _open_read_only(path: Path) -> sqlite3.Connection:
    real_path = path.resolve()
    is_in_use = any(Path(f"{real_path}-{suffix}").exists() for suffix in ("wal", "journal"))
    # Unless it is told that the file is at rest, SQLite creates files beside it, or fails where it cannot.
    options = "mode=ro" if is_in_use else "mode=ro&immutable=1"
    return sqlite3.connect(f"{real_path.as_uri()}?{options}", uri=True, timeout=_BUSY_TIMEOUT_SECONDS)
