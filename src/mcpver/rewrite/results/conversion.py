"""Converts a tool's result back, in its structured content and in the text that repeats it."""

import msgspec
from msgspec import Struct

from mcpver.migrations.plan import Branch
from mcpver.migrations.steps.step import CannotConvertError
from mcpver.rewrite.calls import ResolvedCall
from mcpver.rewrite.catalogue import ListedDefinition
from mcpver.rewrite.results.text_blocks import convert_repeating_text, read_json_blocks, with_json_text
from mcpver.rewrite.results.unknown_fields import leave_out_unknown_fields
from mcpver.rewrite.schema_checks import SchemaCheck, describe_faults
from mcpver.support.json_value import Json, JsonObject, parse_json_exactly


class ResultConversion(Struct, frozen=True):
    """What the result of one call must go through before its caller gets it."""

    name: str
    branch: Branch
    old_output: SchemaCheck | None

    def apply(self, result: JsonObject) -> JsonObject:
        """Gives the result in its old form, or an error result. It gives `result` itself if nothing changes."""
        if result.get("isError") is True:
            return result
        try:
            return self._convert(result)
        except CannotConvertError as error:
            return self.build_failure(result, str(error))
        except (ValueError, RecursionError):
            return self.build_failure(result, "it is not plain JSON, or is nested too deep.")

    def build_failure(self, result: JsonObject, cause: str) -> JsonObject:
        """Builds the error that replaces a result. Its caller must not take the call for one that never ran."""
        text = introduce_failure(self.name) + cause
        kept = {key: result[key] for key in ("resultType", "_meta") if key in result}
        return kept | {"content": [{"type": "text", "text": text}], "isError": True}

    def _convert(self, result: JsonObject) -> JsonObject:
        content = result["content"] if isinstance(result.get("content"), list) else []
        structured = result.get("structuredContent")
        if isinstance(structured, msgspec.Raw):
            structured = parse_json_exactly(bytes(structured))
        if structured is None:
            return self._convert_text(result, content)
        converted = self._convert_value(structured)
        if converted is structured:
            return result
        content = convert_repeating_text(content, structured, converted, self.branch.convert_result)
        return result | {"content": content, "structuredContent": converted}

    def _convert_text(self, result: JsonObject, content: list[Json]) -> JsonObject:
        """Converts the result of a tool that gives its JSON only as text."""
        values = read_json_blocks(content)
        if self.old_output and len(values) != 1:
            raise CannotConvertError("it has no structured content.")
        if content and not values:
            raise CannotConvertError("it is not JSON.")
        edits: JsonObject = {"content": list(content)}
        for index, value in values.items():
            converted = self._convert_value(value)
            if converted is not value:
                edits["content"][index] = with_json_text(content[index], converted)
            if self.old_output:
                edits["structuredContent"] = converted
        return result | edits

    def _convert_value(self, value: Json) -> Json:
        converted = self.branch.convert_result(value)
        if self.old_output is None or not self.old_output.list_faults(converted):
            return converted
        converted = leave_out_unknown_fields(converted, self.old_output.schema)
        if faults := self.old_output.list_faults(converted):
            raise CannotConvertError(f"{describe_faults(faults, 'the result')}.")
        return converted


def introduce_failure(name: str) -> str:
    """Gives the words before the cause, in the error that replaces a result."""
    return (
        f"The call of {name} did run, so do not repeat it, "
        f"but its result cannot be given in the form that {name} had: "
    )


def find_result_conversion(call: ResolvedCall, listed: ListedDefinition) -> ResultConversion | None:
    """Gives what a call's result needs, or None if there is nothing to convert or check."""
    forwarding = call.forwarding
    if forwarding is None or call.kind != "tool":
        return None
    old, new = forwarding.old_output, listed.output
    has_other_schema = old is not None and (new is None or new.text != old.text)
    if forwarding.branch.result_steps or has_other_schema:
        return ResultConversion(call.name, forwarding.branch, old)
    return None
