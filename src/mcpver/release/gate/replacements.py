"""Guesses how the calls of deprecated tools that are now gone could be forwarded to their replacements."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.diff.contract.contracts import compare_contracts
from mcpver.findings.finding import Rename
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract


def guess_replacement_renames(
    old: Contract, new: Contract, migrations: Migrations, open_enums: Sequence[str] = ()
) -> list[Rename]:
    """Gives the guesses that the gate's comparison leaves out, because a replacement is not a new name.

    A guess counts only if it agrees with the replacement that the deprecation names.
    """
    old_tools, new_tools = old.callables("tool"), new.callables("tool")
    replacements = {
        entry.tool: entry.replacement
        for entry in migrations.deprecate
        if not entry.retired and entry.tool in old_tools and entry.tool not in new_tools
    }
    if not replacements:
        return []
    # A replacement was served beside the deprecated tool, and only an added tool is a candidate.
    others = [tool for name, tool in old_tools.items() if name not in replacements.values()]
    comparison = compare_contracts(
        Contract(tools=tuple(others)),
        Contract(tools=tuple(new_tools.values())),
        open_enums,
        replace(migrations, deprecate=()),
    )
    return [
        rename
        for rename in comparison.renames
        if rename.old in replacements
        and not rename.declared
        and replacements[rename.old] in (None, rename.new)
    ]
