"""One difference between two schemas, and where it is."""

from enum import Enum, auto
from typing import TypeAlias

from msgspec import Struct

from mcpver.findings.finding import Witness
from mcpver.support.json_value import Json, pointer_step

# A step is a property name, a position in a tuple, or one of these two.
EACH_ITEM = -1
EACH_EXTRA = -2
Step: TypeAlias = str | int
Path: TypeAlias = tuple[Step, ...]


class ChangeKind(Enum):
    """For an input the old schema sends and the new one receives; for an output it is the reverse."""

    REFUSED = auto()  # The receiver refuses something that is sent.
    NEW_ENUM_VALUE = auto()  # The same, and only because the sender's enum has more values.
    REQUIRED = auto()  # The receiver requires a property that the sender may omit.
    FORMAT = auto()  # The receiver names a format that the sender does not promise.
    NULL_REFUSED = auto()  # The sender is marked `nullable`, and the receiver is not.
    RELAXED = auto()  # The receiver takes more than is sent.
    TYPE_LOST = auto()  # A parameter had a type, and has none.
    MAP_REPLACED = auto()  # A result could hold any keys, and now declares which.
    CLOSED = auto()  # The receiver refuses extra properties, on which the sender was silent.
    NULL_DROPPED = auto()  # The receiver refuses null, which is still its default.
    REQUIRED_WITH_DEFAULT = auto()
    UNDECIDED = auto()
    REMOVED = auto()
    RENAMED = auto()
    ADDED = auto()
    DEFAULT = auto()
    DESCRIPTION = auto()
    ANNOTATION = auto()


# Claims that a value is refused: a proof of containment overrules them.
REFUSALS = frozenset({ChangeKind.REFUSED, ChangeKind.NEW_ENUM_VALUE, ChangeKind.REQUIRED})


class SchemaChange(Struct, frozen=True):
    effect: ChangeKind
    path: Path
    detail: str = ""
    old: Json = None
    new: Json = None
    witness: Witness | None = None
    # For a rename: the new path, and how sure the guess is.
    successor: Path = ()
    confidence: float = 1.0
    # Names the variants of a union, or the case of a condition, where it concerns only those.
    scope: str = ""


def pointer(path: Path) -> str:
    """The path as a JSON Pointer into the value, with `*` for every item or extra property."""
    steps = ("*" if step in (EACH_ITEM, EACH_EXTRA) else pointer_step(str(step)) for step in path)
    return "".join(f"/{step}" for step in steps)


def dotted(path: Path) -> str:
    """The path as people write it: `fields[].ref`."""
    special = {EACH_ITEM: "[]", EACH_EXTRA: ".*"}
    steps = (f".{step}" if isinstance(step, str) else special.get(step, f"[{step}]") for step in path)
    return "".join(steps).removeprefix(".")
