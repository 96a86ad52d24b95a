"""A server's version number, and how large a change a step between two of them announces."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from msgspec import Struct

from mcpver.support.bump import BUMPS, Bump
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import show_value

# Stands in for the version of what is not released yet.
UNRELEASED = "unreleased"

# Semantic versions and PEP 440 alike. No separator of paths fits, so a version is safe as a file name.
_VERSION = (
    r"[vV]?((\d{1,14})(?:[.-](\d{1,14}))?(?:[.-](\d{1,14}))?((?:[.+-]?[A-Za-z]|[.+-]\d)[\w.+-]{0,60})?)"
)
_AFTER_THE_RELEASE = r"\+|[.-]?post|\.\d"
_FIRST_YEAR = 1990
_BUMP_BY_POSITION: tuple[Bump, ...] = ("major", "minor", "patch")
_BUMP_BY_POSITION_BELOW_1: tuple[Bump, ...] = ("major", "major", "minor")


class Version(Struct, frozen=True):
    """A version in the style of SemVer, PEP 440 or a calendar. `suffix` is what follows its numbers."""

    text: str
    numbers: tuple[int, int, int]
    suffix: str

    @classmethod
    def find(cls, text: str) -> "Version | None":
        """Reads a version, or gives None if the text is not one."""
        match = re.fullmatch(_VERSION, text.strip(), re.ASCII)
        if not match:
            return None
        return cls(match[1], (int(match[2]), int(match[3] or 0), int(match[4] or 0)), match[5] or "")

    @classmethod
    def parse(cls, text: str) -> "Version":
        """Reads a version, or raises McpverError."""
        if version := cls.find(text):
            return version
        raise McpverError(f"{show_value(text)} is not a version; write it as 1.2.0, 2.0.0-rc.1 or 2026.3.1")

    @property
    def identity(self) -> tuple[tuple[int, int, int], str]:
        """What makes two spellings the same version, as 1.0 and 1.0.0 are."""
        return self.numbers, self.suffix.lower()

    @property
    def is_calendar(self) -> bool:
        """Whether it starts with a year of four digits."""
        return self.numbers[0] >= _FIRST_YEAR

    @property
    def is_preview(self) -> bool:
        """Whether it is a pre-release, such as 2.0.0-rc.1."""
        return bool(self.suffix) and not re.match(_AFTER_THE_RELEASE, self.suffix)

    def precedes(self, other: "Version") -> bool:
        """Whether a package manager would sort this version before the other."""
        own, others = (self.numbers, not self.is_preview), (other.numbers, not other.is_preview)
        if own != others or self.suffix == other.suffix:
            return own < others
        return _suffix_precedes(self, other)

    def __lt__(self, other: "Version") -> bool:
        return self.precedes(other)

    def announces(self, previous: "Version") -> Bump:
        """The largest change that callers expect when this version follows `previous`.

        Below 1.0.0 each number counts for one size more, so 0.4.2 to 0.5.0 announces a major change.
        """
        if self.identity == previous.identity:
            return "none"
        positions = [index for index in range(3) if self.numbers[index] != previous.numbers[index]]
        if previous.is_preview:
            # 2.0.0-rc.1 has promised nothing yet that 2.0.0 could break.
            positions.append(max((index for index in range(3) if previous.numbers[index]), default=0))
        if not positions:
            return "patch"
        bumps = _BUMP_BY_POSITION if self.numbers[0] else _BUMP_BY_POSITION_BELOW_1
        return bumps[min(positions)]

    def next(self, bump: Bump, today: date | None = None) -> "Version":
        """The smallest later version that announces `bump`. With `today`, the next calendar version."""
        major, minor, patch = self.numbers
        if today:
            year = today.year if self.is_calendar else today.year % 100
            return _from_numbers(max((year, today.month, today.day), (major, minor, patch + 1)))
        candidates = [(major, minor, patch + 1), (major, minor + 1, 0), (major + 1, 0, 0)]
        if self.is_preview:
            candidates.insert(0, self.numbers)
        versions = map(_from_numbers, candidates)
        return next(
            version for version in versions if BUMPS.index(version.announces(self)) >= BUMPS.index(bump)
        )


def sort_versions(texts: Iterable[str | None]) -> list[str]:
    """Sorts those of the texts that are versions, oldest first and each once."""
    versions = {text for text in texts if text and Version.find(text)}
    # Two spellings of one version keep the order of their texts.
    return sorted(sorted(versions), key=Version.parse)


def _suffix_precedes(first: Version, second: Version) -> bool:
    """Orders two versions with the same numbers: by PEP 440 if it can read both, or else by SemVer."""
    import packaging.version
    import semver

    texts = [f"1.0.0{version.suffix}" for version in (first, second)]
    with suppress(packaging.version.InvalidVersion):
        # `public` leaves out a build number, which has no order.
        one, other = (packaging.version.Version(packaging.version.Version(text).public) for text in texts)
        # PEP 440 reads 2.0.0-1 as coming after 2.0.0, and npm as coming before.
        if one.is_prerelease == other.is_prerelease == first.is_preview:
            return one < other
    if all(map(semver.Version.is_valid, texts)):
        return semver.Version.parse(texts[0]) < semver.Version.parse(texts[1])
    return False


def _from_numbers(numbers: tuple[int, int, int]) -> Version:
    return Version(".".join(map(str, numbers)), numbers, "")
