"""Counts by day in SQLite, which several processes may share."""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import date
from pathlib import Path

from msgspec.structs import astuple

from mcpver.rewrite.usage_counts import DailyCount, UsageKey
from mcpver.support.errors import McpverError

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"mcpv")
_KEY = "server, day, kind, tool, old_name, old_param, client, caller"
_TABLE = (
    f"CREATE TABLE calls ({_KEY.replace(',', ' TEXT,')} TEXT, calls INTEGER NOT NULL, PRIMARY KEY ({_KEY})) "
    "WITHOUT ROWID"
)
_ADD = "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls"
_READING_PATIENCE_SECONDS = 5


def add_counts(path: Path, server: str, counts: Iterable[DailyCount], patience: float) -> None:
    """All of them, or none."""
    with _explaining("write to", path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # It names customers.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(path, timeout=patience, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            if _is_new(database, path):
                database.execute(_TABLE)
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.executemany(_ADD, ((server, str(c.day), *astuple(c.use), c.calls) for c in counts))
            database.execute("COMMIT")


def read_counts(path: Path, server: str, since: date) -> list[DailyCount]:
    if not path.exists():
        return []
    with (
        _explaining("read", path),
        closing(sqlite3.connect(path, timeout=_READING_PATIENCE_SECONDS)) as database,
    ):
        if _is_new(database, path):
            return []
        rows = database.execute(
            f"SELECT {_KEY}, calls FROM calls WHERE server = ? AND day >= ?", (server, str(since))
        )
        return [DailyCount(date.fromisoformat(row[1]), UsageKey(*row[2:8]), row[8]) for row in rows]


def _is_new(database: sqlite3.Connection, path: Path) -> bool:
    owner, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != _APPLICATION_ID:
        raise McpverError(f"{path} is another program's database, and is left alone; choose another file")
    if version > FORMAT:
        raise McpverError(
            f"{path} has format {version}, and this mcpver reads up to {FORMAT}; upgrade mcpver"
        )
    return not tables


@contextmanager
def _explaining(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, ValueError) as error:
        raise McpverError(
            f"cannot {verb} the usage database {path}: {getattr(error, 'strerror', error)}"
        ) from None
