"""Builds the view that shows today's server as an earlier release was."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from mcpver.migrations.declarations import KINDS, Conversion, Migration, MigrationKey
from mcpver.migrations.history import schema_of
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.plan import Branch
from mcpver.migrations.steps.schema_editing import edit_schema, remove_property, set_required
from mcpver.rewrite import notices
from mcpver.rewrite.aliases import AliasBuilder, refuse_cycle
from mcpver.rewrite.hidden_names import list_shown_words
from mcpver.rewrite.lists import with_input_schema
from mcpver.rewrite.old_parameters import converts_values, find_old_parameters, list_steps_to_undo
from mcpver.rewrite.pins.pinned_branch import KnownDefinition, PinnedBranch
from mcpver.rewrite.pins.values import describe_unselected_values
from mcpver.rewrite.profiles import add_variants, split_manifest
from mcpver.rewrite.schema_checks import find_schema_check
from mcpver.rewrite.surfaces import PlannedSurface
from mcpver.rewrite.view import Forwarding, Listing, NameView, OldParameter, ViewEntry
from mcpver.support.errors import McpverError
from mcpver.support.field_path import FieldPath
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names
from mcpver.support.version import Version


class PinGap(Struct, frozen=True):
    """Something of a pinned release that today's server cannot provide. The calls that need it are refused."""

    kind: str
    name: str
    # A clause that begins with the name, or names it.
    text: str
    # A whole name or parameter is missing, so the pin starts only with --partial.
    needs_partial: bool


class Pin(NamedTuple):
    """The view of an earlier release, and what it lacks."""

    view: NameView
    gaps: list[PinGap]


def build_pinned_view(manifest: Manifest, version: str) -> Pin:
    """Builds the view of an earlier release, and lists the parts of it that the migrations cannot serve."""
    release = find_pinned_release(manifest, version)
    entries: list[ViewEntry] = []
    gaps: list[PinGap] = []
    for kind in KINDS:
        builder = _PinBuilder(manifest, kind, release)
        entries += builder.build_entries()
        gaps += builder.list_gaps()
    by_profile = {}
    shared_gaps = set(gaps)
    for profile, own in split_manifest(manifest).items():
        builder = _PinBuilder(own, "tool", release)
        by_profile[profile] = builder.build_entries()
        own_gaps = [gap for gap in builder.list_gaps() if gap not in shared_gaps]
        gaps += [replace(gap, text=f"{gap.text} (profile {profile})") for gap in own_gaps]
    entries = add_variants(manifest, entries, by_profile)
    pairs = [(target, entry.name) for entry in entries if entry.listing for target in entry.listed_targets]
    names_per_target = Counter(target for target, _ in pairs)
    shown_names = {target: name for target, name in pairs if name != target and names_per_target[target] == 1}
    view = NameView(
        entries, f"the names of {release}", pin=release, shown_names=shown_names, hides_names=True
    )
    return Pin(view, gaps)


def find_pinned_release(manifest: Manifest, text: str) -> str:
    """Finds the release that the value of --pin names, or raises McpverError."""
    if not manifest.names:
        raise McpverError(
            f"{text} cannot be pinned: the manifest does not have the names of each release; "
            "record a release, or write the manifest again with mcpver manifest"
        )
    wanted = Version.find(text)
    for release in (release for release in manifest.releases if release in manifest.names):
        found = Version.find(release)
        if release == text or (wanted and found and wanted.identity == found.identity):
            return release
    known = join_names(list(reversed(manifest.releases)), 10) or "none"
    raise McpverError(f"{text} cannot be pinned: there is no such release (recorded: {known})")


class _PinBuilder:
    """Builds the entries for the tools, or the prompts, of one pinned release."""

    def __init__(self, manifest: Manifest, kind: str, release: str) -> None:
        self._manifest, self._kind = manifest, kind
        self._planner = manifest.planner(kind)
        self._history = history = self._planner.history
        self._position = history.position(release)
        self._old = {
            name: KnownDefinition(kind, name, signature, history.definition_at(kind, name, self._position))
            for name, signature in manifest.signatures(kind, release).items()
        }
        self._new = {
            name: KnownDefinition(kind, name, signature, history.latest_definition(kind, name))
            for name, signature in manifest.signatures(kind).items()
        }
        self._plans = {name: self._planner.plan(name, release) for name in self._old}
        # By name and in the order of its plan. None is a branch that leads to nothing that the server has.
        self._branches: dict[str, list[PinnedBranch | None]] = {}
        for name, plan in self._plans.items():
            refuse_cycle(plan)
            self._branches[name] = [self._pin_branch(name, branch) for branch in plan.branches]
        self._names_per_target = Counter(target for plan in self._plans.values() for target in plan.targets)

    def build_entries(self) -> list[ViewEntry]:
        own = {name: self._build_entry(name) for name in self._old}
        return [*own.values(), *self._build_older_aliases(own)]

    def list_gaps(self) -> Iterator[PinGap]:
        for name in self._old:
            needing_partial, others = self._describe_gaps(name)
            for text in dict.fromkeys([*needing_partial, *others]):
                yield PinGap(self._kind, name, text, needs_partial=text in needing_partial)

    def _describe_gaps(self, name: str) -> tuple[list[str], list[str]]:
        """Gives the gaps that need --partial, and the others."""
        branches = [pinned for pinned in self._branches[name] if pinned]
        needing_partial, others = [], []
        if len(branches) < len(self._branches[name]):
            needing_partial.append(f"the {self._kind} {name} is gone, and no rename leads to a successor")
        # Each part of a split takes and requires its own parameters, as the calls that select it did.
        lost = Counter(text for pinned in branches for text in pinned.describe_lost())
        required = Counter(text for pinned in branches for text in pinned.describe_made_required())
        for pinned in branches:
            condition = (
                " and ".join(step.describe() for step in pinned.branch.conditions) or "its other calls"
            )
            for text in [
                *pinned.describe_lost(),
                *pinned.describe_unservable(),
                *pinned.describe_made_required(),
            ]:
                if 0 < lost[text] + required[text] < len(branches):
                    others.append(f"{text} (for {condition})")
                else:
                    needing_partial.append(text)
            others += pinned.describe_refused_values()
        others += describe_unselected_values(name, self._plans[name].branches, self._old[name].input or {})
        return needing_partial, others

    def _pin_branch(self, name: str, branch: Branch) -> PinnedBranch | None:
        new = self._new.get(branch.target)
        return PinnedBranch(branch, self._old[name], new) if new else None

    def _build_entry(self, name: str) -> ViewEntry:
        plan, branches = self._plans[name], self._branches[name]
        forwardings = []
        for branch, pinned in zip(plan.branches, branches, strict=True):
            if pinned:
                forwardings.append(self._forward(name, pinned))
            else:
                refusal = f"The server no longer has the {self._kind} {name}, and it has no successor."
                forwardings.append(Forwarding(branch=branch, refusal=refusal))
        working = [pinned for pinned in branches if pinned and not pinned.refusal]
        return ViewEntry(
            kind=self._kind,
            name=name,
            declared_name=name,
            forwardings=tuple(forwardings),
            is_old=name not in plan.targets,
            listing=self._build_listing(name, working, forwardings[-1]) if working else None,
        )

    def _forward(self, name: str, pinned: PinnedBranch) -> Forwarding:
        old, branch = self._old[name], pinned.branch
        old_parameters = self._find_old_parameters(name, branch)
        changes = [
            entry for entry in self._manifest.migrations.rename_param if entry.key[1:3] == (self._kind, name)
        ]
        # These were already old in the pinned release. They still work, and are not listed.
        older = {found.path for found in old_parameters.values() if self._was_in_release(found.migration)}
        forwarding = Forwarding(
            branch=branch,
            old_name=name if branch.target != name else "",
            refusal=pinned.refusal,
            old_parameters=old_parameters,
            old_input=find_schema_check(old.input),
            old_output=find_schema_check(old.output),
            has_open_output=self._manifest.has_open_output(self._kind, name),
            pinned_parameters=pinned.list_parameters(older, {entry.old for entry in changes}),
            refused_paths=pinned.list_refused_paths(),
        )
        return self._add_deprecation(name, forwarding) if branch.target == name else forwarding

    def _add_deprecation(self, name: str, forwarding: Forwarding) -> Forwarding:
        for deprecation in self._manifest.migrations.deprecate:
            if (self._kind, name) == ("tool", deprecation.tool):
                instead = deprecation.replacement if deprecation.replacement in self._old else None
                notice = notices.build_name_notice(name, instead, deprecation.sunset)
                return replace(forwarding, old_name=name, notices=(notice,))
        return forwarding

    def _find_old_parameters(self, name: str, branch: Branch) -> dict[MigrationKey, OldParameter]:
        """They are counted, and work even when retired. A notice would name what the pin hides, but a drop is told."""
        found = {}
        for key, parameter in find_old_parameters(branch, name, self._history).items():
            is_drop = isinstance(parameter.migration, Conversion) and parameter.migration.drop
            found[key] = replace(parameter, refusal="", notice=parameter.notice if is_drop else None)
        return found

    def _build_listing(self, name: str, working: list[PinnedBranch], forwarding: Forwarding) -> Listing:
        old, first = self._old[name], working[0]
        branch = first.branch
        older = [
            key for key, found in forwarding.old_parameters.items() if self._was_in_release(found.migration)
        ]
        # The old text describes one operation of a merged tool better than that tool's text does.
        is_merged = branch.target != name and (
            bool(branch.fixed_arguments()) or self._names_per_target[branch.target] > 1
        )
        is_split = len(self._branches[name]) > 1
        definition = old.definition
        if definition is None and is_merged:
            definition = self._find_last_definition(old)
        if old.is_free_form:
            definition = None
        has_old_description = is_merged or is_split or converts_values(branch) or first.has_changed_units
        return Listing(
            notices=forwarding.notices,
            old_definition=self._narrow_definition(definition, working) if definition else None,
            has_old_description=has_old_description and definition is not None,
            hidden_paths=tuple(first.drift.added),
            undone_steps=list_steps_to_undo(branch, older),
            shown_words=list_shown_words(branch.applied_steps),
        )

    def _find_last_definition(self, old: KnownDefinition) -> JsonObject | None:
        """Gives a renamed name's last definition, if it has the parameters that it had in the pinned release."""
        signatures = [names.get(self._kind, {}).get(old.name) for names in self._manifest.names.values()]
        if [signature for signature in signatures if signature][-1] != old.signature:
            return None
        return self._manifest.definitions.get(self._kind, {}).get(old.name)

    def _narrow_definition(self, definition: JsonObject, working: list[PinnedBranch]) -> JsonObject:
        """Leaves out of an old definition the parameters that are lost, and marks those that are now required."""
        schema = schema_of(self._kind, definition) or {"type": "object"}
        for path in working[0].drift.lost:
            if all(path in pinned.drift.lost for pinned in working):
                schema = remove_property(schema, path)
        for path in working[0].drift.made_required:
            if all(path in pinned.drift.made_required for pinned in working):
                schema = _require(schema, path)
        return with_input_schema(self._kind, definition, schema)

    def _build_older_aliases(self, own: dict[str, ViewEntry]) -> Iterator[ViewEntry]:
        """Builds the aliases that the pinned release itself had. They follow their modes, and are not listed."""
        aliases = AliasBuilder(self._manifest, self._kind, PlannedSurface())
        for name in self._planner.names:
            renames = self._planner.plan(name).branches[0].renames
            if name in self._old or not renames or not self._was_in_release(renames[0]):
                continue
            alias = aliases.build_entry(name)
            if alias.is_old:
                forwardings = tuple(self._forward_older_alias(name, one, own) for one in alias.forwardings)
                yield replace(alias, forwardings=forwardings, listing=None)

    def _forward_older_alias(self, name: str, alias: Forwarding, own: dict[str, ViewEntry]) -> Forwarding:
        branch = alias.branch
        pinned_name = next((rename.new for rename in branch.renames if rename.new in own), None)
        if pinned_name is None:
            return Forwarding(branch=branch, refusal=f"There is no {self._kind} {name} in this version.")
        candidates = own[pinned_name].forwardings
        pinned = next((one for one in candidates if one.branch.target == branch.target), candidates[0])
        return replace(
            alias,
            refusal=f"{name} has been renamed. Use {pinned_name} instead."
            if alias.refusal
            else pinned.refusal,
            notices=(notices.build_name_notice(name, pinned_name, branch.renames[0].sunset),),
            old_parameters=self._find_old_parameters(name, branch),
            refused_paths=pinned.refused_paths,
        )

    def _was_in_release(self, migration: Migration) -> bool:
        """Whether the migration was already in force in the pinned release."""
        return self._history.position(migration.since) <= self._position


def _require(schema: JsonObject, path: FieldPath) -> JsonObject:
    return edit_schema(
        schema, path[:-1], lambda node: set_required(node, str(path[-1]), required=True), whole=True
    )
