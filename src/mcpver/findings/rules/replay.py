"""The rules of `mcpver replay`, which repeats recorded calls and compares the results.

In an example, `before` is a recorded call, and `after` holds the new schemas and the new result.
"""

from mcpver.findings.rules.examples import COUNT, TEXT, object_schema
from mcpver.findings.rules.record import RuleRecord
from mcpver.support.json_value import Json, JsonObject

_RESTORE = "Restore the field, or ship the change in a major release and tell its callers."
_IF_INTENDED = (
    "If only the data has changed, ignore the path. "
    "Otherwise, restore the old form, or put the new form in a new field."
)


def _result(value: Json) -> JsonObject:
    return {"result": {"structuredContent": value}}


def _text_result(text: str) -> JsonObject:
    return {"result": {"content": [{"type": "text", "text": text}]}}


# The rules for a change in what a value means. Each such change breaks a caller, but replay has only
# evidence of it and no proof, so their level is review.
DRIFT_RULES = frozenset(
    {
        "values-replaced",
        "date-format-changed",
        "scale-changed",
        "page-size-changed",
        "order-changed",
        "result-emptied",
    }
)

_WORKS, _FAILS = _result({}), {"result": {"content": [], "isError": True}}

REPLAY_RULES = [
    RuleRecord(
        id="call-rejected",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A recorded call that worked is now refused, either by the input schema, by a migration, or "
            "because its tool was removed."
        ),
        remedy=(
            "Accept the call again. If this is a rename, declare it with mcpver rename, and replay with "
            "--config."
        ),
        before={"arguments": {"limit": 100}, **_WORKS},
        after={"inputSchema": object_schema(limit={**COUNT, "maximum": 50}), **_FAILS},
    ),
    RuleRecord(
        id="argument-ignored",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A recorded call has an argument that the tool does not declare. Most servers silently ignore "
            "such an argument."
        ),
        remedy="Accept the argument again, or declare its new name with mcpver rename OLD NEW --param TOOL.",
        before={"arguments": {"sender": "a"}, **_result({"count": 2})},
        after={"inputSchema": object_schema(sender_id=TEXT), **_result({"count": 9})},
    ),
    RuleRecord(
        id="call-fails",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A recorded call that worked now returns an error, hangs, or stops the server, although the "
            "schema allows the call."
        ),
        remedy=(
            "See the error with --show-values. If the server only lacks the data, replay against a copy "
            "that has it."
        ),
        before=_WORKS,
        after=_FAILS,
    ),
    RuleRecord(
        id="call-now-succeeds",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A recorded call that returned an error now succeeds. The server may have lost a check, and "
            "callers rely on errors too."
        ),
        remedy="Restore the error, or sign the change off.",
        before=_FAILS,
        after=_WORKS,
    ),
    RuleRecord(
        id="result-field-gone",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A field of the recorded results is now missing or always null, and a change in the data does "
            "not explain it."
        ),
        remedy=_RESTORE,
        before=_result({"status": "sent", "carrier": "DHL"}),
        after=_result({"status": "sent"}),
    ),
    RuleRecord(
        id="result-retyped",
        command="replay",
        level="breaking",
        bump="major",
        reason="A field of the result now has a different JSON type.",
        remedy=_RESTORE,
        before=_result({"weight": 2}),
        after=_result({"weight": "2"}),
    ),
    RuleRecord(
        id="result-not-json",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A text result was JSON, and now has a code fence or prose around it, so a caller that parses "
            "it fails."
        ),
        remedy="Return the JSON alone in the first text block, and put any prose in a later block.",
        before=_text_result('{"weight": 2}'),
        after=_text_result('Found one: {"weight": 2}'),
    ),
    RuleRecord(
        id="result-invalid",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "The result does not match the tool's own output schema, so a client that validates results "
            "rejects it."
        ),
        remedy="Correct the result or the schema.",
        before=_result({"weight": 2}),
        after={"outputSchema": object_schema(weight={**COUNT, "minimum": 1}), **_result({"weight": 0})},
    ),
    RuleRecord(
        id="structured-content-missing",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "The result has no structuredContent, although the recorded result had it or the tool has an "
            "output schema."
        ),
        remedy="Return structuredContent as well as the text.",
        before=_result({"weight": 2}),
        after={"result": {"content": []}},
    ),
    RuleRecord(
        id="result-differs",
        command="replay",
        level="breaking",
        bump="major",
        reason=(
            "A value in the result differs from the recorded value. This is reported only with "
            "--diff-mode exact."
        ),
        remedy="Use --ignore PATH to leave out values that differ from run to run.",
        before=_result({"weight": 2}),
        after={"diff_mode": "exact", **_result({"weight": 3})},
    ),
    RuleRecord(
        id="call-off-schema",
        command="replay",
        level="review",
        bump="major",
        reason=(
            "A recorded call still works, but the input schema refuses it. Without a baseline, mcpver "
            "cannot tell whether the old schema refused it too."
        ),
        remedy=(
            "Pass --baseline to find out. If the refusal is new, a client that validates arguments will "
            "no longer send the call."
        ),
        before={"arguments": {"limit": 100}, **_WORKS},
        after={"inputSchema": object_schema(limit={**COUNT, "maximum": 50}), **_WORKS},
    ),
    RuleRecord(
        id="result-emptied",
        command="replay",
        level="review",
        bump="major",
        reason=(
            "A result, or a list in it, held data in several different recorded calls. It is now empty in "
            "all of them."
        ),
        remedy=(
            "If the server only lacks the data, replay against a copy that has it. Otherwise, look for a "
            "filter or a pattern that changed."
        ),
        before={"calls": 2, **_result({"items": [1]})},
        after=_result({"items": []}),
    ),
    RuleRecord(
        id="backlog-emptied",
        command="replay",
        level="review",
        bump="major",
        reason=(
            "A list of things that come and go, such as pending jobs or warnings, is now empty in every call. "
            "That also happens in ordinary use, so it does not fail a replay by default."
        ),
        remedy="Check that the list has items when the server has such things to show.",
        before={"calls": 2, **_result({"pending": [1]})},
        after=_result({"pending": []}),
    ),
    RuleRecord(
        id="values-replaced",
        command="replay",
        level="review",
        bump="major",
        reason=(
            "A field with a small set of values, such as a status, now has different values. A caller "
            "that tests for an old value never finds it."
        ),
        remedy=_IF_INTENDED,
        before=_result({"status": "sent"}),
        after=_result({"status": "in_transit"}),
    ),
    RuleRecord(
        id="date-format-changed",
        command="replay",
        level="review",
        bump="major",
        reason="A date is written in a different format, which breaks callers that parse or compare it.",
        remedy=_IF_INTENDED,
        before=_result({"due": "2027-03-01"}),
        after=_result({"due": "2027-03-01T00:00:00Z"}),
    ),
    RuleRecord(
        id="scale-changed",
        command="replay",
        level="review",
        bump="major",
        reason="A number has changed by a fixed factor, for example from dollars to cents.",
        remedy=_IF_INTENDED,
        before=_result({"price": 12.5}),
        after=_result({"price": 1250}),
    ),
    RuleRecord(
        id="page-size-changed",
        command="replay",
        level="review",
        bump="major",
        reason=(
            "A list is now cut off at a different length. A caller that reads one page gets fewer or more "
            "records than it expects."
        ),
        remedy="Restore the size, or state it as the default of a parameter.",
        before=_result({"items": [1, 2, 3, 4], "more": True}),
        after=_result({"items": [1, 2], "more": True}),
    ),
    RuleRecord(
        id="order-changed",
        command="replay",
        level="review",
        bump="major",
        reason=(
            "A list comes in a different order, so a caller that takes the first item gets a different "
            "record."
        ),
        remedy="Restore the order, or add a parameter for it, with the old order as its default.",
        before=_result({"items": [1, 2, 3]}),
        after=_result({"items": [3, 2, 1]}),
    ),
]
