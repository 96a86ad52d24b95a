"""What a maintainer declared about a change. It has one form in mcpver.toml, a release and a manifest."""

from collections.abc import Iterator
from datetime import date
from typing import Literal, NamedTuple, TypeAlias

from msgspec import UNSET, Struct, UnsetType, field

from mcpver.support.json_value import Json, JsonObject, encode_json, sort_keys

Mode: TypeAlias = Literal["forward", "listed", "error"]
CallableKind: TypeAlias = Literal["tool", "prompt"]
Cast: TypeAlias = Literal[
    "string", "number", "integer", "boolean",
    "to-json", "from-json", "to-list", "from-list", "join", "split", "to-unix", "from-unix",
]  # fmt: skip
KINDS: tuple[CallableKind, ...] = ("tool", "prompt")
MODES: tuple[Mode, ...] = ("forward", "listed", "error")


class MigrationKey(NamedTuple):
    """Identifies a migration across releases."""

    # The table of mcpver.toml that holds it, such as rename or convert.
    table: str
    kind: CallableKind
    # The tool or prompt. For a rename, this is the old name.
    name: str
    # The old path, for a renamed parameter or a conversion.
    parameter: str = ""
    # Tells apart the branches of one split, and the conversions of one path.
    variant: str = ""


class _Declared(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    sunset: date | None = None
    since: str | None = None
    retired: bool = False


class NameChange(_Declared, frozen=True):
    """A tool or prompt has a new name. Several with one `to` are a merge, and with one `from` a split."""

    old: str = field(name="from")
    new: str = field(name="to")
    mode: Mode
    kind: CallableKind = "tool"
    params: dict[str, str] = {}
    constants: JsonObject = field(name="set", default_factory=dict)
    # The arguments that select this branch of a split. They are not forwarded.
    when: JsonObject = {}
    # For one tool of a family: the `from` of the entry in mcpver.toml that it was expanded from, such as "*".
    family: str | None = None

    @property
    def is_family(self) -> bool:
        """Whether this entry of mcpver.toml stands for many renames, which are its members."""
        return "*" in self.old

    @property
    def key(self) -> MigrationKey:
        branch = encode_json(sort_keys(self.when)).decode() if self.when else ""
        return MigrationKey("rename", self.kind, self.old, variant=branch)


class ParameterChange(_Declared, frozen=True):
    """A parameter has a new name. Both are accepted, and the new one is forwarded."""

    tool: str
    old: str = field(name="from")
    new: str = field(name="to")
    kind: CallableKind = "tool"

    @property
    def key(self) -> MigrationKey:
        return MigrationKey("rename_param", self.kind, self.tool, self.old)


class Deprecation(_Declared, frozen=True):
    """A tool is still served, beside its replacement."""

    tool: str
    replacement: str | None = None

    @property
    def key(self) -> MigrationKey:
        return MigrationKey("deprecate", "tool", self.tool)


class ValueChange(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One old value and its replacement. Without one, the parameter is omitted."""

    old: Json = field(name="from")
    new: Json | UnsetType = field(name="to", default=UNSET)


class Conversion(_Declared, frozen=True):
    """The value of a parameter, or of a field of the result, has a new form or place. It is stated from old to new."""

    # The name that the old caller uses.
    tool: str
    # One of these two has the old path.
    param: str | None = None
    result: str | None = None
    to: str | None = None
    kind: CallableKind = "tool"
    # At most one operation. With none, the value only moves.
    values: tuple[ValueChange, ...] = ()
    cast: Cast | None = None
    scale: int | float | None = None
    default: Json | UnsetType = UNSET
    copy: str | None = None
    drop: bool = False
    # For the casts `join` and `split`. Default: a comma.
    separator: str | None = None
    # For the casts `to-unix` and `from-unix`. Default: seconds.
    unit: Literal["s", "ms"] | None = None

    @property
    def path(self) -> str:
        """The old path, in the arguments or in the result."""
        return self.param or self.result or ""

    @property
    def operations(self) -> list[str]:
        """The keys of the operations that it gives. A valid entry has at most one."""
        given = {
            "values": bool(self.values),
            "cast": self.cast is not None,
            "scale": self.scale is not None,
            "default": self.default is not UNSET,
            "copy": self.copy is not None,
            "drop": self.drop,
        }
        return [name for name, is_given in given.items() if is_given]

    @property
    def is_fill(self) -> bool:
        """Whether it supplies a missing value."""
        return self.default is not UNSET or self.copy is not None

    @property
    def key(self) -> MigrationKey:
        side = "param" if self.result is None else "result"
        return MigrationKey(
            "convert", self.kind, self.tool, self.path, f"{side} {self.cast or ''.join(self.operations)}"
        )


class Removal(_Declared, frozen=True):
    """A tool or prompt has no successor, whatever a comparison would guess."""

    tool: str
    kind: CallableKind = "tool"

    @property
    def key(self) -> MigrationKey:
        return MigrationKey("remove", self.kind, self.tool)


Migration: TypeAlias = NameChange | ParameterChange | Deprecation | Conversion | Removal


def target_of(migration: Migration) -> str:
    """Names what a migration applies to, as TOOL or TOOL.PARAM. `mcpver retire` takes this form."""
    key = migration.key
    return ".".join(part for part in (key.name, key.parameter) if part)


class Migrations(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """All the migrations of a server, in the tables that mcpver.toml has for them."""

    rename: tuple[NameChange, ...] = ()
    rename_param: tuple[ParameterChange, ...] = ()
    deprecate: tuple[Deprecation, ...] = ()
    convert: tuple[Conversion, ...] = ()
    remove: tuple[Removal, ...] = ()

    @classmethod
    def of(cls, entries: "list[Migration]") -> "Migrations":
        """Sorts a mixed list of migrations into their tables."""
        return cls(
            rename=tuple(entry for entry in entries if isinstance(entry, NameChange)),
            rename_param=tuple(entry for entry in entries if isinstance(entry, ParameterChange)),
            deprecate=tuple(entry for entry in entries if isinstance(entry, Deprecation)),
            convert=tuple(entry for entry in entries if isinstance(entry, Conversion)),
            remove=tuple(entry for entry in entries if isinstance(entry, Removal)),
        )

    def entries(self) -> Iterator[Migration]:
        yield from self.rename
        yield from self.rename_param
        yield from self.deprecate
        yield from self.convert
        yield from self.remove

    @property
    def forwards_calls(self) -> bool:
        """Whether some old calls are to keep working, which takes a runtime."""
        aliases = [entry for entry in self.rename if entry.mode != "error"]
        return any(not entry.retired for entry in (*aliases, *self.rename_param, *self.convert))

    def by_key(self) -> dict[tuple[str, ...], Migration]:
        return {entry.key: entry for entry in self.entries()}
