"""The finding, which every command reports, and the results that hold findings."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.protocol.contract import EntryKind
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.json_value import Json, JsonObject

Level: TypeAlias = Literal["breaking", "review", "compatible"]
# Whether a finding is about a tool's arguments or about its result.
Side: TypeAlias = Literal["input", "output"]
WitnessKind: TypeAlias = Literal["rejected", "ignored", "missing", "default"]
FailOn: TypeAlias = Literal["breaking", "review", "any", "never"]
SignOffKind: TypeAlias = Literal["migration", "approval"]
# Which old calls of a name work: all of them, all of them under a pin, only some, or none.
CoverageStatus: TypeAlias = Literal["all", "pinned", "some", "none"]
# How a text changed: its runs of words in order, each marked with what happened to it.
WordDiff: TypeAlias = tuple[tuple[Literal["same", "removed", "added"], str], ...]
# What a change does to a permission rule. Each value is the id of a rule in `rules.audit`.
AuditEffect: TypeAlias = Literal["fails-open", "fails-closed", "widened", "dead", "mention"]

# Both are in order from the most serious to the least.
AUDIT_EFFECTS: tuple[AuditEffect, ...] = ("fails-open", "fails-closed", "widened", "dead", "mention")
LEVELS: tuple[Level, ...] = ("breaking", "review", "compatible")

# The id of the rule for a change that could be proved neither safe nor breaking.
UNDECIDED = "undecided"


class Witness(Struct, frozen=True):
    """An example that proves a break: the whole arguments of a call, or a whole structured result.

    Its `kind` says what happens to `value`:

    - "rejected": one schema accepts it, and the other refuses it.
    - "ignored": the call has an argument that the new schema does not declare.
    - "missing": the old result has a field that the new schema does not declare.
    - "default": the call omits a parameter whose default changed.
    """

    side: Side
    kind: WitnessKind
    value: Json


class TextEdit(Struct, frozen=True):
    """A description, or the instructions, before and after an edit."""

    old: str
    new: str


class NewText(Struct, frozen=True):
    """Something that a definition says and did not say before. Reports never cut it."""

    # Where it stands in the definition, such as `inputSchema.properties.query.description`.
    place: str
    # A string as it is, and any other value as JSON.
    text: str


class DeprecationNotice(Struct, frozen=True):
    """A definition's own statement that it is deprecated."""

    # The tool or parameter that it tells callers to use, if it names one that exists.
    replacement: str | None = None


class AuditSite(Struct, frozen=True, kw_only=True):
    """The permission rule, or the mention, that an audit's finding is about."""

    file: str
    line: int
    client: str
    # The rule or the mention, as it is written in the file.
    entry: str
    effect: AuditEffect
    # The tool's new name, and whether mcpver guessed that rename.
    successor: str | None = None
    guessed: bool = False
    # The entry that the user should add to the file.
    suggestion: str | None = None


class Finding(Struct, frozen=True, kw_only=True):
    """One change or problem that mcpver reports. `FindingSubject.finding` makes one."""

    # The id of its rule, which gives it its level and its bump.
    rule: str
    level: Level
    bump: Bump
    # The tool, prompt, resource or server that it is about.
    kind: EntryKind
    name: str
    # A JSON Pointer into the arguments or the result, or "" if it is not about one place there.
    path: str
    # What happened, without the place or the clients. `message` puts the three together.
    detail: str
    # Identifies the change from one run to the next. A stored sign-off refers to it.
    fingerprint: str
    side: Side | None = None
    # The path as people write it, such as `fields[].ref`. If there is one, the message starts with it.
    place: str = ""
    # The clients that it concerns, such as "legacy clients", if that is not all of them.
    only_for: str = ""
    # The profiles in which it occurs. Empty if the server has none.
    profiles: tuple[str, ...] = ()
    witness: Witness | None = None
    word_diff: WordDiff = ()
    text_edit: TextEdit | None = None
    # What a model can read because of this change.
    new_text: tuple[NewText, ...] = ()
    deprecation: DeprecationNotice | None = None
    # Its fingerprints under the other rules that a version of mcpver may have given the same change.
    other_fingerprints: tuple[str, ...] = ()
    # What allows it to ship, if anything does.
    signed_off: SignOffKind | None = None
    # What to do about it: a command, or words that may end in one.
    remedy: str = ""
    # True if the remedy ends in an mcpver command, so that a report may append flags to it.
    remedy_ends_in_command: bool = False
    # If the remedy is the command that signs it off: the flags that follow that command. With these, a
    # report can write one command for a group of findings.
    approve_flags: str | None = None
    # The mcpver command that would keep old callers working. Reports put it before the `remedy`.
    repair: str = ""
    # The mcpver command that would let old calls through with a loss. Reports put it after the `remedy`.
    lossy_repair: str = ""
    # The key of the migration that it concerns.
    migration: tuple[str, ...] = ()
    site: AuditSite | None = None
    # What recorded calls or a model showed about it, as (label, text) lines for people to read.
    evidence: tuple[tuple[str, str], ...] = ()
    # The same evidence for programs, as more keys of its JSON. If it has `file` and `line`, reports
    # show the finding at that place.
    facts: JsonObject = {}

    @property
    def description(self) -> str:
        """What happened, for which clients and in which profiles, without the place."""
        text = f"{self.detail} (only for {self.only_for})" if self.only_for else self.detail
        return f"{text} ({describe_profiles(self.profiles)})" if self.profiles else text

    @property
    def message(self) -> str:
        """The whole finding in words."""
        return f"{self.place}: {self.description}" if self.place else self.description

    @property
    def fingerprints(self) -> tuple[str, ...]:
        """Each fingerprint by which a stored sign-off may name it."""
        return (self.fingerprint, *self.other_fingerprints)

    @property
    def is_problem(self) -> bool:
        """Whether this is a fault to fix, and not a change to the contract that could be signed off."""
        return self.level == "breaking" and self.bump == "none"

    def fails(self, fail_on: FailOn) -> bool:
        """Tells whether this finding fails a command. An undecided change fails just as a break does."""
        if fail_on == "never":
            return False
        if fail_on == "any":
            return True
        return self.level in ("breaking", fail_on) or self.rule == UNDECIDED

    @property
    def blocks(self) -> bool:
        """Whether this finding keeps a release from shipping."""
        return self.level != "compatible" and not self.signed_off


def describe_profiles(names: Sequence[str]) -> str:
    """Names profiles for a message, as in "profiles default, admin"."""
    return f"{'profile' if len(names) == 1 else 'profiles'} {', '.join(names)}"


def format_approve_command(fingerprint: str) -> str:
    """Writes the command that signs off the finding with this fingerprint."""
    return f"mcpver approve {fingerprint[:10]} --reason WHY"


class Rename(Struct, frozen=True, kw_only=True):
    """A tool, prompt or resource that has a new name. `old` equals `new` if only parameters were renamed."""

    kind: EntryKind
    old: str
    new: str
    confidence: float
    # True if the tool was merged with others into the new one.
    merge: bool = False
    # True if the rename was declared, and not guessed.
    declared: bool = False
    # The new path of each renamed parameter, by its old path.
    params: dict[str, str] = {}
    # The fixed arguments that make the new tool behave like the old one.
    constants: JsonObject = {}
    # The keys of `params` that are guesses, although the rename itself is declared.
    guessed_params: tuple[str, ...] = ()
    # For one part of a split: the arguments that select it. A split has one rename for each part.
    when: JsonObject = {}
    # For one member of a declared family: the `from` of its entry, such as "*".
    family: str | None = None


class CoverageGap(Struct, frozen=True):
    """Some of the old calls of one name, which do not simply work."""

    # Which calls they are and what becomes of them, as a clause without a full stop.
    reason: str
    # One such call, or result, in the old caller's terms. None if there is none to show.
    witness: Witness | None = None


class Coverage(Struct, frozen=True, kw_only=True):
    """What becomes of the calls that the old release accepted under one name."""

    kind: EntryKind
    name: str
    # The names that its calls reach. Empty if it has no declared successor, so that every call fails.
    targets: tuple[str, ...]
    # For one member of a declared family: the `from` of its entry, such as "*".
    family: str | None = None
    # The calls that do not work, even under a pin.
    failing: tuple[CoverageGap, ...] = ()
    # The calls that work only under a pin.
    pin_only: tuple[CoverageGap, ...] = ()

    @property
    def status(self) -> CoverageStatus:
        """Which of its old calls work, in one word."""
        if not self.targets:
            return "none"
        if self.failing:
            return "some"
        return "pinned" if self.pin_only else "all"


class Size(Struct, frozen=True):
    """The estimated size of the old and the new tool list, in tokens."""

    old_tokens: int
    new_tokens: int
    # The (old, new) size of each tool whose size changed.
    tools: dict[str, tuple[int, int]]


class Comparison(Struct, frozen=True, kw_only=True):
    """Everything that differs between two contracts."""

    findings: tuple[Finding, ...]
    renames: tuple[Rename, ...]
    size: Size
    notes: tuple[str, ...] = ()
    # One for each old name that changed or has a migration.
    coverage: tuple[Coverage, ...] = ()

    @property
    def bump(self) -> Bump:
        """The smallest version bump that covers every finding."""
        return max((finding.bump for finding in self.findings), key=BUMPS.index, default=BUMPS[0])

    def fails(self, fail_on: FailOn = "breaking") -> bool:
        """Tells whether any finding is at least as serious as `fail_on`. An undecided one counts as breaking."""
        return any(finding.fails(fail_on) for finding in self.findings)


class GateObservations(Struct, frozen=True, kw_only=True):
    """What the release gate learned beyond the contracts, such as by replaying calls or by asking a model."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    # The (label, text) evidence to show on a change to a tool's wording, by the tool's old name.
    # The key "" is for the server's instructions.
    on_wording: dict[str, tuple[str, str]] = {}
