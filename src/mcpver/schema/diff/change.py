"""One difference between two schemas, and where it is."""

from enum import Enum, auto

from msgspec import Struct

from mcpver.findings.finding import Witness
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json


class ChangeKind(Enum):
    """What a change does. The package's docstring explains "sender" and "receiver"."""

    REFUSED = auto()  # The receiver refuses something that is sent.
    NEW_ENUM_VALUE = auto()  # The same, and only because the sender's enum has more values.
    REQUIRED = auto()  # The receiver requires a property that the sender may omit.
    FORMAT = auto()  # The receiver names a format that the sender does not promise.
    NULL_REFUSED = auto()  # The sender is marked `nullable`, and the receiver is not.
    RELAXED = auto()  # The receiver accepts more than is sent.
    TYPE_LOST = auto()  # A parameter had a type, and now has none.
    MAP_REPLACED = auto()  # A result could hold any keys, and now declares its fields.
    CLOSED = auto()  # The receiver restricts undeclared properties, which the sender did not mention.
    NULL_DROPPED = auto()  # The receiver refuses null, which is still its default.
    REQUIRED_WITH_DEFAULT = auto()  # A parameter is now required, although it has a default.
    UNDECIDED = auto()  # The change could be proved neither safe nor breaking.
    REMOVED = auto()  # A property was removed.
    RENAMED = auto()  # A property was renamed.
    ADDED = auto()  # A property was added.
    DEFAULT = auto()  # The default of a parameter changed.
    DESCRIPTION = auto()  # A description changed.
    ANNOTATION = auto()  # Something else changed that does not affect which values are valid.


# The kinds that say that a value is refused. They are dropped if the engine proves that none is.
REFUSALS = frozenset({ChangeKind.REFUSED, ChangeKind.NEW_ENUM_VALUE, ChangeKind.REQUIRED})


class SchemaChange(Struct, frozen=True):
    """One difference between two schemas. The `diff` package turns it into a finding."""

    effect: ChangeKind
    # Where it is, in a value of the old schema.
    path: FieldPath
    # What changed, in words.
    detail: str = ""
    old: Json = None
    new: Json = None
    witness: Witness | None = None
    # For a rename: the new path, and how sure the guess is.
    successor: FieldPath = ()
    confidence: float = 1.0
    # If it concerns only some variants of a union, or one case of a condition: their label.
    scope: str = ""
