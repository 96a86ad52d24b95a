"""The view that migrations give: the server's own names, or one customer's, with the old ones beside them."""

from msgspec.structs import replace

from mcpver.migrations.declarations import KINDS, NameChange, ParameterChange, Route, full_new_path
from mcpver.migrations.manifest import Manifest
from mcpver.migrations.surface import Surface
from mcpver.protocol.output_notice import has_room_for_notice
from mcpver.rewrite import notices
from mcpver.rewrite.arguments import plan_moves
from mcpver.rewrite.view import NameView, OldParameter, ViewEntry
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.phrasing import join_names, show_value


def build_current_view(manifest: Manifest) -> NameView:
    return NameView([entry for kind in KINDS for entry in Aliases(manifest, kind, Surface()).entries()])


def build_surface_view(manifest: Manifest, customer: str) -> NameView:
    if customer not in manifest.surfaces:
        hint = did_you_mean(customer, manifest.surfaces) or f"; declare it as [surface.{customer}]"
        raise McpverError(f"there is no surface {customer}{hint}")
    surface = _by_server_names(manifest, manifest.surfaces[customer])
    taken = {tool.name for tool in manifest.tools} - surface.tools.keys()
    taken |= {entry.old for entry in manifest.migrations.rename if entry.kind == "tool"}
    names = list(surface.tools.values())
    if clashes := sorted({name for name in names if name in taken or names.count(name) > 1}):
        raise McpverError(
            f"on the surface {customer}, {join_names(clashes)} would name two tools; choose another name"
        )
    entries = [
        *Aliases(manifest, "tool", surface).entries(),
        *Aliases(manifest, "prompt", Surface()).entries(),
    ]
    return NameView(entries, f"the surface {customer}", words=surface.tools, hides_names=True)


def _by_server_names(manifest: Manifest, surface: Surface) -> Surface:
    """The gate takes a pair in either order, where the server has just one of its names."""
    served, router = {tool.name for tool in manifest.tools}, manifest.router("tool")
    tools, params = {}, {}
    for key in surface.tools | surface.params:
        other, pairs = surface.tools.get(key, key), surface.params.get(key, {})
        route = router.route(key)
        if route.target not in served and other in served:
            route, other, pairs = Route(other), key, {theirs: ours for ours, theirs in pairs.items()}
        if other != route.target and key in surface.tools:
            tools[route.target] = other
        params[route.target] = {route.params.get(own, own): full_new_path(own, pairs[own]) for own in pairs}
    return Surface(tools, params)


class Aliases:
    def __init__(self, manifest: Manifest, kind: str, surface: Surface) -> None:
        self._manifest, self._kind, self._surface = manifest, kind, surface
        self._router = manifest.router(kind)
        migrations = manifest.migrations
        self._renames = {entry.old: entry for entry in migrations.rename if entry.kind == kind}
        self._deprecations = {entry.tool: entry for entry in migrations.deprecate if kind == "tool"}
        self._parameters: dict[str, list[ParameterChange]] = {}
        for entry in migrations.rename_param:
            if entry.kind == kind:
                self._parameters.setdefault(entry.tool, []).append(entry)

    def entries(self) -> list[ViewEntry]:
        own = dict.fromkeys([*self._deprecations, *self._parameters, *self._surface.params])
        aliases = [self._alias(rename) for rename in self._renames.values() if self._is_old(rename.old)]
        # Each would otherwise get past a rule on the customer's name.
        hidden = [
            ViewEntry(
                kind=self._kind,
                name=name,
                target=name,
                refusal=f"There is no tool {name} here. Use {theirs}.",
            )
            for name, theirs in self._surface.tools.items()
        ]
        return [*hidden, *aliases, *(self._own(name) for name in own if not self._is_old(name))]

    def old_parameters(self, name: str) -> dict[str, OldParameter]:
        route, found = self._router.route(name), {}
        for entry in self._parameters.get(name, ()):
            if route.params.get(entry.old, entry.old) != entry.old:
                new = self._spelled(route.target, route.params[entry.old])
                found[entry.old] = OldParameter(
                    notices.build_parameter_notice(self._shown(name), entry.old, new, entry.sunset),
                    f"The parameter {entry.old} has been renamed. Use {new}." * entry.retired,
                )
        return found

    def _is_old(self, name: str) -> bool:
        route = self._router.route(name)
        if name in self._renames and route.target in self._renames:
            if self._kind == "tool" and any(tool.name == route.target for tool in self._manifest.tools):
                return route.target != name
            raise McpverError(f"the renames of {name} lead in a cycle; correct them in mcpver.toml")
        return route.target != name

    def _own(self, name: str) -> ViewEntry:
        theirs = {spelling: own for own, spelling in self._surface.params.get(name, {}).items()}
        entry = ViewEntry(
            kind=self._kind,
            name=self._shown(name),
            target=name,
            is_listed=True,
            has_open_output=self._manifest.has_open_output(self._kind, name),
            moves=plan_moves(self._router.route(name).params | theirs, exclusive=theirs),
            old_parameters={k: v for k, v in self.old_parameters(name).items() if k not in theirs},
        )
        deprecation = self._deprecations.get(name)
        if deprecation is None:
            return entry
        instead = deprecation.replacement and self._shown(self._router.route(deprecation.replacement).target)
        if deprecation.retired:
            refusal = f"{entry.name} has been removed." + (f" Use {instead} instead." if instead else "")
            return replace(entry, is_deprecated=True, is_listed=False, refusal=refusal)
        return replace(
            entry,
            is_deprecated=True,
            notices=(notices.build_name_notice(entry.name, instead, deprecation.sunset),),
        )

    def _alias(self, rename: NameChange) -> ViewEntry:
        """Its own mode decides, whatever the modes further down its chain: that is what was promised."""
        route = self._router.route(rename.old)
        own, how = self._own(route.target), self._how(route)
        entry = ViewEntry(kind=self._kind, name=rename.old, target=route.target, is_old=True)
        if own.refusal:
            return replace(entry, refusal=f"{rename.old} became {own.name}. {own.refusal}")
        if rename.retired or rename.mode == "error":
            return replace(entry, refusal=f"{rename.old} has been renamed. Use {own.name} instead{how}.")
        former = self._manifest.definitions.get(self._kind, {}).get(rename.old)
        return replace(
            entry,
            is_listed=rename.mode == "listed",
            notices=(notices.build_name_notice(rename.old, own.name, rename.sunset, how), *own.notices),
            moves=plan_moves(route.params),
            constants=route.constants,
            old_parameters=self.old_parameters(rename.old),
            former=former,
            has_open_output=has_room_for_notice((former or {}).get("outputSchema")),
        )

    def _how(self, route: Route) -> str:
        theirs = self._surface.params.get(route.target, {})
        former = [
            *route.params,
            *(own for own in theirs if own not in {*route.params, *route.params.values()}),
        ]
        parts = [
            f"{self._spelled(route.target, name)} = {show_value(v)}" for name, v in route.constants.items()
        ]
        parts += [
            f"{new} in place of {old}"
            for old in former
            if (new := self._spelled(route.target, route.params.get(old, old))) != old
        ]
        return f", with {', '.join(parts)}" if parts else ""

    def _shown(self, name: str) -> str:
        return self._surface.tools.get(name, name)

    def _spelled(self, tool: str, parameter: str) -> str:
        return self._surface.params.get(tool, {}).get(parameter, parameter)
