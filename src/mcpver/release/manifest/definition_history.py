"""The definitions that each release changed, so that a runtime can convert calls and show old schemas."""

from mcpver.migrations.declarations import Migrations
from mcpver.migrations.history import list_definition_changes
from mcpver.protocol.contract import Contract
from mcpver.support.json_value import Json, JsonObject, sort_keys
from mcpver.support.version import UNRELEASED

_KEPT_KEYS = ("name", "title", "description", "inputSchema", "outputSchema", "arguments")


class DefinitionHistory:
    """Collects a manifest's `history`, one release at a time and oldest first."""

    def __init__(self) -> None:
        self._latest = Contract(tools=(), prompts=())
        self._changes: dict[str, dict[str, dict[str, JsonObject | None]]] = {}

    def add(self, version: str, contract: Contract) -> None:
        """Records how this release's definitions differ from those of the one before."""
        # A release that does not say which prompts it had is taken to have kept them.
        prompts = self._latest.prompts if contract.prompts is None else _shorten_all(contract, "prompt")
        shortened = Contract(tools=_shorten_all(contract, "tool"), prompts=prompts)
        changes = list_definition_changes([("old", self._latest), ("new", shortened)])["new"]
        self._changes[version] = {kind: sort_keys(dict(by_name)) for kind, by_name in changes.items()}
        self._latest = shortened

    def changes_for(self, migrations: Migrations) -> dict[str, dict[str, dict[str, JsonObject | None]]]:
        """Gives the history. The unreleased state is left out if neither it nor the migrations have any news."""
        has_news = self._changes.get(UNRELEASED) or any(e.since == UNRELEASED for e in migrations.entries())
        if has_news:
            return self._changes
        return {version: changes for version, changes in self._changes.items() if version != UNRELEASED}


def _shorten_all(contract: Contract, kind: str) -> tuple[Json, ...]:
    definitions = contract.callables(kind).values()
    return tuple({key: whole[key] for key in _KEPT_KEYS if key in whole} for whole in definitions)
