"""Builds the views in which old names are aliases, beside the server's own names or one customer's."""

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
    """Builds the default view: the server's own names, with an alias for each old one."""
    return NameView(
        [entry for kind in KINDS for entry in AliasBuilder(manifest, kind, Surface()).build_entries()]
    )


def build_surface_view(manifest: Manifest, customer: str) -> NameView:
    """Builds the view of one customer, in which the customer's names replace the server's."""
    if customer not in manifest.surfaces:
        hint = did_you_mean(customer, manifest.surfaces) or f"; declare it as [surface.{customer}]"
        raise McpverError(f"there is no surface {customer}{hint}")
    surface = _key_by_server_names(manifest, manifest.surfaces[customer])
    taken = {tool.name for tool in manifest.tools} - surface.tools.keys()
    taken |= {entry.old for entry in manifest.migrations.rename if entry.kind == "tool"}
    names = list(surface.tools.values())
    if clashes := sorted({name for name in names if name in taken or names.count(name) > 1}):
        raise McpverError(
            f"on the surface {customer}, {join_names(clashes)} would name two tools; choose another name"
        )
    entries = [
        *AliasBuilder(manifest, "tool", surface).build_entries(),
        *AliasBuilder(manifest, "prompt", Surface()).build_entries(),
    ]
    return NameView(entries, f"the surface {customer}", shown_names=surface.tools, hides_names=True)


def _key_by_server_names(manifest: Manifest, surface: Surface) -> Surface:
    """Returns the surface keyed by the server's current names.

    The gate accepts a pair of names in either order, if the server has only one of the two.
    """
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


class AliasBuilder:
    """Turns the migrations of tools, or of prompts, into the entries of a view."""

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

    def build_entries(self) -> list[ViewEntry]:
        """Builds an entry for each name that a migration or the surface affects."""
        # A call by the server's name would otherwise get past a permission rule on the customer's name.
        entries = [
            ViewEntry(
                kind=self._kind, name=name, target=name, refusal=f"There is no tool {name} here. Use {shown}."
            )
            for name, shown in self._surface.tools.items()
        ]
        entries += [
            self._build_alias(rename) for rename in self._renames.values() if self._is_old(rename.old)
        ]
        affected = dict.fromkeys([*self._deprecations, *self._parameters, *self._surface.params])
        entries += [self._build_own_entry(name) for name in affected if not self._is_old(name)]
        return entries

    def find_old_parameters(self, name: str) -> dict[str, OldParameter]:
        """Finds the renamed parameters of a tool or prompt, by their old names."""
        route = self._router.route(name)
        found = {}
        for rename in self._parameters.get(name, ()):
            if route.params.get(rename.old, rename.old) == rename.old:
                continue
            new = self._find_shown_parameter(route.target, route.params[rename.old])
            notice = notices.build_parameter_notice(
                self._find_shown_name(name), rename.old, new, rename.sunset
            )
            refusal = f"The parameter {rename.old} has been renamed. Use {new}." if rename.retired else ""
            found[rename.old] = OldParameter(notice, refusal)
        return found

    def _is_old(self, name: str) -> bool:
        route = self._router.route(name)
        if name in self._renames and route.target in self._renames:
            if self._kind == "tool" and any(tool.name == route.target for tool in self._manifest.tools):
                return route.target != name
            raise McpverError(f"the renames of {name} lead in a cycle; correct them in mcpver.toml")
        return route.target != name

    def _build_own_entry(self, name: str) -> ViewEntry:
        """Builds the entry for a name that the server itself has."""
        theirs = {spelling: own for own, spelling in self._surface.params.get(name, {}).items()}
        entry = ViewEntry(
            kind=self._kind,
            name=self._find_shown_name(name),
            target=name,
            is_listed=True,
            has_open_output=self._manifest.has_open_output(self._kind, name),
            moves=plan_moves(self._router.route(name).params | theirs, exclusive=theirs),
            old_parameters={k: v for k, v in self.find_old_parameters(name).items() if k not in theirs},
        )
        deprecation = self._deprecations.get(name)
        if deprecation is None:
            return entry
        instead = None
        if deprecation.replacement:
            instead = self._find_shown_name(self._router.route(deprecation.replacement).target)
        if deprecation.retired:
            refusal = f"{entry.name} has been removed." + (f" Use {instead} instead." if instead else "")
            return replace(entry, is_deprecated=True, is_listed=False, refusal=refusal)
        return replace(
            entry,
            is_deprecated=True,
            notices=(notices.build_name_notice(entry.name, instead, deprecation.sunset),),
        )

    def _build_alias(self, rename: NameChange) -> ViewEntry:
        """Builds the entry for an old name.

        The rename's own mode decides, whatever the later renames of its chain say: that is what was promised.
        """
        route = self._router.route(rename.old)
        own, how = self._build_own_entry(route.target), self._describe_arguments(route)
        entry = ViewEntry(kind=self._kind, name=rename.old, target=route.target, is_old=True)
        if own.refusal:
            return replace(entry, refusal=f"{rename.old} became {own.name}. {own.refusal}")
        if rename.retired or rename.mode == "error":
            return replace(entry, refusal=f"{rename.old} has been renamed. Use {own.name} instead{how}.")
        old_definition = self._manifest.definitions.get(self._kind, {}).get(rename.old)
        return replace(
            entry,
            is_listed=rename.mode == "listed",
            notices=(notices.build_name_notice(rename.old, own.name, rename.sunset, how), *own.notices),
            moves=plan_moves(route.params),
            fixed_arguments=route.constants,
            old_parameters=self.find_old_parameters(rename.old),
            old_definition=old_definition,
            has_open_output=has_room_for_notice((old_definition or {}).get("outputSchema")),
        )

    def _describe_arguments(self, route: Route) -> str:
        """Tells a caller how its arguments change, as in `, with method = "get", id in place of ref`."""
        parts = []
        for name, value in route.constants.items():
            parts.append(f"{self._find_shown_parameter(route.target, name)} = {show_value(value)}")
        mapped = {*route.params, *route.params.values()}
        only_on_surface = [name for name in self._surface.params.get(route.target, {}) if name not in mapped]
        for old in [*route.params, *only_on_surface]:
            new = self._find_shown_parameter(route.target, route.params.get(old, old))
            if new != old:
                parts.append(f"{new} in place of {old}")
        return f", with {', '.join(parts)}" if parts else ""

    def _find_shown_name(self, name: str) -> str:
        return self._surface.tools.get(name, name)

    def _find_shown_parameter(self, tool: str, parameter: str) -> str:
        return self._surface.params.get(tool, {}).get(parameter, parameter)
