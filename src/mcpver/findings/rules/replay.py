"""What `replay` finds. Rows are (id, level, bump, reason, remedy, before, after).

In an example, `before` is a recorded call and `after` is what the tool is and returns now.
"""

from mcpver.findings.finding import Level
from mcpver.findings.rules.examples import COUNT, TEXT, object_schema
from mcpver.support.bump import Bump
from mcpver.support.json_value import Json, JsonObject

_RESTORE = "Restore it, or ship it as a major release, and tell its callers."
_IF_INTENDED = (
    "If the data has only moved on, ignore the path. Otherwise restore it, or give the new form a new field."
)


def _result(value: Json) -> JsonObject:
    return {"result": {"structuredContent": value}}


def _text_result(text: str) -> JsonObject:
    return {"result": {"content": [{"type": "text", "text": text}]}}


# Changes of meaning. They rest on evidence, not proof, so their level is review; yet each breaks a caller.
DRIFT_RULES = frozenset(
    {"values-replaced", "date-format-changed", "scale-changed", "page-size-changed", "order-changed"}
)

_WORKS, _FAILS = _result({}), {"result": {"content": [], "isError": True}}

REPLAY_RULES: list[tuple[str, Level, Bump, str, str, JsonObject, JsonObject]] = [
    (
        "call-rejected",
        "breaking",
        "major",
        "A recorded call that worked is now refused: by the input schema, by a migration, or because its tool is gone.",
        "Accept it again. For a rename, declare it with mcpver rename, and replay with --config.",
        {"arguments": {"limit": 100}, **_WORKS},
        {"inputSchema": object_schema(limit={**COUNT, "maximum": 50}), **_FAILS},
    ),
    (
        "argument-ignored",
        "breaking",
        "major",
        "A recorded call has an argument that the tool does not declare. Most servers drop it without a word.",
        "Accept it again, or declare its new name with mcpver rename OLD NEW --param TOOL.",
        {"arguments": {"sender": "a"}, **_result({"count": 2})},
        {"inputSchema": object_schema(sender_id=TEXT), **_result({"count": 9})},
    ),
    (
        "call-fails",
        "breaking",
        "major",
        "A recorded call that worked now gives an error, hangs, or ends the server, although the schema allows it.",
        "See the error with --show-values. If the server only lacks the data, replay against a copy that has it.",
        _WORKS,
        _FAILS,
    ),
    (
        "call-now-succeeds",
        "breaking",
        "major",
        "A recorded call that was an error now succeeds. A check may have been lost, and callers rely on errors too.",
        "Restore the error, or sign the change off.",
        _FAILS,
        _WORKS,
    ),
    (
        "result-field-gone",
        "breaking",
        "major",
        "A field of the recorded results is missing now, or always null, and new data does not explain that.",
        _RESTORE,
        _result({"status": "sent", "carrier": "DHL"}),
        _result({"status": "sent"}),
    ),
    (
        "result-retyped",
        "breaking",
        "major",
        "A field of the result has another JSON type.",
        _RESTORE,
        _result({"weight": 2}),
        _result({"weight": "2"}),
    ),
    (
        "result-not-json",
        "breaking",
        "major",
        "A text result was JSON, and now has a code fence or prose around it, so a caller that parses it fails.",
        "Return the JSON alone in the first text block, and put any prose in a later block.",
        _text_result('{"weight": 2}'),
        _text_result('Found one: {"weight": 2}'),
    ),
    (
        "result-invalid",
        "breaking",
        "major",
        "The result breaks the tool's own output schema, so a client that validates throws it away.",
        "Correct the result, or the schema.",
        _result({"weight": 2}),
        {"outputSchema": object_schema(weight={**COUNT, "minimum": 1}), **_result({"weight": 0})},
    ),
    (
        "structured-content-missing",
        "breaking",
        "major",
        "The result has no structuredContent, although it used to, or although the tool has an output schema.",
        "Return it beside the text.",
        _result({"weight": 2}),
        {"result": {"content": []}},
    ),
    (
        "result-differs",
        "breaking",
        "major",
        "With --diff-mode exact: a value of the result is not as it was recorded.",
        "Leave out what differs from run to run with --ignore PATH.",
        _result({"weight": 2}),
        {"diff_mode": "exact", **_result({"weight": 3})},
    ),
    (
        "call-off-schema",
        "review",
        "major",
        "A recorded call still works, but the input schema refuses it. With no baseline, that may always have been so.",
        "Pass --baseline to find out. If it is new, a client that validates will not send the call.",
        {"arguments": {"limit": 100}, **_WORKS},
        {"inputSchema": object_schema(limit={**COUNT, "maximum": 50}), **_WORKS},
    ),
    (
        "result-emptied",
        "review",
        "major",
        "A result, or a list in it, had something in several different calls, and is now empty in all of them.",
        "If the server only lacks the data, use a copy that has it. Otherwise a filter or a pattern changed.",
        {"calls": 2, **_result({"items": [1]})},
        _result({"items": []}),
    ),
    (
        "values-replaced",
        "review",
        "major",
        "A field with few values, such as a status, has others now. A caller that tests for an old one never matches.",
        _IF_INTENDED,
        _result({"status": "sent"}),
        _result({"status": "in_transit"}),
    ),
    (
        "date-format-changed",
        "review",
        "major",
        "A date is written in another way, which breaks whatever parses or compares it.",
        _IF_INTENDED,
        _result({"due": "2027-03-01"}),
        _result({"due": "2027-03-01T00:00:00Z"}),
    ),
    (
        "scale-changed",
        "review",
        "major",
        "A number has moved by a fixed factor, as from dollars to cents.",
        _IF_INTENDED,
        _result({"price": 12.5}),
        _result({"price": 1250}),
    ),
    (
        "page-size-changed",
        "review",
        "major",
        "A list stops at another length. A caller that reads one page sees fewer records, or too many.",
        "Restore the size, or state it as the default of a parameter.",
        _result({"items": [1, 2, 3, 4], "more": True}),
        _result({"items": [1, 2], "more": True}),
    ),
    (
        "order-changed",
        "review",
        "major",
        "A list comes in another order, so a caller that takes the first item gets another record.",
        "Restore the order, or add a parameter for it, with the old order as its default.",
        _result({"items": [1, 2, 3]}),
        _result({"items": [3, 2, 1]}),
    ),
]
