"""Finds the prefix globs that select exactly the read-only tools, or the names that would make it possible."""

import re
from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from mcpver.clients.tool_names import sanitize_name
from mcpver.diff.renames.profile import find_action
from mcpver.diff.wording.terms import extract_name_terms
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.words import split_keeping_separators, split_words

_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_MAX_NAME = 200


class PermissionBoundary(NamedTuple):
    """Either the globs that select the read-only tools, or the tools whose names prevent that."""

    globs: list[str]
    # Maps each tool whose name is in the way to a better name.
    proposed_names: dict[str, str]


def find_boundary(tools: dict[str, JsonObject]) -> PermissionBoundary:
    """Find the globs that separate the read-only tools ("readers") from all others ("writers")."""
    readers = [
        name for name, tool in tools.items() if as_object(tool.get("annotations")).get("readOnlyHint") is True
    ]
    search = _BoundarySearch(list(tools), writers=sorted(tools.keys() - set(readers)))
    for name in readers:
        search.add_reader(name)
    return search.build_boundary()


class _BoundarySearch:
    """Collects a glob for each reader, or a proposal to rename whichever tool prevents one."""

    def __init__(self, names: list[str], writers: list[str]) -> None:
        self._names = names
        self._common_prefix = _find_common_prefix(names)
        self._separator = _find_usual_separator(names)
        self._writers_by_prefix: dict[str, list[str]] = {}
        for name in writers:
            for end in range(1, min(len(name), _MAX_NAME) + 1):
                self._writers_by_prefix.setdefault(_fold_name(name[:end]), []).append(name)
        self._globs: set[str] = set()
        self._proposals: dict[str, str] = {}

    def add_reader(self, name: str) -> None:
        prefixes = _list_prefixes(name)
        safe_prefix = next((prefix for prefix in prefixes if not self._list_writers(prefix)), None)
        if not _PLAIN_NAME.fullmatch(name) or self._is_confused_with_writer(name):
            self._propose_reader_name(name)
        elif safe_prefix and _is_writing_verb(_get_last_word(safe_prefix)):
            # `delete_*` may select only a preview today, but is not a rule to leave in a user's settings.
            self._propose_reader_name(name)
        elif safe_prefix:
            self._globs.add(f"{safe_prefix}*")
        elif not prefixes or (prefixes == [self._common_prefix] and _is_reading_verb(_get_last_word(name))):
            # A bare verb has no other tools to share a prefix with.
            self._globs.add(name)
        elif _is_reading_verb(_get_last_word(prefixes[-1])):
            for writer in self._list_writers(prefixes[-1]):
                if writer not in self._proposals:
                    self._propose_writer_name(writer, prefixes[-1])
        else:
            self._propose_reader_name(name)

    def build_boundary(self) -> PermissionBoundary:
        if not self._proposals:
            return PermissionBoundary(_drop_covered_globs(self._globs), {})
        taken = set(self._names)
        proposals = {}
        for name, proposal in self._proposals.items():
            # A proposal must not be the name of another tool.
            proposals[name] = self._join([*split_words(proposal), "info"]) if proposal in taken else proposal
            taken.add(proposals[name])
        return PermissionBoundary([], proposals)

    def _list_writers(self, prefix: str) -> list[str]:
        return self._writers_by_prefix.get(_fold_name(prefix), [])

    def _is_confused_with_writer(self, name: str) -> bool:
        return _fold_name(name) in map(_fold_name, self._list_writers(name))

    def _propose_reader_name(self, name: str) -> None:
        """Propose a name that starts with a reading verb."""
        front = self._common_prefix if name.startswith(self._common_prefix) else ""
        words = split_words(name.removeprefix(front))
        verb = next((word for word in words if _is_reading_verb(word) and word != "read"), "get")
        rest = [word for word in words if not _is_reading_verb(word)]
        self._proposals[name] = self._join([*split_words(front), verb, *rest])

    def _propose_writer_name(self, name: str, prefix: str) -> None:
        """Propose a name that no longer starts with `prefix`, which ends in a reading verb."""
        *front, verb = split_words(prefix)
        rest = [word for word in split_words(name[len(prefix) :]) if word not in ("and", "or")]
        if not rest or not _is_writing_verb(rest[0]):
            words = [*front, "run", *split_words(name)[len(front) :]]
        elif len(rest) == 1:
            words = [*front, *rest, verb]
        else:
            words = [*front, *rest]
        self._proposals[name] = self._join(words)

    def _join(self, words: list[str]) -> str:
        """Join words in the style of this server's names."""
        if self._separator:
            return self._separator.join(words)
        return words[0] + "".join(word.capitalize() for word in words[1:])


def _drop_covered_globs(globs: set[str]) -> list[str]:
    def is_covered(glob: str) -> bool:
        return any(other != glob and other.endswith("*") and glob.startswith(other[:-1]) for other in globs)

    return [glob for glob in sorted(globs) if not is_covered(glob)]


def _split_name(name: str) -> list[str]:
    return split_keeping_separators(name[:_MAX_NAME])


def _get_last_word(name: str) -> str:
    return _split_name(name)[-1]


def _fold_name(name: str) -> str:
    """Give the form in which names that some client cannot tell apart are equal."""
    return sanitize_name(name).lower()


def _is_writing_verb(word: str) -> bool:
    return find_action(extract_name_terms(word)) not in (None, "get")


def _is_reading_verb(word: str) -> bool:
    return find_action(extract_name_terms(word)) == "get"


def _list_prefixes(name: str) -> list[str]:
    """List a name's prefixes of whole words, up to its reading verb. A longer one is safe only by luck."""
    pieces = _split_name(name)[:-1]
    verb_index = next((index for index, piece in enumerate(pieces) if _is_reading_verb(piece)), len(pieces))
    return list(accumulate(pieces[: verb_index + 1]))


def _find_common_prefix(names: list[str]) -> str:
    """Find a word that nearly all names start with, such as `browser_`. Proposed names keep it."""
    if len(names) <= 3:
        return ""
    [(first, count)] = Counter(_split_name(name)[0] for name in names).most_common(1)
    is_verb = find_action(extract_name_terms(first)) is not None
    return first if count >= 0.8 * len(names) and not is_verb else ""


def _find_usual_separator(names: list[str]) -> str:
    counts = Counter(mark for name in names for mark in re.findall("[_-]", name))
    return max(counts, key=lambda mark: counts[mark], default="")
