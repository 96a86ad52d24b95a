"""One difference between what was approved and what a server offers, and how the guard treats it."""

from typing import Literal, TypeAlias

from msgspec import Struct

from mcpver.findings.finding import Finding, Rename
from mcpver.findings.fingerprints import compute_fingerprint
from mcpver.lock.offer import LockedKind
from mcpver.support.json_value import JsonObject, encode_json, normalise_numbers

# served:  it changed, and the approved definition is still true, so the model keeps getting that one.
# held:    it stays listed under a notice, and its calls are refused.
# hidden:  it is new. It is not listed, and its calls are refused.
# missing: the server no longer offers it, and nothing seems to have taken its place.
Treatment: TypeAlias = Literal["served", "held", "hidden", "missing"]


class PendingChange(Struct, frozen=True, kw_only=True):
    """A change that waits for review. A renamed tool and its successors are one change."""

    kind: LockedKind
    name: str
    treatment: Treatment
    # None if it is new. It has this machine's own values, such as its time zone.
    approved: JsonObject | None
    # What an acceptance approves: the definition under this name if there is one, and those of its successors.
    offered: dict[str, JsonObject]
    findings: tuple[Finding, ...] = ()
    # Those of the findings for which it is held.
    causes: tuple[Finding, ...] = ()
    # The guesses that lead from this name to others.
    renames: tuple[Rename, ...] = ()
    # If the name stayed: the guess at its parameters that were renamed.
    parameter_rename: Rename | None = None
    # The name is denied, and so will its successors be.
    is_denied: bool = False

    @property
    def all_renames(self) -> tuple[Rename, ...]:
        """The guesses that `--keep-names` acts on: those at its successors, or the one at its parameters."""
        return (self.parameter_rename,) if self.parameter_rename else self.renames

    def compute_fingerprint(self, server_key: str) -> str:
        """Gives the fingerprint by which exactly these definitions are accepted."""
        return fingerprint_definitions(server_key, self.kind, self.name, self.offered)

    def fingerprint_findings(self, server_key: str) -> list[str]:
        """Gives a fingerprint for each finding. It too stands for exactly these definitions."""
        own = self.compute_fingerprint(server_key)
        return [compute_fingerprint(encode_json([own, finding.fingerprint])) for finding in self.findings]


def fingerprint_definitions(server_key: str, kind: LockedKind, name: str, definitions: JsonObject) -> str:
    """Hashes the definitions that a decision about one name would cover."""
    return compute_fingerprint(encode_json([server_key, kind, name, normalise_numbers(definitions)]))


class ListReview(Struct, frozen=True, kw_only=True):
    """The review of one of a server's lists. A name that was denied is in neither field."""

    # By name, the definitions that are as they were approved.
    unchanged: dict[str, JsonObject]
    changes: list[PendingChange]
