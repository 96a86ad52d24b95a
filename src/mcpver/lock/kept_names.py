"""Works out how an old name is served in place of its successors, and refuses what it cannot prove."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.findings.finding import Rename
from mcpver.lock.lock_file import Approvals, KeptName, LockedServer
from mcpver.lock.offer import LockedKind
from mcpver.migrations.declarations import Migrations, NameChange
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, same_json
from mcpver.support.phrasing import join_names, shorten

_CAUSES_SHOWN = 3
_MAX_CAUSE_LENGTH = 200


class UnprovenNameError(McpverError):
    """The calls by an old name were not shown to work with its successors."""


def list_successors(kept: KeptName) -> list[str]:
    """Names what the calls by a kept name reach."""
    return list(dict.fromkeys(entry.new for entry in kept.migrations.rename))


def list_kept_renames(kept: KeptName) -> list[Rename]:
    """Gives the renames that a client meets once the name is no longer kept."""
    return [
        Rename(
            kind=entry.kind,
            old=entry.old,
            new=entry.new,
            confidence=1.0,
            params=entry.params,
            constants=entry.constants,
            when=entry.when,
        )
        for entry in kept.migrations.rename
    ]


def find_kept_names(server: LockedServer, kind: LockedKind, successor: str) -> list[str]:
    """Finds the old names under which a name is served."""
    return [
        name for name, kept in server.kept_names.get(kind, {}).items() if successor in list_successors(kept)
    ]


def keep_name(old: JsonObject, renames: Sequence[Rename], approvals: Approvals) -> KeptName:
    """Plans the calls of a definition that was renamed. `approvals` has its successors."""
    name, kind = renames[0].old, renames[0].kind
    if kind != "tool" and kind != "prompt":
        raise UnprovenNameError(f"{name} is a {kind}, and only a tool or a prompt can keep its name")
    entries = [
        NameChange(name, one.new, "forward", kind, one.params, one.constants, one.when) for one in renames
    ]
    kept = KeptName(old, Migrations(rename=tuple(entries)))
    successors = _find_definitions(kept, approvals)
    if _is_plain(renames):
        return replace(kept, definition=successors[renames[0].new] | {"name": name})
    # `status` on unchanged servers starts without the comparison.
    from mcpver.lock.kept_name_proof import list_obstacles

    if obstacles := list_obstacles(kind, kept, successors):
        causes = join_names([shorten(cause, _MAX_CAUSE_LENGTH) for cause in obstacles], _CAUSES_SHOWN)
        raise UnprovenNameError(
            f"the calls of {name} may not work with {join_names(list(successors))}: {causes}"
        )
    return kept


def follow_successors(
    kept: KeptName, before: Approvals, after: Approvals, renames: Sequence[Rename]
) -> KeptName:
    """Plans a kept name again, after its successors have changed or were renamed themselves by `renames`."""
    own = list_kept_renames(kept)
    name, first = own[0].old, before.get(own[0].new)
    if _is_plain(own) and first and same_json((first.definition or {}) | {"name": name}, kept.definition):
        return keep_name(kept.definition, [replace(one, old=name) for one in renames] or own, after)
    new_names = {rename.old: rename.new for rename in renames}
    if not all(_is_plain([rename]) for rename in renames):
        raise UnprovenNameError(f"{name} cannot follow {join_names(list(new_names))} through another rename")
    # As a merge, so that it keeps its own definition.
    followed = [replace(one, new=new_names.get(one.new, one.new), merge=True) for one in own]
    return keep_name(kept.definition, followed, after)


def _is_plain(renames: Sequence[Rename]) -> bool:
    """Tells whether only the name differs for a caller, so that the successor's own definition can be shown."""
    first = renames[0]
    return len(renames) == 1 and not (first.merge or first.params or first.constants or first.when)


def _find_definitions(kept: KeptName, approvals: Approvals) -> dict[str, JsonObject]:
    definitions = {}
    for name in list_successors(kept):
        approval = approvals.get(name)
        if approval is None or approval.definition is None:
            raise UnprovenNameError(f"{kept.definition['name']} needs {name}, which is not approved")
        definitions[name] = approval.definition
    return definitions
