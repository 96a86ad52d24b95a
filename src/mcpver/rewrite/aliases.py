"""Builds the views in which old names are aliases, beside the server's own names or one customer's."""

from msgspec.structs import replace

from mcpver.migrations.declarations import NameChange
from mcpver.migrations.history import schema_of
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.steps.step import Step
from mcpver.protocol.output_notice import has_room_for_notice
from mcpver.rewrite import notices
from mcpver.rewrite.hidden_names import list_shown_words
from mcpver.rewrite.old_parameters import (
    describe_arguments,
    describe_value_changes,
    find_old_parameters,
    list_steps_to_undo,
)
from mcpver.rewrite.profiles import add_variants, split_manifest
from mcpver.rewrite.schema_checks import find_schema_check
from mcpver.rewrite.surfaces import PlannedSurface, plan_surface
from mcpver.rewrite.view import Forwarding, Listing, NameView, ViewEntry, build_refused_entry
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject


def build_current_view(manifest: Manifest) -> NameView:
    """Builds the default view: the server's own names, with an alias for each old one."""
    return NameView(_build_entries(manifest, PlannedSurface()))


def build_surface_view(manifest: Manifest, customer: str) -> NameView:
    """Builds the view of one customer, in which the customer's names replace the server's."""
    surface = plan_surface(manifest, customer)
    entries = _build_entries(manifest, surface)
    return NameView(entries, f"the surface {customer}", shown_names=surface.tools, hides_names=True)


def _build_entries(manifest: Manifest, surface: PlannedSurface) -> list[ViewEntry]:
    by_profile = {
        profile: AliasBuilder(own, "tool", surface).build_entries()
        for profile, own in split_manifest(manifest).items()
    }
    return [
        *add_variants(manifest, AliasBuilder(manifest, "tool", surface).build_entries(), by_profile),
        *AliasBuilder(manifest, "prompt", PlannedSurface()).build_entries(),
    ]


def refuse_cycle(plan: Plan) -> None:
    """Raises McpverError if the renames of a name lead in a circle."""
    if any(branch.is_cycle for branch in plan.branches):
        raise McpverError(f"the renames of {plan.name} lead in a cycle; correct them in mcpver.toml")


class AliasBuilder:
    """Turns the migrations of tools, or of prompts, into the entries of a view."""

    def __init__(self, manifest: Manifest, kind: str, surface: PlannedSurface) -> None:
        self._manifest, self._kind, self._surface = manifest, kind, surface
        self._planner = manifest.planner(kind)
        self._history = self._planner.history
        self._deprecations = {entry.tool: entry for entry in manifest.migrations.deprecate if kind == "tool"}

    def build_entries(self) -> list[ViewEntry]:
        """Builds an entry for each name that a migration or the surface affects."""
        # A call by the server's name would otherwise get past a permission rule on the customer's name.
        entries = [
            build_refused_entry(self._kind, name, f"There is no tool {name} here. Use {shown}.")
            for name, shown in self._surface.tools.items()
        ]
        affected = dict.fromkeys([*self._planner.names, *self._deprecations, *self._surface.steps])
        return entries + [self.build_entry(name) for name in affected]

    def build_entry(self, name: str) -> ViewEntry:
        """Builds the entry for an old name, or for one that the server itself has."""
        plan = self._planner.plan(name)
        refuse_cycle(plan)
        forwardings = tuple(
            self._forward_alias(branch) if branch.renames else self._forward_own(branch)
            for branch in plan.branches
        )
        entry = ViewEntry(kind=self._kind, name=name, declared_name=name, forwardings=forwardings)
        if plan.branches[-1].renames:
            return replace(entry, is_old=True, listing=self._list_alias(forwardings))
        forwardings = tuple(self._accept_surface_names(name, forwarding) for forwarding in forwardings)
        return replace(
            entry,
            name=self._find_shown_name(name),
            forwardings=forwardings,
            listing=self._list_own(name, forwardings[-1]),
        )

    def _forward_own(self, branch: Branch) -> Forwarding:
        """Serves the calls that stay with a name that the server has."""
        _refuse_problems(branch)
        name = branch.target
        forwarding = self._describe_deprecation(name)
        return replace(
            forwarding,
            branch=branch,
            has_open_output=self._manifest.has_open_output(self._kind, name),
            old_parameters=find_old_parameters(
                branch,
                name,
                self._history,
                shown_name=self._find_shown_name(name),
                to_surface=self._surface.list_steps_back(name),
            ),
        )

    def _describe_deprecation(self, name: str) -> Forwarding:
        """Gives the notice or the refusal that a deprecation adds to every call of the server's name."""
        forwarding = Forwarding(branch=Branch(target=name))
        deprecation = self._deprecations.get(name)
        if deprecation is None:
            return forwarding
        shown, instead = self._find_shown_name(name), None
        if deprecation.replacement:
            targets = self._planner.plan(deprecation.replacement).targets
            instead = " or ".join(map(self._find_shown_name, targets))
        if deprecation.retired:
            refusal = f"{shown} has been removed." + (f" Use {instead} instead." if instead else "")
            return replace(forwarding, old_name=name, refusal=refusal)
        notice = notices.build_name_notice(shown, instead, deprecation.sunset)
        return replace(forwarding, old_name=name, notices=(notice,))

    def _forward_alias(self, branch: Branch) -> Forwarding:
        """Serves the calls that leave an old name.

        The rename's own mode decides, whatever the later renames of its chain say: that is what was promised.
        """
        rename, target = branch.renames[0], self._find_shown_name(branch.target)
        to_surface = self._surface.list_steps_back(branch.target)
        own = self._describe_deprecation(branch.target)
        how = describe_arguments([*branch.applied_steps, *to_surface])
        condition = _describe_condition(branch)
        forwarding = Forwarding(branch=branch, old_name=rename.old)
        if own.refusal:
            return replace(forwarding, refusal=f"{rename.old}{condition} became {target}. {own.refusal}")
        if rename.mode == "error" or rename.retired:
            refusal = f"{rename.old}{condition} has been renamed. Use {target} instead{how}."
            return replace(forwarding, refusal=refusal + describe_value_changes(branch))
        _refuse_problems(branch)
        old_definition = self._find_old_definition(rename)
        old_output = schema_of(self._kind, old_definition, "outputSchema")
        notice = notices.build_name_notice(rename.old, target, rename.sunset, how, condition)
        return replace(
            forwarding,
            notices=(notice, *own.notices),
            old_parameters=find_old_parameters(branch, rename.old, self._history, to_surface=to_surface),
            old_input=find_schema_check(schema_of(self._kind, old_definition)),
            old_output=find_schema_check(old_output),
            has_open_output=has_room_for_notice(old_output),
        )

    def _find_old_definition(self, rename: NameChange) -> JsonObject | None:
        last = self._history.definition_before(self._kind, rename.old, self._history.position(rename.since))
        return last or self._manifest.definitions.get(self._kind, {}).get(rename.old)

    def _accept_surface_names(self, name: str, forwarding: Forwarding) -> Forwarding:
        steps = self._surface.steps.get(name, ()) + forwarding.branch.steps
        return replace(forwarding, branch=replace(forwarding.branch, steps=steps))

    def _list_own(self, name: str, forwarding: Forwarding) -> Listing | None:
        """An old parameter of a current name is accepted, and not listed."""
        if forwarding.refusal:
            return None
        steps: list[Step] = [planned.step for planned in self._surface.steps.get(name, ())]
        return Listing(
            notices=forwarding.notices,
            undone_steps=tuple(self._surface.list_moves(name)),
            shown_words=list_shown_words(steps),
        )

    def _list_alias(self, forwardings: tuple[Forwarding, ...]) -> Listing | None:
        served = [forwarding for forwarding in forwardings if not forwarding.refusal]
        if not any(forwarding.branch.renames[0].mode == "listed" for forwarding in served):
            return None
        branch = served[0].branch
        old_definition = self._find_old_definition(branch.renames[0])
        renamed = [key for key in served[0].old_parameters if key.table == "rename_param"]
        return Listing(
            notices=tuple(dict.fromkeys(notice for forwarding in served for notice in forwarding.notices)),
            old_definition=old_definition,
            has_old_description=old_definition is not None,
            undone_steps=list_steps_to_undo(branch, renamed),
        )

    def _find_shown_name(self, name: str) -> str:
        return self._surface.tools.get(name, name)


def _describe_condition(branch: Branch) -> str:
    """Says which calls of a split take this branch, as in ` with action = "add"`."""
    parts = [step.describe() for step in branch.conditions]
    return f" with {' and '.join(parts)}" if parts else ""


def _refuse_problems(branch: Branch) -> None:
    if branch.problems:
        _, problem = branch.problems[0]
        raise McpverError(f'{problem}; correct the map, or set mode = "error"')
