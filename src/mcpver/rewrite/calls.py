"""One call of a tool, or request for a prompt: what is forwarded, and what its caller is told."""

from msgspec import Struct

from mcpver.rewrite.arguments import RefusedError, add_fixed_arguments, apply_moves, contains_path
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.notices import Notice
from mcpver.rewrite.unquoted_paths import format_step
from mcpver.rewrite.view import NameView, ViewEntry
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.phrasing import shorten


class ResolvedCall(Struct, frozen=True):
    """A call as the caller sent it and as the server gets it, with any notices or refusal."""

    kind: str
    # As the caller sent them.
    name: str
    arguments: Json
    # As the server gets them.
    target: str
    forwarded: Json
    entry: ViewEntry | None = None
    old_parameters: tuple[str, ...] = ()
    notices: tuple[Notice, ...] = ()
    refusal: str = ""

    @property
    def is_rewritten(self) -> bool:
        """Whether the server gets something other than what the caller sent."""
        return self.target != self.name or self.forwarded is not self.arguments


def resolve_call(view: NameView, catalogue: Catalogue, kind: str, name: str, arguments: Json) -> ResolvedCall:
    """Decides where a call goes, with which arguments, and what its caller is told.

    The same call always resolves in the same way, because a server may bind the rounds of one call together.
    """
    entry = None if (kind, name) in catalogue.shadowed else view.entries.get((kind, name))
    if entry is None:
        return ResolvedCall(
            kind, name, arguments, name, arguments, refusal=_explain_unknown_name(view, kind, name)
        )
    old_names: set[str] = set()
    try:
        forwarded, refusal = _rewrite_arguments(entry, arguments, catalogue, old_names), ""
    except RefusedError as error:
        forwarded, refusal = arguments, str(error)
    used = {old: parameter for old, parameter in entry.old_parameters.items() if old in old_names}
    retirements = [parameter.refusal for parameter in used.values() if parameter.refusal]
    if retirements:
        refusal = " ".join(retirements)
    notices = (*entry.notices, *(parameter.notice for parameter in used.values() if parameter.notice))
    return ResolvedCall(kind, name, arguments, entry.target, forwarded, entry, tuple(used), notices, refusal)


def depends_on_list(view: NameView, call: ResolvedCall) -> bool:
    """Whether the caller's list could change where this call goes, or what it is told."""
    entry = view.entries.get((call.kind, call.name))
    if entry is None:
        return False
    if entry.is_old and not view.pin:
        return True
    if entry.has_open_output and call.notices:
        return True
    return entry.parameters is not None and not as_object(call.arguments).keys() <= entry.parameters


def _rewrite_arguments(entry: ViewEntry, arguments: Json, catalogue: Catalogue, old_names: set[str]) -> Json:
    """Returns the arguments for the server, or the very same object if nothing changes."""
    if entry.refusal:
        raise RefusedError(entry.refusal)
    if not isinstance(arguments, dict | None):
        raise RefusedError("The arguments must be an object.")
    _refuse_newer_parameters(entry, arguments or {}, catalogue)
    forwarded = apply_moves(arguments or {}, entry.moves, old_names)
    for path in entry.hidden_paths:
        if contains_path(forwarded, path):
            raise RefusedError(f"{entry.name} has no parameter {format_step(path[-1])} in this version.")
    return (
        add_fixed_arguments(forwarded, entry.fixed_arguments)
        if old_names or entry.fixed_arguments
        else arguments
    )


def _explain_unknown_name(view: NameView, kind: str, name: str) -> str:
    """Returns the refusal for a name that the view lacks. It is empty unless the view is a pin."""
    if not view.pin:
        return ""
    instead = " or ".join(entry.name for entry in view.listed_for(kind, name))
    return f"There is no {kind} {shorten(name, 128)} in version {view.pin}." + (
        f" Use {instead}." if instead else ""
    )


def _refuse_newer_parameters(entry: ViewEntry, arguments: JsonObject, catalogue: Catalogue) -> None:
    """Refuses a parameter that was added after the pinned release.

    A key that the server does not declare either is not a newer name, and passes as it always did.
    """
    if entry.parameters is None or not (unknown := arguments.keys() - entry.parameters):
        return
    declared = catalogue.find(entry.kind, entry.target).parameters
    newer = {
        name.casefold() for name in (*entry.newer_parameters, *declared) if name not in entry.fixed_arguments
    }
    if refused := sorted(name for name in unknown if name.casefold() in newer):
        own = ", ".join(sorted(entry.parameters - entry.unlisted_parameters)) or "none"
        raise RefusedError(f"{entry.name} has no parameter {refused[0]} in this version. It has: {own}.")
