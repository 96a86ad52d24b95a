"""The names that one group of callers sees, and what a call by each name does."""

from collections.abc import Mapping

from msgspec import Struct

from mcpver.migrations.declarations import Conversion, MigrationKey, ParameterChange
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.steps.step import Step
from mcpver.rewrite.notices import Notice
from mcpver.rewrite.schema_checks import SchemaCheck
from mcpver.rewrite.usage_counts import UsageKey
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import Json, JsonObject, as_object, same_json


class OldParameter(Struct, frozen=True, kw_only=True):
    """What becomes of a call that needs one renamed parameter, or one conversion."""

    migration: ParameterChange | Conversion
    # The old path. Its use is counted under this, and the tool that the migration names.
    path: str
    notice: Notice | None = None
    # Set once it is retired.
    refusal: str = ""
    # Every call needs it, because it converts the result.
    is_of_result: bool = False
    # For a conversion: the input schema before it.
    old_input: SchemaCheck | None = None


class RefusedPath(Struct, frozen=True):
    """A place in the forwarded arguments at which a pinned call may have no value, and what its caller is told."""

    path: FieldPath
    refusal: str


class PinnedParameters(Struct, frozen=True, kw_only=True):
    """The names at the top of a pinned call's arguments."""

    listed: frozenset[str]
    # Also those that were already old in the pinned release.
    accepted: frozenset[str]
    # Names that the migrations mention, and that the pinned release did not have.
    hidden: frozenset[str]
    # A caller's value for one of these is replaced, so it needs no refusal.
    fixed: frozenset[str]


class Forwarding(Struct, frozen=True, kw_only=True):
    """How the calls of one branch of a plan are served."""

    branch: Branch
    # The name under which a call counts as deprecated use. It is empty for a current name.
    old_name: str = ""
    # What every call is told in place of being forwarded.
    refusal: str = ""
    notices: tuple[Notice, ...] = ()
    old_parameters: dict[MigrationKey, OldParameter] = {}
    # The schemas that the callers of an alias or a pin hold, as far as they are known.
    old_input: SchemaCheck | None = None
    old_output: SchemaCheck | None = None
    # The output schema that callers of this name may still hold has room for a notice.
    has_open_output: bool = False
    pinned_parameters: PinnedParameters | None = None
    refused_paths: tuple[RefusedPath, ...] = ()

    def build_usage_key(self, kind: str, name: str, parameter: OldParameter) -> UsageKey:
        """Builds the key under which the use of an old parameter is counted, for a call by `name`."""
        target, tool = self.branch.target, parameter.migration.tool
        if tool == name:
            return UsageKey(kind, target, self.old_name, parameter.path)
        return UsageKey(kind, target, "" if tool == target else tool, parameter.path)


class Listing(Struct, frozen=True, kw_only=True):
    """How a name's entry in a list differs from that of its target."""

    notices: tuple[Notice, ...] = ()
    # Its schemas are shown in place of the target's.
    old_definition: JsonObject | None = None
    has_old_description: bool = False
    # Without an old definition, the target's input schema is shown without these paths and with these steps undone.
    hidden_paths: tuple[FieldPath, ...] = ()
    undone_steps: tuple[Step, ...] = ()
    # The server's names of parameters, with those that stand for them in descriptions.
    shown_words: dict[str, str] = {}


class ProfileVariant(Struct, frozen=True, kw_only=True):
    """How a name is served in a profile that has, or had, its own definition of the tool."""

    profile: str
    # By the server's name of a tool: the fields of its definition that tell this profile from the default one.
    marks: dict[str, JsonObject]
    entry: "ViewEntry"

    def fits(self, tools: Mapping[str, Json]) -> bool:
        """Whether a caller who is listed these tools is in this profile."""
        return all(
            same_json(as_object(tools.get(name)).get(key), value)
            for name, fields in self.marks.items()
            for key, value in fields.items()
        )


class ViewEntry(Struct, frozen=True, kw_only=True):
    """A tool or prompt name that callers may send, and how its calls are forwarded."""

    kind: str
    name: str
    # The name that migrations know it by. It differs from `name` only on a surface.
    declared_name: str
    # Only a split has more than one. The first whose branch takes a call gets it.
    forwardings: tuple[Forwarding, ...]
    # A rename has replaced this name, so the server should no longer have it.
    is_old: bool = False
    # None if it is not listed.
    listing: Listing | None = None
    # The first that fits a caller takes this entry's place.
    variants: tuple[ProfileVariant, ...] = ()

    def choose_variant(self, tools: Mapping[str, Json]) -> "ViewEntry":
        """Gives the entry for a caller to whom the server lists these tools, by name."""
        return next((variant.entry for variant in self.variants if variant.fits(tools)), self)

    @property
    def plan(self) -> Plan:
        return Plan(self.kind, self.name, tuple(forwarding.branch for forwarding in self.forwardings))

    @property
    def listed_targets(self) -> list[str]:
        """The server's names beside which it is listed. A split whose name stays is listed as itself."""
        targets = self.plan.targets
        return [self.declared_name] if self.declared_name in targets else targets

    def find_forwarding(self, branch: Branch | None) -> Forwarding | None:
        """Finds how one of its branches is served."""
        for forwarding in self.forwardings:
            if forwarding.branch is branch:
                return forwarding
        return None


class NameView:
    """The names that one group of callers sees: the current ones, a pinned release's or a customer's.

    A name without an entry passes untouched, unless the view is a pin.
    """

    def __init__(
        self,
        entries: list[ViewEntry],
        title: str = "the current names",
        *,
        pin: str | None = None,
        shown_names: dict[str, str] | None = None,
        hides_names: bool = False,
    ) -> None:
        self.title, self.pin = title, pin
        # True for a pin and a surface, which must keep their callers from some of the server's names.
        self.hides_names = hides_names
        # The server's names of tools, with those that stand for them in descriptions.
        self.shown_names = shown_names or {}
        self.entries = {(entry.kind, entry.name): entry for entry in entries}
        self.plans = {key: entry.plan for key, entry in self.entries.items()}
        self.targets = {target for plan in self.plans.values() for target in plan.targets}
        # The server's tools whose definitions show which profile a caller is in.
        self.varying_tools = {name for entry in entries for one in entry.variants for name in one.marks}
        self._listed: dict[tuple[str, str], list[ViewEntry]] = {}
        for entry in self.entries.values():
            if entry.listing:
                for target in entry.listed_targets:
                    self._listed.setdefault((entry.kind, target), []).append(entry)

    def listed_for(self, kind: str, target: str) -> list[ViewEntry]:
        """Returns the entries that a list shows for one of the server's own names."""
        return self._listed.get((kind, target), [])

    def watched(self) -> list[UsageKey]:
        """Lists each deprecated name, parameter and conversion whose calls this view counts."""
        keys = []
        for entry in self.entries.values():
            for forwarding in entry.forwardings:
                if forwarding.old_name:
                    keys.append(UsageKey(entry.kind, forwarding.branch.target, forwarding.old_name))
                for parameter in forwarding.old_parameters.values():
                    keys.append(forwarding.build_usage_key(entry.kind, entry.declared_name, parameter))
        return list(dict.fromkeys(keys))


def build_refused_entry(kind: str, name: str, refusal: str) -> ViewEntry:
    """Builds the entry for a name that is not listed, and whose every call gets an error."""
    forwarding = Forwarding(branch=Branch(target=name), refusal=refusal)
    return ViewEntry(kind=kind, name=name, declared_name=name, forwardings=(forwarding,))
