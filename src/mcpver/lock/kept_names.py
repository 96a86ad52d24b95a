"""Works out how an old name is served in place of its successors, and refuses what it cannot prove."""

from collections.abc import Sequence

from msgspec.structs import replace

from mcpver.findings.finding import Rename
from mcpver.lock.lock_file import Approvals, KeptName, LockedServer
from mcpver.lock.offer import LockedKind
from mcpver.migrations.declarations import Migration, Migrations, NameChange, ParameterChange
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


def declare_migrations(kept: KeptName) -> Migrations:
    """Gives the migrations as the planner takes them: a rename to the same name only renames parameters."""
    entries: list[Migration] = []
    for entry in kept.migrations.rename:
        if entry.old != entry.new:
            entries.append(entry)
        else:
            entries += [ParameterChange(entry.old, old, new, entry.kind) for old, new in entry.params.items()]
    return Migrations.of(entries)


def find_kept_names(server: LockedServer, kind: LockedKind, successor: str) -> list[str]:
    """Finds the old names under which a name is served."""
    return [
        name for name, kept in server.kept_names.get(kind, {}).items() if successor in list_successors(kept)
    ]


def keep_name(old: JsonObject, renames: Sequence[Rename], approvals: Approvals) -> KeptName:
    """Plans the calls of a definition that was renamed, or whose parameters were. `approvals` has its successors."""
    name, kind = renames[0].old, renames[0].kind
    if kind != "tool" and kind != "prompt":
        raise UnprovenNameError(f"{name} is a {kind}, and only a tool or a prompt can keep its name")
    entries = [
        NameChange(name, one.new, "forward", kind, one.params, one.constants, one.when) for one in renames
    ]
    kept = KeptName(old, Migrations(rename=tuple(entries)))
    successors = {one: _find_definition(name, one, approvals) for one in list_successors(kept)}
    if _is_plain(renames):
        return replace(kept, definition=successors[renames[0].new] | {"name": name})
    # `status` on unchanged servers starts without the comparison.
    from mcpver.lock.kept_name_proof import list_obstacles

    if obstacles := list_obstacles(kind, kept, successors):
        causes = join_names([shorten(cause, _MAX_CAUSE_LENGTH) for cause in obstacles], _CAUSES_SHOWN)
        target = "its new definition" if list(successors) == [name] else join_names(list(successors))
        raise UnprovenNameError(f"the calls of {name} may not work with {target}: {causes}")
    return kept


def shows_successor(kept: KeptName, approvals: Approvals) -> bool:
    """Tells whether a kept name is listed with its successor's own definition."""
    own = list_kept_renames(kept)
    successor = approvals.get(own[0].new)
    if not (_is_plain(own) and successor and successor.definition):
        return False
    return same_json(successor.definition | {"name": own[0].old}, kept.definition)


def keeps_parameters(kept: KeptName) -> bool:
    """Tells whether a kept name stands for one successor, some of whose parameters have other names."""
    first, *others = kept.migrations.rename
    return bool(first.params) and not (others or first.constants or first.when)


def follow_successors(
    kept: KeptName, before: Approvals, after: Approvals, renames: Sequence[Rename]
) -> KeptName | None:
    """Plans a kept name again, after its successors have changed, or they or their parameters were renamed.

    Gives None if the server has all the old names again.
    """
    own = list_kept_renames(kept)
    name = own[0].old
    if shows_successor(kept, before):
        return keep_name(kept.definition, [replace(one, old=name) for one in renames] or own, after)
    later = {rename.old: rename for rename in renames}
    if len(later) < len(renames) or any(one.merge or one.constants or one.when for one in renames):
        raise UnprovenNameError(f"{name} cannot follow {join_names(list(later))} through a merge or a split")
    # `status` on unchanged servers starts without the reading of schemas.
    from mcpver.lock.kept_parameters import join_renames

    followed = []
    for first in own:
        if second := later.get(first.new):
            between, new = (
                _find_definition(name, first.new, before),
                _find_definition(name, second.new, after),
            )
            followed.append(join_renames(first, second, kept.definition, between, new))
        else:
            followed.append(first)
    if _is_plain(followed) and followed[0].new == name:
        return None
    # As a merge, so that it keeps its own definition.
    return keep_name(kept.definition, [replace(one, merge=True) for one in followed], after)


def _is_plain(renames: Sequence[Rename]) -> bool:
    """Tells whether only the name differs for a caller, so that the successor's own definition can be shown."""
    first = renames[0]
    return len(renames) == 1 and not (first.merge or first.params or first.constants or first.when)


def _find_definition(kept_name: str, successor: str, approvals: Approvals) -> JsonObject:
    approval = approvals.get(successor)
    if approval is None or approval.definition is None:
        raise UnprovenNameError(f"{kept_name} needs {successor}, which is not approved")
    return approval.definition
