"""Matches the globs by which `deprecate` and `retire` take many names."""

from collections.abc import Iterable
from fnmatch import fnmatchcase


def is_glob(text: str) -> bool:
    """Tells whether a name has a wildcard."""
    return "*" in text or "?" in text


def select_matching(glob: str, names: Iterable[str]) -> list[str]:
    """Selects the names that match. A bracket stands for itself, because paths have them."""
    pattern = glob.replace("[", "[[]")
    return [name for name in names if fnmatchcase(name, pattern)]
