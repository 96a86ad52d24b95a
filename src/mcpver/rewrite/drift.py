"""How the parameters of a pinned tool differ from those of today's, beyond what the migrations map."""

from mcpver.migrations.declarations import Route
from mcpver.migrations.manifest import Signature
from mcpver.rewrite.arguments import EACH_ITEM, Steps, find_destination, plan_moves, steps_of


class Drift:
    def __init__(self, then: Signature, route: Route, now: Signature) -> None:
        # A nested name may be declared under its parent's new name.
        declared = plan_moves(route.params)
        finals = {path: find_destination(steps_of(path), declared) for path in then.params}
        moved = {move.parents + move.new for level in declared for move in level}
        self.renamed = {
            path: _written(final)
            for path, final in finals.items()
            if path in route.params or (final in moved and final[-1] != steps_of(path)[-1])
            if final != steps_of(path)
        }
        today = set(map(steps_of, now.params))
        fixed = _with_parents(set(map(steps_of, route.constants)))
        supplied = _with_parents(set(finals.values())) | fixed
        certain = _with_parents({finals[path] for path in then.required}) | fixed
        # Where either side declares nothing inside an object, it is free in form, or past the recorded depth.
        open_today, open_then = {_parent(p) for p in today} | {()}, {_parent(p) for p in supplied} | {()}
        # An object may live on in the parameters that were moved out of it.
        emptied = _with_parents({_parent(steps_of(path)) for path in self.renamed})
        self.lost = [
            path
            for path, final in finals.items()
            if final not in today and _parent(final) in open_today and steps_of(path) not in emptied
        ]
        self.added = sorted(path for path in today - supplied if _parent(path) in open_then)
        required = set(map(steps_of, now.required))
        self.unsupplied = [_written(path) for path in self.added if path in required]
        self.demanded = [path for path, final in finals.items() if final in required and final not in certain]


def _parent(path: Steps) -> Steps:
    """The property that holds it, past any lists."""
    path = path[:-1]
    while path[-1:] == (EACH_ITEM,):
        path = path[:-1]
    return path


def _with_parents(paths: set[Steps]) -> set[Steps]:
    return {path[:end] for path in paths for end in range(1, len(path) + 1) if path[end - 1] != EACH_ITEM}


def _written(path: Steps) -> str:
    return ".".join(path).replace(f".{EACH_ITEM}", EACH_ITEM)
