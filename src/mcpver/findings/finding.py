"""The result of a comparison."""

from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.protocol.contract import EntryKind
from mcpver.support.bump import BUMPS, Bump
from mcpver.support.json_value import Json, JsonObject

Level: TypeAlias = Literal["breaking", "review", "compatible"]
Side: TypeAlias = Literal["input", "output"]
WitnessKind: TypeAlias = Literal["rejected", "ignored", "missing", "default"]
FailOn: TypeAlias = Literal["breaking", "review", "never"]
SignOffKind: TypeAlias = Literal["migration", "approval"]
WordDiff: TypeAlias = tuple[tuple[Literal["same", "removed", "added"], str], ...]
AuditEffect: TypeAlias = Literal["fails-open", "fails-closed", "widened", "dead", "mention"]

# Worst first.
AUDIT_EFFECTS: tuple[AuditEffect, ...] = ("fails-open", "fails-closed", "widened", "dead", "mention")
LEVELS: tuple[Level, ...] = ("breaking", "review", "compatible")
UNDECIDED = "undecided"


class Witness(Struct, frozen=True):
    """A whole argument object, or a whole structured result, checked against both schemas."""

    side: Side
    kind: WitnessKind
    value: Json


class AuditSite(Struct, frozen=True, kw_only=True):
    """The permission rule, or the mention, that an audit's finding is about."""

    file: str
    line: int
    client: str
    # As it is written.
    entry: str
    effect: AuditEffect
    successor: str | None = None
    guessed: bool = False
    # The entry to add.
    suggestion: str | None = None


class Finding(Struct, frozen=True, kw_only=True):
    rule: str
    level: Level
    bump: Bump
    kind: EntryKind
    name: str
    path: str
    message: str
    fingerprint: str
    side: Side | None = None
    # The path as people write it. Where there is one, the message starts with it.
    place: str = ""
    witness: Witness | None = None
    word_diff: WordDiff = ()
    signed_off: SignOffKind | None = None
    # What to do about it: a command, or words that may end in one.
    remedy: str = ""
    # True if the remedy ends in an mcpver command, so that a report may append flags to it.
    remedy_ends_in_command: bool = False
    # The migration that it concerns, by its key.
    migration: tuple[str, ...] = ()
    site: AuditSite | None = None
    # What recorded calls, or a model, showed of it: lines for people, each with a label.
    evidence: tuple[tuple[str, str], ...] = ()
    # The same for programs, as more keys of its JSON. With `file` and `line`, it is shown there.
    facts: JsonObject = {}

    @property
    def is_problem(self) -> bool:
        """It is no change to the contract, but a fault that no sign-off mends."""
        return self.level == "breaking" and self.bump == "none"

    def fails(self, fail_on: FailOn) -> bool:
        return fail_on != "never" and (self.level in ("breaking", fail_on) or self.rule == UNDECIDED)

    @property
    def blocks(self) -> bool:
        """Does it keep a release from shipping?"""
        return self.level != "compatible" and not self.signed_off


def format_approve_command(fingerprint: str) -> str:
    return f"mcpver approve {fingerprint[:10]} --reason WHY"


class Rename(Struct, frozen=True, kw_only=True):
    """A successor. `old` equals `new` where only parameters were renamed."""

    kind: EntryKind
    old: str
    new: str
    confidence: float
    merge: bool = False
    declared: bool = False
    params: dict[str, str] = {}
    # The arguments that select the old behaviour on the successor.
    constants: JsonObject = {}
    # Those of `params` that are guesses, although the rest is declared.
    guessed_params: tuple[str, ...] = ()


class Size(Struct, frozen=True):
    """Estimated tokens of the whole tool list, and of each tool whose size changed."""

    old_tokens: int
    new_tokens: int
    tools: dict[str, tuple[int, int]]


class Comparison(Struct, frozen=True, kw_only=True):
    findings: tuple[Finding, ...]
    renames: tuple[Rename, ...]
    size: Size
    notes: tuple[str, ...] = ()

    @property
    def bump(self) -> Bump:
        """The smallest version bump that covers every finding."""
        return BUMPS[max((BUMPS.index(finding.bump) for finding in self.findings), default=0)]

    def fails(self, fail_on: FailOn = "breaking") -> bool:
        """Is there something to act on? What is undecided fails as a break does."""
        return any(finding.fails(fail_on) for finding in self.findings)


class GateObservations(Struct, frozen=True, kw_only=True):
    """What running a server, or a model, adds to the gate."""

    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    # By a tool's name in the baseline, the line for a change to its wording. "" is for the server's instructions.
    on_wording: dict[str, tuple[str, str]] = {}
