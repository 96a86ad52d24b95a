"""Keeps what a model answered for a baseline, so that it is paid for once."""

import hashlib
import os
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated, Final, Literal

import msgspec
from msgspec import Meta, Struct

from mcpver.smoke.result import ModelReply
from mcpver.storage.clock import now
from mcpver.storage.files import read_bounded, write_atomically
from mcpver.support.errors import McpverError
from mcpver.support.json_value import Json, encode_json
from mcpver.support.stored_format import load_stored

# A provider may change the model behind a name. Against old answers, that would look like a regression.
LIFETIME = timedelta(days=7)
_FORMAT: Final = 1


class _CacheEntry(Struct, frozen=True):
    format: Literal[1]
    started: Annotated[datetime, Meta(tz=True)]
    replies: list[ModelReply]


class TrialCache:
    """The cached replies of one model to one baseline, with a file for each prompt."""

    def __init__(self, setting: Json) -> None:
        """`setting` is all that an answer depends on, besides the prompt. Only its hash is stored."""
        self._folder = _cache_folder() / "smoke"
        self._setting = hashlib.sha256(encode_json(setting)).hexdigest()
        self._found: dict[str, _CacheEntry] = {}

    def read(self, prompt: str) -> list[ModelReply]:
        """Returns the cached replies. A file that is missing, damaged, too old or in another format gives none."""
        path = self._path(prompt)
        try:
            entry = load_stored(
                read_bounded(path),
                _CacheEntry,
                label=str(path),
                noun="trial cache",
                newest=_FORMAT,
                remedy="delete it",
            )
        except McpverError:
            return []
        if not timedelta() <= now() - entry.started < LIFETIME:
            return []
        self._found[prompt] = entry
        return list(entry.replies)

    def write(self, prompt: str, replies: list[ModelReply]) -> None:
        """Stores the replies if there are more than before. That does not extend their lifetime."""
        entry = self._found.get(prompt, _CacheEntry(_FORMAT, now(), []))
        if len(replies) > len(entry.replies):
            grown = _CacheEntry(_FORMAT, entry.started, replies)
            write_atomically(self._path(prompt), encode_json(msgspec.to_builtins(grown)))

    def drop_expired(self) -> None:
        """Deletes the files that are too old to be used, of every model."""
        oldest = (datetime.now() - LIFETIME).timestamp()
        # Another run may be doing the same.
        with suppress(OSError):
            for path in self._folder.glob("*.json"):
                if path.stat().st_mtime < oldest:
                    path.unlink()

    def _path(self, prompt: str) -> Path:
        return self._folder / f"{hashlib.sha256(encode_json([self._setting, prompt])).hexdigest()}.json"


def _cache_folder() -> Path:
    if given := os.environ.get("MCPVER_CACHE_DIR"):
        return Path(given)
    from platformdirs import user_cache_path

    return user_cache_path("mcpver", appauthor=False)
