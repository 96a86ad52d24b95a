"""Serves the calls of an old name that `accept --keep-names` kept, through its migration plan."""

from functools import cached_property

from mcpver.lock.guard.arguments import ArgumentCheck, describe_refused_argument, list_parameter_paths
from mcpver.lock.guard.forwarding import forward_call
from mcpver.lock.guard.guarded_list import GuardedList
from mcpver.lock.guard.notices import explain_unlisted_name, explain_unsent_call
from mcpver.lock.kept_names import declare_migrations
from mcpver.lock.lock_file import KeptName
from mcpver.lock.offer import LockedKind
from mcpver.migrations.history import History, schema_of
from mcpver.migrations.plan import Branch, Plan
from mcpver.migrations.planner import Planner
from mcpver.protocol.http_headers import Headers
from mcpver.protocol.replies import make_refusal_reply
from mcpver.rewrite.calls import ResolvedCall
from mcpver.rewrite.completions import find_prompt_to_complete, rewrite_completion_params
from mcpver.rewrite.pins.defaults import supply_old_defaults
from mcpver.rewrite.results.conversion import ResultConversion
from mcpver.rewrite.rewriter import RequestHandling
from mcpver.rewrite.schema_checks import find_schema_check
from mcpver.rewrite.view import Forwarding
from mcpver.support.json_value import Json, JsonObject, as_object, same_json
from mcpver.support.version import UNRELEASED

# It has no number, so it comes before the release that has the successors.
_KEPT_RELEASE = "kept"


class KeptDefinition:
    """Turns each call of a kept name into a call of a successor, which is then guarded like any other."""

    def __init__(self, kind: LockedKind, name: str, kept: KeptName, successors: GuardedList) -> None:
        """`successors` has those that the server offers. None of them is held."""
        self._kind, self._name, self._kept, self._successors = kind, name, kept, successors
        self._input = schema_of(kind, kept.definition) or {}

    def handle_call(self, params: JsonObject, headers: Headers | None) -> RequestHandling:
        """Refuses a call, or says how it is forwarded."""
        arguments = params.get("arguments")
        converted = self._plan.convert_call(as_object(arguments))
        branch = converted.branch
        if branch is None or converted.refusal:
            return self._refuse(params, converted.refusal)
        if refusal := self._find_refusal(branch, arguments):
            return self._refuse(params, refusal)
        forwarded = converted.arguments if arguments or converted.arguments else arguments
        offered_input = self._find_successor_input(branch.target)
        if changed := self._successors[branch.target].changed:
            if refusal := changed.find_refusal(forwarded):
                return self._refuse(params, refusal)
            forwarded, offered_input = changed.supply_defaults(forwarded), changed.offered_input
        return forward_call(
            self._build_call(arguments, branch, forwarded),
            params,
            headers,
            shown_input=self._input,
            offered_input=offered_input,
            result_conversion=self._find_result_conversion(branch),
        )

    def handle_completion(self, params: JsonObject) -> RequestHandling:
        """Says how a request to complete an argument of a kept prompt is forwarded."""
        _, arguments = find_prompt_to_complete(params) or ("", {})
        converted = self._plan.convert_call(arguments)
        branch = converted.branch
        if branch is None or branch.target not in self._successors:
            return self._refuse(params, explain_unlisted_name(self._kind, self._name))
        call = self._build_call(arguments, branch, converted.arguments)
        return RequestHandling(params=rewrite_completion_params(params, call))

    def _build_call(self, arguments: Json, branch: Branch, forwarded: Json) -> ResolvedCall:
        return ResolvedCall(
            kind=self._kind,
            name=self._name,
            arguments=arguments,
            target=branch.target,
            forwarded=forwarded,
            forwarding=Forwarding(branch=branch),
        )

    def _refuse(self, params: JsonObject, text: str) -> RequestHandling:
        return RequestHandling(answer=make_refusal_reply(self._kind, params, text))

    def _find_refusal(self, branch: Branch, arguments: Json) -> str:
        if branch.target not in self._successors:
            return explain_unlisted_name(self._kind, self._name)
        if not isinstance(arguments, dict | None):
            return explain_unsent_call(self._name, "its arguments are not an object")
        if branch.problems:
            _, problem = branch.problems[0]
            return explain_unsent_call(self._name, problem)
        successor_input = self._find_successor_input(branch.target)
        if same_json(self._input, successor_input):
            return ""
        # A client's rule allows the old name, so that must not reach what only the successor can do.
        refused = ArgumentCheck(self._input, successor_input, ()).find_refused(arguments or {})
        return explain_unsent_call(self._name, describe_refused_argument(refused)) if refused else ""

    def _find_successor_input(self, name: str) -> JsonObject:
        successor = self._successors.get(name)
        return schema_of(self._kind, successor.shown if successor else None) or {}

    def _find_result_conversion(self, branch: Branch) -> ResultConversion | None:
        successor = self._successors[branch.target]
        old = find_schema_check(schema_of(self._kind, self._kept.definition, "outputSchema"))
        new = find_schema_check(schema_of(self._kind, successor.shown, "outputSchema"))
        may_differ = old and (successor.changed or new is None or new.text != old.text)
        return ResultConversion(self._name, branch, old) if may_differ or branch.result_steps else None

    @cached_property
    def _plan(self) -> Plan:
        kind, name = self._kind, self._name
        successors = {target: successor.shown for target, successor in self._successors.items()}
        history = History(
            [], {_KEPT_RELEASE: {kind: {name: self._kept.definition}}, UNRELEASED: {kind: successors}}
        )
        plan = Planner(declare_migrations(self._kept), kind, successors, history).plan(name, _KEPT_RELEASE)
        paths = list_parameter_paths(self._input)
        branches = [
            supply_old_defaults(
                branch, paths, self._input, self._find_successor_input(branch.target), fills_required=True
            )
            for branch in plan.branches
        ]
        return Plan(kind, name, tuple(branches))
