"""What the counts say of a server's deprecated names."""

from datetime import date
from typing import Literal, TypeAlias

from msgspec import UNSET, Struct, UnsetType

UsageVerdict: TypeAlias = Literal["safe-to-retire", "still-used", "not-enough-data"]


class CallerUsage(Struct, frozen=True):
    """How often one caller used a deprecated name, through one client program."""

    client: str
    caller: str
    calls: int
    last_used: date


class DeprecatedUsage(Struct, frozen=True, kw_only=True):
    """The use of one deprecated name or parameter, and whether it is safe to retire."""

    kind: str
    # TOOL or TOOL.PARAM, as `mcpver retire` takes it.
    name: str
    # The parts of a split are joined by " or ".
    replacement: str | None
    # For a conversion: what it does to the value.
    conversion: str = ""
    sunset: date | None
    retired: bool
    verdict: UsageVerdict
    reason: str
    calls: int
    # Calls on each day, oldest first. None for a day on which nothing was watching.
    daily: tuple[int | None, ...]
    callers: tuple[CallerUsage, ...]


class KeyChange(Struct, frozen=True):
    """Tells a dashboard that the key `old` is now `new`. With `set`, it is only a part of `new`.

    With `when`, only the calls of `old` that have those arguments are now `new`.
    """

    kind: str
    old: str
    new: str
    set: dict[str, object] = {}
    when: dict[str, object] | UnsetType = UNSET


class ToolCalls(Struct, frozen=True):
    """All calls of one tool or prompt under its current name, in total and by client."""

    kind: str
    name: str
    calls: int
    clients: dict[str, int]


class UsageReport(Struct, frozen=True, kw_only=True):
    """The result of `mcpver usage`."""

    server: str
    source: str
    first_day: date
    last_day: date
    names: tuple[DeprecatedUsage, ...]
    tools: tuple[ToolCalls, ...]
    key_map: tuple[KeyChange, ...]
