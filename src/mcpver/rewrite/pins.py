"""The view that shows today's server under the names of an earlier release."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.migrations.declarations import KINDS, Migration, Route, Router
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import prompt_as_tool
from mcpver.rewrite import notices
from mcpver.rewrite.aliases import AliasBuilder
from mcpver.rewrite.arguments import plan_moves
from mcpver.rewrite.drift import ParameterDrift
from mcpver.rewrite.unquoted_paths import format_step, parse_unquoted_path
from mcpver.rewrite.view import NameView, OldParameter, ViewEntry
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.phrasing import join_names
from mcpver.support.version import UNRELEASED, Version


def build_pinned_view(manifest: Manifest, version: str) -> tuple[NameView, list[str]]:
    """Builds the view of an earlier release, and lists the parts of it that the migrations cannot serve."""
    release = _find_release(manifest, version)
    entries: list[ViewEntry] = []
    gaps: list[str] = []
    for kind in KINDS:
        builder = _PinBuilder(manifest, kind, release)
        entries += builder.build_entries()
        gaps += builder.describe_gaps()
    listed = [entry for entry in entries if entry.is_listed]
    names_per_target = Counter(entry.target for entry in listed)
    shown_names = {
        entry.target: entry.name
        for entry in listed
        if entry.name != entry.target and names_per_target[entry.target] == 1
    }
    return NameView(
        entries, f"the names of {release}", pin=release, shown_names=shown_names, hides_names=True
    ), gaps


def _find_release(manifest: Manifest, text: str) -> str:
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
        self._manifest, self._kind, self._release = manifest, kind, release
        self._old_signatures = manifest.signatures(kind, release)
        new_signatures = manifest.signatures(kind)
        router = manifest.router(kind)
        self._routes = {name: router.route(name) for name in self._old_signatures}
        self._drifts = {
            name: ParameterDrift(self._old_signatures[name], route, new_signatures[route.target])
            for name, route in self._routes.items()
            if route.target in new_signatures
        }
        self._aliases = AliasBuilder(manifest, kind, Surface())
        self._declared = manifest.migrations.by_key()
        self._names_per_target = Counter(route.target for route in self._routes.values())

    def build_entries(self) -> list[ViewEntry]:
        own = {
            name: self._build_entry(name, drift)
            for name, drift in self._drifts.items()
            if not drift.added_required
        }
        return [*own.values(), *self._build_older_aliases(own)]

    def describe_gaps(self) -> Iterator[str]:
        """Describes each part of the pinned release that today's server cannot provide."""
        for name in self._routes:
            if drift := self._drifts.get(name):
                yield from (f"{name} has lost the parameter {path}" for path in drift.removed)
                yield from (
                    f"{name} now requires {path}, which its callers lack" for path in drift.added_required
                )
                yield from (f"{name} now requires {path}, which was optional" for path in drift.made_required)
            else:
                yield f"the {self._kind} {name} is gone, and no rename leads to a successor"

    def _build_entry(self, name: str, drift: ParameterDrift) -> ViewEntry:
        route = self._routes[name]
        own = frozenset(self._old_signatures[name].params) - set(drift.removed)
        old_parameters = self._aliases.find_old_parameters(name)
        # Parameters that were already old in the pinned release. They still work, and are not listed.
        older = {
            old: route.params[old]
            for old, parameter in old_parameters.items()
            if old not in own
            and not parameter.refusal
            and self._was_in_release(self._declared["rename_param", self._kind, name, old])
        }
        exclusive = {old for old, new in drift.renamed.items() if new in drift.renamed or new not in own}
        deprecation = (
            self._declared.get(("deprecate", self._kind, name, "")) if route.target == name else None
        )
        replacement = getattr(deprecation, "replacement", None)
        instead = replacement if replacement in self._old_signatures else None
        return ViewEntry(
            kind=self._kind,
            name=name,
            target=route.target,
            is_old=route.target != name,
            is_deprecated=bool(deprecation),
            is_listed=True,
            has_open_output=self._manifest.has_open_output(self._kind, name),
            notices=(notices.build_name_notice(name, instead, deprecation.sunset),) if deprecation else (),
            moves=plan_moves(drift.renamed | older, exclusive),
            fixed_arguments=route.constants,
            # Counted, but with no notice: it would name what the pin hides.
            old_parameters={old: OldParameter() for old in old_parameters if old in drift.renamed | older},
            old_definition=self._find_old_definition(name, route, own),
            parameters=own | older.keys(),
            unlisted_parameters=frozenset(older),
            newer_parameters=frozenset(
                {*route.params, *route.params.values(), *drift.removed} - own - older.keys()
            ),
            hidden_paths=tuple(drift.added),
        )

    def _build_older_aliases(self, own: dict[str, ViewEntry]) -> Iterator[ViewEntry]:
        """Builds the aliases that the pinned release itself had. They follow their modes, and are not listed."""
        router = Router(self._manifest.migrations, self._kind, self._old_signatures)
        for alias in self._aliases.build_entries():
            rename = self._declared.get(("rename", self._kind, alias.name, ""))
            pinned = own.get(router.route(alias.name).target)
            if rename and pinned and alias.name not in self._old_signatures and self._was_in_release(rename):
                yield replace(
                    alias,
                    is_listed=False,
                    refusal=f"{alias.name} has been renamed. Use {pinned.name} instead."
                    if alias.refusal
                    else "",
                    notices=(notices.build_name_notice(alias.name, pinned.name, rename.sunset),),
                    old_parameters=dict.fromkeys(alias.old_parameters, OldParameter()),
                    hidden_paths=pinned.hidden_paths,
                )

    def _was_in_release(self, migration: Migration) -> bool:
        """Whether the migration was already in force in the pinned release."""
        releases, since = self._manifest.releases, migration.since or UNRELEASED
        if since in releases:
            return releases.index(since) <= releases.index(self._release)
        written, pinned = Version.find(since), Version.find(self._release)
        return bool(written and pinned and not pinned.precedes(written))

    def _find_old_definition(self, name: str, route: Route, own: frozenset[str]) -> JsonObject | None:
        """Returns the old definition of a tool that was merged into another, or else None.

        The old text describes that one operation better than the text of the merged tool does.
        """
        definition = self._manifest.definitions.get(self._kind, {}).get(name)
        if (
            not definition
            or route.target == name
            or not (route.constants or self._names_per_target[route.target] > 1)
        ):
            return None
        schema = (prompt_as_tool(definition) if self._kind == "prompt" else definition).get("inputSchema")
        declared = as_object(as_object(schema).get("properties"))
        for path in own:
            if path not in declared and format_step(parse_unquoted_path(path)[0]) not in declared:
                return None
        return definition
