"""What is counted of a call. The values of its arguments never are."""

from datetime import date

from msgspec import Struct

# Stands for a name, client or caller that is past a limit, or unknown.
OTHER = "(other)"


class UsageKey(Struct, frozen=True, order=True):
    """What a count is of: a call, or with `old_param`, one old parameter of a call."""

    kind: str
    # The server's name for it.
    tool: str
    old_name: str = ""
    old_param: str = ""
    client: str = ""
    caller: str = ""


class DailyCount(Struct, frozen=True):
    """The number of calls on one day. Zero means that the name was being watched on that day."""

    day: date
    use: UsageKey
    calls: int
