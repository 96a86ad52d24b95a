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
from mcpver.support.stored_format import refuse_newer_format

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"mcpv")
_KEY = "server, day, kind, tool, old_name, old_param, client, caller"
_TABLE = (
    f"CREATE TABLE calls ({_KEY.replace(',', ' TEXT,')} TEXT, calls INTEGER NOT NULL, PRIMARY KEY ({_KEY})) "
    "WITHOUT ROWID"
)
_ADD = "INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET calls = calls + excluded.calls"
_READ_TIMEOUT_SECONDS = 5


def add_counts(path: Path, server: str, counts: Iterable[DailyCount], lock_timeout: float) -> None:
    """Adds counts to the database in one transaction, and creates the database if it is missing."""
    with _explain_errors("write to", path):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Only its owner may read it, because it names customers.
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        with closing(sqlite3.connect(path, timeout=lock_timeout, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE")
            if _is_empty(database, path):
                database.execute(_TABLE)
                database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                database.execute(f"PRAGMA user_version = {FORMAT}")
            database.executemany(_ADD, ((server, str(c.day), *astuple(c.use), c.calls) for c in counts))
            database.execute("COMMIT")


def read_counts(path: Path, server: str, since: date) -> list[DailyCount]:
    """Reads one server's counts from the day `since` on. A missing database has none."""
    if not path.exists():
        return []
    with (
        _explain_errors("read", path),
        closing(sqlite3.connect(path, timeout=_READ_TIMEOUT_SECONDS)) as database,
    ):
        if _is_empty(database, path):
            return []
        rows = database.execute(
            f"SELECT {_KEY}, calls FROM calls WHERE server = ? AND day >= ?", (server, str(since))
        )
        return [DailyCount(date.fromisoformat(day), UsageKey(*key), calls) for _, day, *key, calls in rows]


def _is_empty(database: sqlite3.Connection, path: Path) -> bool:
    """Whether the database has no table yet. Raises McpverError if it is another program's, or too new."""
    owner, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != _APPLICATION_ID:
        raise McpverError(f"{path} is another program's database, and is left alone; choose another file")
    refuse_newer_format(str(path), version, FORMAT)
    return not tables


@contextmanager
def _explain_errors(verb: str, path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.Error, ValueError) as error:
        raise McpverError(
            f"cannot {verb} the usage database {path}: {getattr(error, 'strerror', error)}"
        ) from None
