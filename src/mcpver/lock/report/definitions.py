"""Gives a report the approved and the offered definition of each pending change."""

from collections.abc import Sequence
from functools import cache

from mcpver.findings.finding import Finding
from mcpver.lock.review.change import PendingChange
from mcpver.lock.server_status import ServerStatus
from mcpver.render.definitions import DefinitionPair, FindDefinitions


def make_definition_finder(servers: Sequence[ServerStatus]) -> FindDefinitions:
    """Makes the function that finds the definitions of the change that a finding belongs to."""

    @cache
    def index_changes() -> dict[tuple[str, str], PendingChange]:
        return {
            (str(server.lock_path), change.compute_fingerprint(server.key)): change
            for server in servers
            for change in server.changes
        }

    def find(finding: Finding) -> list[DefinitionPair]:
        change = index_changes().get((finding.facts.get("lock", ""), finding.facts.get("change", "")))
        return _pair_definitions(change) if change else []

    return find


def _pair_definitions(change: PendingChange) -> list[DefinitionPair]:
    if not change.offered:
        return [DefinitionPair(change.approved, None)]
    params = {rename.new: rename.params for rename in change.all_renames}
    return [
        DefinitionPair(change.approved, offered, "" if name == change.name else name, params.get(name, {}))
        for name, offered in change.offered.items()
    ]
