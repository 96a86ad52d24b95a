"""How the parameters of a pinned tool differ from those of today's, beyond what the migrations map."""

from mcpver.migrations.declarations import Route
from mcpver.migrations.manifest import Signature
from mcpver.rewrite.arguments import MoveLevels, find_destination, plan_moves
from mcpver.rewrite.unquoted_paths import format_step, format_unquoted_path, parse_unquoted_path
from mcpver.support.field_path import EACH_ITEM, FieldPath


class ParameterDrift:
    """Compares the parameters of a tool in a pinned release with those of its successor today."""

    def __init__(self, old: Signature, route: Route, new: Signature) -> None:
        levels = plan_moves(route.params)
        # Where each old parameter ends up. A nested name may be declared under its parent's new name.
        destinations = {path: find_destination(parse_unquoted_path(path), levels) for path in old.params}
        new_paths = set(map(parse_unquoted_path, new.params))
        required = set(map(parse_unquoted_path, new.required))
        fixed = _with_parents(set(map(parse_unquoted_path, route.constants)))
        may_be_sent = _with_parents(set(destinations.values())) | fixed
        always_sent = _with_parents({destinations[path] for path in old.required}) | fixed

        # Old paths, each with its new path.
        self.renamed = _find_renamed(destinations, route, levels)
        # Old parameters that have no place in the new tool.
        self.removed = _find_removed(destinations, new_paths, self.renamed)
        # New parameters that old callers know nothing of, and those of them that are required.
        self.added = _find_added(may_be_sent, new_paths)
        self.added_required = [format_unquoted_path(path) for path in self.added if path in required]
        # Old parameters that were optional and are now required.
        self.made_required = [
            path
            for path, new_path in destinations.items()
            if new_path in required and new_path not in always_sent
        ]


def _find_renamed(destinations: dict[str, FieldPath], route: Route, levels: MoveLevels) -> dict[str, str]:
    move_targets = {move.parents + move.new for level in levels for move in level}
    renamed = {}
    for path, new_path in destinations.items():
        old_path = parse_unquoted_path(path)
        has_new_name = new_path in move_targets and new_path[-1] != old_path[-1]
        if new_path != old_path and (path in route.params or has_new_name):
            renamed[path] = format_unquoted_path(new_path)
    return renamed


def _find_removed(
    destinations: dict[str, FieldPath], new_paths: set[FieldPath], renamed: dict[str, str]
) -> list[str]:
    described = _find_described_objects(new_paths)
    # An object may live on in the parameters that were moved out of it.
    emptied = _with_parents({_find_parent(parse_unquoted_path(path)) for path in renamed})
    removed = []
    for path, new_path in destinations.items():
        is_missing = new_path not in new_paths and _find_parent(new_path) in described
        if is_missing and parse_unquoted_path(path) not in emptied:
            removed.append(path)
    return removed


def _find_added(may_be_sent: set[FieldPath], new_paths: set[FieldPath]) -> list[FieldPath]:
    described = _find_described_objects(may_be_sent)
    added = [path for path in new_paths - may_be_sent if _find_parent(path) in described]
    return sorted(added, key=lambda path: tuple(map(format_step, path)))


def _find_described_objects(paths: set[FieldPath]) -> set[FieldPath]:
    """Finds the objects whose properties are declared. Any other is free in form, or past the recorded depth."""
    return {_find_parent(path) for path in paths} | {()}


def _find_parent(path: FieldPath) -> FieldPath:
    """Returns the path of the property that holds `path`, skipping any lists in between."""
    path = path[:-1]
    while path[-1:] == (EACH_ITEM,):
        path = path[:-1]
    return path


def _with_parents(paths: set[FieldPath]) -> set[FieldPath]:
    return {path[:end] for path in paths for end in range(1, len(path) + 1) if path[end - 1] != EACH_ITEM}
