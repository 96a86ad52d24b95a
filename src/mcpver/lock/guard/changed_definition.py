"""Serves calls under an approved definition that is still true, although the server's has changed."""

from functools import cached_property

from mcpver.findings.rule_groups import DEFAULT_RULES, LOST_PARAMETER_RULES
from mcpver.lock.guard.arguments import ArgumentCheck, describe_refused_argument, list_parameter_paths
from mcpver.lock.guard.forwarding import forward_call
from mcpver.lock.guard.notices import explain_unsent_call
from mcpver.lock.review.change import PendingChange
from mcpver.lock.review.holds import find_schema_path
from mcpver.migrations.history import schema_of
from mcpver.migrations.plan import Branch
from mcpver.migrations.schema_lookup import is_required, keyword_at
from mcpver.migrations.steps.step import Step
from mcpver.migrations.steps.supply import SupplyDefault
from mcpver.protocol.http_headers import Headers
from mcpver.protocol.replies import make_refusal_reply
from mcpver.rewrite.calls import ResolvedCall
from mcpver.rewrite.pins.defaults import supply_old_defaults
from mcpver.rewrite.results.conversion import ResultConversion
from mcpver.rewrite.rewriter import RequestHandling
from mcpver.rewrite.schema_checks import SchemaCheck, describe_faults, find_schema_check
from mcpver.support.json_value import Json, JsonObject, encode_json, pointer_keys

# Under these rules the guard supplies the approved default.
_SUPPLIED_RULES = (*DEFAULT_RULES, "required-with-default")


class ChangedDefinition:
    """Checks and completes the calls of one tool or prompt, and fits their results to what was approved."""

    def __init__(self, change: PendingChange) -> None:
        self._kind, self._name = change.kind, change.name
        self._findings = [finding for finding in change.findings if finding.side == "input"]
        self._approved, self._offered = change.approved, change.offered[change.name]
        self._approved_input = schema_of(self._kind, self._approved) or {}
        self.offered_input = schema_of(self._kind, self._offered) or {}

    def handle_call(self, params: JsonObject, headers: Headers | None) -> RequestHandling:
        """Refuses a call, or says how it is forwarded."""
        arguments = params.get("arguments")
        if refusal := self.find_refusal(arguments):
            return RequestHandling(answer=make_refusal_reply(self._kind, params, refusal))
        forwarded = self.supply_defaults(arguments)
        call = ResolvedCall(
            kind=self._kind, name=self._name, arguments=arguments, target=self._name, forwarded=forwarded
        )
        return forward_call(
            call,
            params,
            headers,
            shown_input=self._approved_input,
            offered_input=self.offered_input,
            result_conversion=self._result_conversion,
        )

    def find_refusal(self, arguments: Json) -> str:
        """Explains why a call must not be forwarded, or gives the empty string."""
        if not isinstance(arguments, dict | None):
            cause = "its arguments are not an object"
        elif refused := self._argument_check.find_refused(arguments or {}):
            cause = describe_refused_argument(refused)
        else:
            cause = self._describe_widened(arguments or {})
        return explain_unsent_call(self._name, cause) if cause else ""

    def _describe_widened(self, arguments: JsonObject) -> str:
        """Describes what only the changed server takes. What it refuses too is left to its own error."""
        faults = self._approved_check.list_faults(arguments)
        if faults:
            refused_by_server = {fault.path for fault in self._offered_check.list_faults(arguments)}
            faults = [fault for fault in faults if fault.path not in refused_by_server]
        return f"it does not fit the approved schema: {describe_faults(faults, 'the call')}" if faults else ""

    def supply_defaults(self, arguments: Json) -> Json:
        """Adds the approved defaults that the server would not apply. Gives `arguments` itself if none is."""
        completed = given = arguments or {}
        for step in self._default_steps:
            candidate = step.apply(completed)
            # The default may belong to another variant of a union.
            if candidate is not completed and not self._argument_check.find_refused(candidate):
                completed = candidate
        return arguments if completed is given else completed

    @cached_property
    def _approved_check(self) -> SchemaCheck:
        return SchemaCheck(encode_json(self._approved_input))

    @cached_property
    def _offered_check(self) -> SchemaCheck:
        return SchemaCheck(encode_json(self.offered_input))

    @cached_property
    def _argument_check(self) -> ArgumentCheck:
        losses = [finding for finding in self._findings if finding.rule in LOST_PARAMETER_RULES]
        lost_names = {name for finding in losses for name in pointer_keys(finding.path)[-1:]}
        return ArgumentCheck(self._approved_input, self.offered_input, lost_names)

    @cached_property
    def _default_steps(self) -> list[Step]:
        old, new = self._approved_input, self.offered_input
        reported = [find_schema_path(old, one.path) for one in self._findings if one.rule in _SUPPLIED_RULES]
        # A shared definition is reported once, and may be used in several places.
        declared = list_parameter_paths(old)
        steps = supply_old_defaults(Branch(target=self._name), [*declared, *reported], old, new).applied_steps
        # A pin leaves it to the server to fill in an unchanged default that has become required.
        for path in reported:
            default = keyword_at(old, path, "default")
            if path and isinstance(path[-1], str) and default is not None and not is_required(old, path):
                steps.append(SupplyDefault(path, default=default))
        return steps

    @cached_property
    def _result_conversion(self) -> ResultConversion | None:
        old = find_schema_check(schema_of(self._kind, self._approved, "outputSchema"))
        new = find_schema_check(schema_of(self._kind, self._offered, "outputSchema"))
        if old is None or (new and new.text == old.text):
            return None
        return ResultConversion(self._name, Branch(target=self._name), old)
