"""The view that shows today's server under the names of an earlier release."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from mcpver.migrations.declarations import KINDS, Migration, Route, Router
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.surface import Surface
from mcpver.protocol.contract import prompt_as_tool
from mcpver.rewrite import notices
from mcpver.rewrite.aliases import Aliases
from mcpver.rewrite.arguments import plan_moves, steps_of
from mcpver.rewrite.drift import Drift
from mcpver.rewrite.view import NameView, OldParameter, ViewEntry
from mcpver.support.errors import McpverError
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.phrasing import join_names
from mcpver.support.version import UNRELEASED, Version


def build_pinned_view(manifest: Manifest, version: str) -> tuple[NameView, list[str]]:
    """Also gives what of that release the migrations cannot serve."""
    release = _release(manifest, version)
    entries: list[ViewEntry] = []
    gaps: list[str] = []
    for kind in KINDS:
        pinning = _Pinning(manifest, kind, release)
        entries += pinning.entries()
        gaps += pinning.gaps()
    listed = [entry for entry in entries if entry.is_listed]
    sharers = Counter(entry.target for entry in listed)
    words = {e.target: e.name for e in listed if e.name != e.target and sharers[e.target] == 1}
    return NameView(entries, f"the names of {release}", pin=release, words=words, hides_names=True), gaps


def _release(manifest: Manifest, text: str) -> str:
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


class _Pinning:
    def __init__(self, manifest: Manifest, kind: str, release: str) -> None:
        self._manifest, self._kind, self._release = manifest, kind, release
        self._then, now = manifest.signatures(kind, release), manifest.signatures(kind)
        router = manifest.router(kind)
        self._routes = {name: router.route(name) for name in self._then}
        self._drifts = {
            name: Drift(self._then[name], route, now[route.target])
            for name, route in self._routes.items()
            if route.target in now
        }
        self._aliases = Aliases(manifest, kind, Surface())
        self._declared = manifest.migrations.by_key()
        self._sharers = Counter(route.target for route in self._routes.values())

    def entries(self) -> list[ViewEntry]:
        own = {name: self._entry(name, drift) for name, drift in self._drifts.items() if not drift.unsupplied}
        return [*own.values(), *self._older_names(own)]

    def gaps(self) -> Iterator[str]:
        for name in self._routes:
            if drift := self._drifts.get(name):
                yield from (f"{name} has lost the parameter {path}" for path in drift.lost)
                yield from (
                    f"{name} now requires {path}, which its callers lack" for path in drift.unsupplied
                )
                yield from (f"{name} now requires {path}, which was optional" for path in drift.demanded)
            else:
                yield f"the {self._kind} {name} is gone, and no rename leads to a successor"

    def _entry(self, name: str, drift: Drift) -> ViewEntry:
        route = self._routes[name]
        own = frozenset(self._then[name].params) - set(drift.lost)
        old_parameters = self._aliases.old_parameters(name)
        older = {
            old: route.params[old]
            for old, fate in old_parameters.items()
            if old not in own
            and not fate.refusal
            and self._had(self._declared["rename_param", self._kind, name, old])
        }
        exclusive = {old for old, new in drift.renamed.items() if new in drift.renamed or new not in own}
        deprecation = (
            self._declared.get(("deprecate", self._kind, name, "")) if route.target == name else None
        )
        replacement = getattr(deprecation, "replacement", None)
        instead = replacement if replacement in self._then else None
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
            constants=route.constants,
            # Counted, but with no notice: it would name what the pin hides.
            old_parameters={old: OldParameter() for old in old_parameters if old in drift.renamed | older},
            former=self._former(name, route, own),
            parameters=own | older.keys(),
            unlisted_parameters=frozenset(older),
            newer_parameters=frozenset(
                {*route.params, *route.params.values(), *drift.lost} - own - older.keys()
            ),
            withheld=tuple(drift.added),
        )

    def _older_names(self, own: dict[str, ViewEntry]) -> Iterator[ViewEntry]:
        """The aliases that the release itself had go on as their modes say, unlisted."""
        router = Router(self._manifest.migrations, self._kind, self._then)
        for alias in self._aliases.entries():
            rename = self._declared.get(("rename", self._kind, alias.name, ""))
            pinned = own.get(router.route(alias.name).target)
            if rename and pinned and alias.name not in self._then and self._had(rename):
                yield replace(
                    alias,
                    is_listed=False,
                    refusal=alias.refusal and f"{alias.name} has been renamed. Use {pinned.name} instead.",
                    notices=(notices.build_name_notice(alias.name, pinned.name, rename.sunset),),
                    old_parameters=dict.fromkeys(alias.old_parameters, OldParameter()),
                    withheld=pinned.withheld,
                )

    def _had(self, migration: Migration) -> bool:
        releases, since = self._manifest.releases, migration.since or UNRELEASED
        if since in releases:
            return releases.index(since) <= releases.index(self._release)
        written, pinned = Version.find(since), Version.find(self._release)
        return bool(written and pinned and not pinned.precedes(written))

    def _former(self, name: str, route: Route, own: frozenset[str]) -> JsonObject | None:
        """One operation of a merged tool is better told by its own words than by those of the whole."""
        former = self._manifest.definitions.get(self._kind, {}).get(name)
        if not former or route.target == name or not (route.constants or self._sharers[route.target] > 1):
            return None
        schema = (prompt_as_tool(former) if self._kind == "prompt" else former).get("inputSchema")
        declared = as_object(as_object(schema).get("properties"))
        return former if all(path in declared or steps_of(path)[0] in declared for path in own) else None
