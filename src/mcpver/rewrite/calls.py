"""One call of a tool, or request for a prompt: what is forwarded, and what its caller is told."""

from msgspec import Struct
from msgspec.structs import replace

from mcpver.migrations.plan import ConvertedCall
from mcpver.migrations.schema_lookup import keyword_at
from mcpver.migrations.steps.moves import Nest
from mcpver.migrations.steps.supply import SupplyDefault
from mcpver.rewrite.catalogue import Catalogue, ListedDefinition
from mcpver.rewrite.hidden_names import contains_path
from mcpver.rewrite.notices import Notice
from mcpver.rewrite.old_parameters import find_callers_path
from mcpver.rewrite.schema_checks import SchemaCheck, describe_faults
from mcpver.rewrite.usage_counts import UsageKey
from mcpver.rewrite.view import Forwarding, NameView, OldParameter, ViewEntry
from mcpver.support.json_value import Json, JsonObject, as_object
from mcpver.support.phrasing import shorten


class ResolvedCall(Struct, kw_only=True):
    """A call as the caller sent it and as the server gets it, with any notices or refusal."""

    kind: str
    # As the caller sent them.
    name: str
    arguments: Json
    # As the server gets them.
    target: str
    forwarded: Json
    entry: ViewEntry | None = None
    # None if no branch of its entry takes the call.
    forwarding: Forwarding | None = None
    old_parameters: tuple[OldParameter, ...] = ()
    notices: tuple[Notice, ...] = ()
    refusal: str = ""

    @property
    def is_rewritten(self) -> bool:
        """Whether the server gets something other than what the caller sent."""
        return self.target != self.name or self.forwarded is not self.arguments

    @property
    def old_name(self) -> str:
        """The name under which the call counts as deprecated use. It is empty for a current name."""
        if self.forwarding:
            return self.forwarding.old_name
        return self.name if self.entry and self.entry.is_old else ""

    def rewrite_params(self, params: JsonObject) -> JsonObject:
        """Gives the request's params with the name and the arguments that the server gets."""
        rewritten = params | {"name": self.target}
        if self.forwarded is not None:
            rewritten["arguments"] = self.forwarded
        return rewritten

    def list_parameter_uses(self) -> list[UsageKey]:
        """Lists the keys under which its renamed parameters and conversions are counted, each once."""
        if not (self.old_parameters and self.entry and self.forwarding):
            return []
        name, build = self.entry.declared_name, self.forwarding.build_usage_key
        return list(dict.fromkeys(build(self.kind, name, parameter) for parameter in self.old_parameters))

    def list_old_inputs(self) -> list[SchemaCheck]:
        """Lists the input schemas that its caller may hold, if it is an old caller and they are known."""
        if self.forwarding and self.forwarding.old_input:
            return [self.forwarding.old_input]
        return [parameter.old_input for parameter in self.old_parameters if parameter.old_input]


def resolve_call(view: NameView, catalogue: Catalogue, kind: str, name: str, arguments: Json) -> ResolvedCall:
    """Decides where a call goes, with which arguments, and what its caller is told.

    The same call always resolves in the same way, because a server may bind the rounds of one call together.
    With an empty catalogue, nothing is checked against what the server lists.
    """
    call = ResolvedCall(kind=kind, name=name, arguments=arguments, target=name, forwarded=arguments)
    entry = call.entry = None if (kind, name) in catalogue.shadowed else view.entries.get((kind, name))
    if entry is None:
        call.refusal = _explain_unknown_name(view, kind, name)
        return call
    plan = view.plans[kind, name]
    if entry.variants:
        entry = call.entry = entry.choose_variant(catalogue.varying_tools)
        plan = entry.plan
    given = as_object(arguments)
    converted = plan.convert_call(given)
    forwarding = call.forwarding = entry.find_forwarding(converted.branch)
    if forwarding is None:
        call.target, call.refusal = entry.forwardings[0].branch.target, converted.refusal
        return call
    call.target = forwarding.branch.target
    call.notices = forwarding.notices
    if forwarding.old_parameters:
        _add_old_parameters(call, forwarding, converted)
    listed = catalogue.find(kind, call.target)
    call.refusal = _find_refusal(call, forwarding, converted, listed)
    if call.refusal:
        return call
    if converted.arguments is not given:
        call.forwarded = converted.arguments
    if listed.input:
        _check_against_server(call, forwarding, listed.input)
    return call


def depends_on_list(view: NameView, call: ResolvedCall) -> bool:
    """Whether the caller's list could change where this call goes, or what it is told."""
    entry = view.entries.get((call.kind, call.name))
    if entry is None:
        return False
    if entry.variants or (entry.is_old and not view.pin) or _needs_listed_target(view, call):
        return True
    forwarding = call.forwarding
    if forwarding is None:
        return False
    if call.list_old_inputs():
        return True
    pinned = forwarding.pinned_parameters
    return pinned is not None and not as_object(call.arguments).keys() <= pinned.accepted


def has_unlisted_target(view: NameView, catalogue: Catalogue, call: ResolvedCall) -> bool:
    """Whether a migration concerns this call, and the caller's list lacks its target, as another profile's tool."""
    if not (call.entry and _needs_listed_target(view, call)):
        return False
    if call.kind not in catalogue.listed_kinds:
        return False  # A server that lists nothing does not say what it can run.
    target_entry = view.entries.get((call.kind, call.target))
    if target_entry and all(forwarding.refusal for forwarding in target_entry.forwardings):
        return False  # The target was retired, and the caller is told so.
    targets = [call.target] if call.forwarding else call.entry.plan.targets
    return not any((call.kind, target) in catalogue.listed for target in targets)


def withhold_migrations(view: NameView, catalogue: Catalogue, call: ResolvedCall) -> ResolvedCall:
    """Keeps a caller from learning of a target that it cannot list. The server then answers as it would alone."""
    assert call.entry
    if not _follows_rename(view, call):
        # It is still converted, because a server may run a tool that it does not list.
        return replace(call, notices=(), refusal=_describe_unavailable(call) if call.refusal else "")
    kind, name, arguments = call.kind, call.name, call.arguments
    unchanged = ResolvedCall(kind=kind, name=name, arguments=arguments, target=name, forwarded=arguments)
    if call.entry.is_old and any((kind, target) in catalogue.listed for target in call.entry.plan.targets):
        # Other parts of the split are served, so the server's "unknown tool" would mislead.
        unchanged.refusal = _describe_unavailable(call)
    return unchanged


def _describe_unavailable(call: ResolvedCall) -> str:
    return f"This call of {call.name} is not available here."


def _needs_listed_target(view: NameView, call: ResolvedCall) -> bool:
    """Whether a call goes by an alias, or its caller would be told something about a tool that still exists."""
    if _follows_rename(view, call):
        return True
    forwarding = call.forwarding
    return forwarding is not None and not forwarding.refusal and bool(call.notices or call.refusal)


def _follows_rename(view: NameView, call: ResolvedCall) -> bool:
    """Whether a call is by an alias, or takes a part of a split whose name stays."""
    if view.pin:
        return False
    is_old = call.entry is not None and call.entry.is_old
    return is_old or (call.forwarding is not None and bool(call.forwarding.branch.renames))


def _add_old_parameters(call: ResolvedCall, forwarding: Forwarding, converted: ConvertedCall) -> None:
    for parameter in forwarding.old_parameters.values():
        if parameter.is_of_result or parameter.migration in converted.used:
            call.old_parameters += (parameter,)
            if parameter.notice:
                call.notices += (parameter.notice,)


def _find_refusal(
    call: ResolvedCall, forwarding: Forwarding, converted: ConvertedCall, listed: ListedDefinition
) -> str:
    """Gives the most helpful reason not to forward a call, or the empty string."""
    if forwarding.refusal:
        return forwarding.refusal
    if not isinstance(call.arguments, dict | None):
        return "The arguments must be an object."
    if retirements := [parameter.refusal for parameter in call.old_parameters if parameter.refusal]:
        return " ".join(retirements)
    if refusal := _explain_newer_parameter(call, forwarding, listed) or converted.refusal:
        return refusal
    for refused in forwarding.refused_paths:
        if contains_path(converted.arguments, refused.path):
            return refused.refusal
    return ""


def _check_against_server(call: ResolvedCall, forwarding: Forwarding, new_input: SchemaCheck) -> None:
    """Refuses a call that was valid for its old caller, and that the server's own schema would refuse."""
    old_inputs = call.list_old_inputs()
    forwarded = call.forwarded or {}
    if not old_inputs or not (faults := new_input.list_faults(forwarded)):
        return
    if all(old_input.list_faults(call.arguments or {}) for old_input in old_inputs):
        return
    # Generators mark a parameter that has a default as required, and their servers fill it in.
    for fault in faults:
        default = keyword_at(new_input.schema, fault.path, "default")
        if fault.path and default is not None:
            forwarded = SupplyDefault(fault.path, default=default).apply(forwarded)
    faults = new_input.list_faults(forwarded)
    if not faults:
        call.forwarded = forwarded
        return
    steps = forwarding.branch.applied_steps
    in_callers_terms = [replace(fault, path=find_callers_path(fault.path, steps)) for fault in faults]
    cause = describe_faults(in_callers_terms, "the call")
    call.forwarded = call.arguments
    call.refusal = f"The server no longer takes this call of {call.name}, so it was not made: {cause}."


def _explain_unknown_name(view: NameView, kind: str, name: str) -> str:
    """Returns the refusal for a name that the view lacks. It is empty unless the view is a pin."""
    if not view.pin:
        return ""
    instead = " or ".join(entry.name for entry in view.listed_for(kind, name))
    return f"There is no {kind} {shorten(name, 128)} in version {view.pin}." + (
        f" Use {instead}." if instead else ""
    )


def _explain_newer_parameter(call: ResolvedCall, forwarding: Forwarding, listed: ListedDefinition) -> str:
    """Returns the refusal for a parameter that was added after the pinned release, if the call has one.

    A key that the server does not declare either is not a newer name, and passes as it always did.
    """
    pinned = forwarding.pinned_parameters
    arguments: JsonObject = call.arguments or {}
    if pinned is None or not (unknown := arguments.keys() - pinned.accepted):
        return ""
    names = pinned.hidden
    # Inside a dispatcher's arguments, a key cannot reach the dispatcher's own parameters.
    if not any(isinstance(step, Nest) for step in forwarding.branch.applied_steps):
        names |= listed.parameters
    newer = {name.casefold() for name in names - pinned.fixed}
    refused = sorted(name for name in unknown if name.casefold() in newer)
    if not refused:
        return ""
    own = ", ".join(sorted(pinned.listed)) or "none"
    return f"{call.name} has no parameter {refused[0]} in this version. It has: {own}."
