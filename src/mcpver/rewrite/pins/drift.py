"""How the parameters of a pinned tool differ from those of today's, beyond what its plan converts."""

from mcpver.migrations.manifest import Signature
from mcpver.migrations.plan import Branch
from mcpver.migrations.steps.list_casts import FromList, ToList
from mcpver.migrations.steps.moves import Nest, find_destination
from mcpver.migrations.steps.scalar_casts import ToJson
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import CopyValue, DropValue, FixValue, SupplyDefault
from mcpver.support.field_path import EACH_ITEM, FieldPath, format_path


class ParameterDrift:
    """Compares the parameters of a tool in a pinned release with those of one successor today."""

    def __init__(self, old: Signature, branch: Branch, new: Signature) -> None:
        steps = branch.applied_steps
        old_paths, new_by_text = read_signature_paths(old), read_signature_paths(new)
        new_paths, required = set(new_by_text.values()), {new_by_text[text] for text in new.required}
        # Where each old parameter ends up. One that a step uses up is not here.
        self.destinations = {
            path: destination for path in old_paths.values() if (destination := trace_path(path, steps))
        }
        supplied = _with_parents(list_supplied_paths(steps))
        may_be_sent = _with_parents(set(self.destinations.values())) | supplied
        required_old = [old_paths[text] for text in old.required if old_paths[text] in self.destinations]
        always_sent = _with_parents({self.destinations[path] for path in required_old}) | supplied

        # Old parameters that have no place in the new tool.
        self.lost = _find_lost(self.destinations, new_paths, steps)
        # New parameters that old callers know nothing of, and those of them that are required.
        self.added = _find_added(may_be_sent, new_paths)
        self.added_required = [path for path in self.added if path in required]
        # Old parameters that were optional and are now required.
        self.made_required = [
            path for path, new_path in self.destinations.items() if new_path in required - always_sent
        ]

    @property
    def has_no_working_call(self) -> bool:
        """Whether every old call lacks something that is now required."""
        return any(len(path) == 1 for path in self.added_required)


def read_signature_paths(signature: Signature) -> dict[str, FieldPath]:
    """Reads the paths of a signature, which have no quotes. A dot separates two names only after a known parent."""
    paths: dict[str, FieldPath] = {}
    for text in sorted({*signature.params, *signature.required}, key=len):
        paths[text] = (text,)
        for dot in (index for index, character in enumerate(text) if character == "."):
            parent, lists = text[:dot], 0
            while parent not in paths and parent.endswith("[]"):
                parent, lists = parent.removesuffix("[]"), lists + 1
            if parent in paths:
                paths[text] = (*paths[parent], *[EACH_ITEM for _ in range(lists)], text[dot + 1 :])
    return dict(sorted(paths.items()))


def trace_path(path: FieldPath, steps: list[Step]) -> FieldPath | None:
    """Gives the path of a value after the steps, or None if a step takes it out or turns it into text."""
    for step in steps:
        if isinstance(step, DropValue | SelectBranch) and path[: len(step.path)] == step.path:
            return None
        if isinstance(step, ToJson | ToList | FromList) and path[:-1][: len(step.path)] == step.path:
            inner = path[len(step.path) :]
            if isinstance(step, ToJson):
                return None
            if isinstance(step, ToList):
                path = (*step.path, EACH_ITEM, *inner)
            elif inner[0] == EACH_ITEM:
                path = step.path + inner[1:]
        path = find_destination(path, [step])
    return path


def list_supplied_paths(steps: list[Step]) -> set[FieldPath]:
    """Lists the paths in the target at which the steps put a value of their own."""
    paths = set()
    for index, step in enumerate(steps):
        if isinstance(step, FixValue | SupplyDefault | CopyValue | Nest):
            paths.add(trace_path(step.path, steps[index + 1 :]))
    return {path for path in paths if path}


def _find_lost(
    destinations: dict[FieldPath, FieldPath], new_paths: set[FieldPath], steps: list[Step]
) -> list[FieldPath]:
    described = _find_described_objects(new_paths)
    # An object may live on in the parameters that were moved out of it.
    moved_out = [path for path, new in destinations.items() if _has_left_its_parent(path, new, steps)]
    emptied = _with_parents({_find_parent(path) for path in moved_out})
    return [
        path
        for path, new_path in destinations.items()
        if new_path not in new_paths and _find_parent(new_path) in described and path not in emptied
    ]


def _has_left_its_parent(path: FieldPath, destination: FieldPath, steps: list[Step]) -> bool:
    return len(path) > 1 and trace_path(_find_parent(path), steps) != _find_parent(destination)


def _find_added(may_be_sent: set[FieldPath], new_paths: set[FieldPath]) -> list[FieldPath]:
    described = _find_described_objects(may_be_sent)
    added = [path for path in new_paths - may_be_sent if _find_parent(path) in described]
    return sorted(added, key=format_path)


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
