"""The view that shows today's server under the names of an earlier release."""

from collections import Counter
from collections.abc import Iterator

from mcpver.model.config import Surface
from mcpver.model.contract import prompt_as_tool
from mcpver.model.errors import McpverError
from mcpver.model.json_value import JsonObject, as_object, listing
from mcpver.model.manifest import Manifest, Signature
from mcpver.model.migration import KINDS, Route
from mcpver.model.version import Version
from mcpver.rewrite import notices
from mcpver.rewrite.aliases import Aliases
from mcpver.rewrite.arguments import plan_moves, steps_of
from mcpver.rewrite.view import Entry, OldParameter, View


def pinned_view(manifest: Manifest, version: str) -> tuple[View, list[str]]:
    """Also gives what of that release the migrations cannot serve."""
    release = _release(manifest, version)
    entries: list[Entry] = []
    gaps: list[str] = []
    for kind in KINDS:
        pinning = _Pinning(manifest, kind, release)
        entries += pinning.entries()
        gaps += pinning.gaps()
    sharers = Counter(entry.target for entry in entries)
    words = {e.target: e.name for e in entries if e.name != e.target and sharers[e.target] == 1}
    return View(entries, f"the names of {release}", pin=release, words=words), gaps


def _release(manifest: Manifest, text: str) -> str:
    if not manifest.names:
        raise McpverError(
            f"{text} cannot be pinned: the manifest does not have the names of each release; "
            "record a release, or write the manifest again with mcpver manifest"
        )
    wanted = Version.find(text)
    for release in manifest.releases:
        found = Version.find(release)
        if release in manifest.names and (
            release == text or (wanted and found and wanted.identity == found.identity)
        ):
            return release
    known = listing(list(reversed(manifest.releases)), 10) or "none"
    raise McpverError(f"{text} cannot be pinned: there is no such release (recorded: {known})")


class _Pinning:
    def __init__(self, manifest: Manifest, kind: str, release: str) -> None:
        self._manifest, self._kind = manifest, kind
        self._then, self._now = manifest.signatures(kind, release), manifest.signatures(kind)
        router = manifest.router(kind)
        self._routes = {name: router.route(name) for name in self._then}
        self._aliases = Aliases(manifest, kind, Surface())
        self._deprecations = {entry.tool: entry for entry in manifest.migrations.deprecate if kind == "tool"}
        self._sharers = Counter(route.target for route in self._routes.values())

    def entries(self) -> Iterator[Entry]:
        for name, route in self._routes.items():
            if route.target in self._now and not self._unsupplied(name):
                yield self._entry(name, route)

    def gaps(self) -> Iterator[str]:
        for name, route in self._routes.items():
            if route.target not in self._now:
                yield f"the {self._kind} {name} is gone, and no rename leads to a successor"
                continue
            for parameter in self._lost(name):
                yield f"{name} has lost the parameter {parameter}"
            for parameter in self._unsupplied(name):
                yield f"{name} now requires {parameter}, which its callers do not have"

    def _entry(self, name: str, route: Route) -> Entry:
        then, now = self._then[name], self._now[route.target]
        params = {old: new for old, new in route.params.items() if old in then.params and old != new}
        own = frozenset(then.params) - set(self._lost(name))
        deprecation = self._deprecations.get(name) if route.target == name else None
        instead = deprecation.replacement if deprecation and deprecation.replacement in self._then else None
        # One operation of a merged tool is better told by its own words than by those of the whole.
        is_a_part = route.target != name and bool(route.constants or self._sharers[route.target] > 1)
        former = self._manifest.definitions.get(self._kind, {}).get(name) if is_a_part else None
        return Entry(
            kind=self._kind,
            name=name,
            target=route.target,
            is_old=route.target != name,
            is_deprecated=bool(deprecation),
            is_listed=True,
            notices=(notices.of_name(name, instead, deprecation.sunset),) if deprecation else (),
            moves=plan_moves(params, {old for old, new in params.items() if new in params or new not in own}),
            constants=route.constants,
            # Counted, but with no notice: it would name what the pin hides.
            old_parameters={
                old: OldParameter() for old in self._aliases.old_parameters(name) if old in params
            },
            former=former if former and {*map(_top, own)} <= _declared(self._kind, former) else None,
            parameters=own,
            newer_parameters=frozenset(
                {*now.params, *route.params, *then.params} - own - route.constants.keys()
            ),
        )

    def _lost(self, name: str) -> list[str]:
        """Only those at the top: of the nested ones, a signature has too few to tell."""
        route = self._routes[name]
        now = self._now[route.target].params
        finals = {old: route.params.get(old, old) for old in self._then[name].params if "." not in old}
        # An object may live on in the parameters that were moved out of it.
        emptied = {_top(old) for old, new in route.params.items() if _top(old) != _top(new) and "." in old}
        return [old for old, new in finals.items() if _top(new) not in now and old not in emptied]

    def _unsupplied(self, name: str) -> list[str]:
        route = self._routes[name]
        return _missing(self._then[name], route, self._now[route.target])


def _missing(then: Signature, route: Route, now: Signature) -> list[str]:
    paths = [*(route.params.get(old, old) for old in then.params), *route.constants]
    supplied = {*paths, *map(_top, paths)}
    return [parameter for parameter in now.required if parameter not in supplied]


def _top(path: str) -> str:
    return steps_of(path)[0]


def _declared(kind: str, definition: JsonObject) -> set[str]:
    schema = (prompt_as_tool(definition) if kind == "prompt" else definition).get("inputSchema")
    return set(as_object(as_object(schema).get("properties")))
