"""Which tools can carry a deprecation notice in `structuredContent`, as far as their releases tell."""

from collections.abc import Iterable

from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.protocol.output_notice import has_room_for_notice


def find_open_outputs(migrations: Migrations, contracts: Iterable[Contract]) -> tuple[str, ...]:
    """Finds the deprecated tools, and those with a renamed parameter or a conversion, that can always carry a notice.

    The output schema must have had room for one in every release, because a client may still validate
    against any of them. `contracts` is read only as far as needed.
    """
    candidates = {entry.tool for entry in migrations.deprecate}
    candidates |= {entry.tool for entry in migrations.rename_param if entry.kind == "tool"}
    candidates |= {entry.tool for entry in migrations.convert if entry.kind == "tool"}
    with_schema = set()
    remaining = iter(contracts)
    while candidates and (contract := next(remaining, None)):
        tools = contract.callables("tool")
        for name in candidates & tools.keys():
            schema = tools[name].get("outputSchema")
            if has_room_for_notice(schema):
                with_schema.add(name)
            elif schema is not None:
                candidates.remove(name)
    return tuple(sorted(candidates & with_schema))
