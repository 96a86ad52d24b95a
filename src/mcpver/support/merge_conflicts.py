"""Recognises the markers that git leaves in a file when a merge has a conflict."""

import re

# Only the outer markers. A row of equals signs may also underline a heading.
_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


class MergeConflictError(ValueError):
    def __init__(self, line: int) -> None:
        super().__init__(f"it has an unresolved merge conflict at line {line}")
        self.line = line


def find_conflict_marker(text: str) -> int | None:
    """Give the offset of the first conflict marker, if there is one."""
    marker = _MARKER.search(text)
    return marker.start() if marker else None


def refuse_merge_conflict(text: str) -> None:
    """Raise MergeConflictError if the text has a conflict marker."""
    offset = find_conflict_marker(text)
    if offset is not None:
        raise MergeConflictError(text.count("\n", 0, offset) + 1)
