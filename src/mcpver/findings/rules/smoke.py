"""The rules of `mcpver smoke`, which checks that a model still uses the tools as before.

In an example, `case` is an entry of the prompts file.
"""

from mcpver.findings.rules.examples import COUNT, object_schema, tools
from mcpver.findings.rules.record import RuleRecord
from mcpver.support.json_value import Json, JsonObject


def _described(**descriptions: str) -> JsonObject:
    return {"tools": [tools(name, description=text)["tools"][0] for name, text in descriptions.items()]}


def _insure(unit: str) -> JsonObject:
    value: Json = {**COUNT, "description": f"In {unit}."}
    return tools("insure", description="Insure a parcel.", inputSchema=object_schema(value=value))


_TRACK, _QUOTE = "Show where a parcel is now.", "Price a delivery."
_WHERE = {"prompt": "Where is my parcel?", "tool": "track"}

SMOKE_RULES = [
    RuleRecord(
        id="choice-changed",
        command="smoke",
        level="breaking",
        bump="major",
        reason=(
            "A model now answers a prompt with a different tool, or with no tool, more often than chance "
            "explains."
        ),
        remedy=(
            "Restore the words that the prompt relies on to the tool's description, or make the other "
            "tool's description more distinct. If the change is intended, update the case in the prompts "
            "file."
        ),
        before={**_described(track=_TRACK, quote=_QUOTE), "case": _WHERE},
        after=_described(track="Show a record.", quote="Price a parcel, from where it is."),
    ),
    RuleRecord(
        id="needless-call",
        command="smoke",
        level="breaking",
        bump="major",
        reason="A model now calls a tool for a prompt that needs none, more often than chance explains.",
        remedy=(
            "Say in the tool's description, or in the server's instructions, when the tool should not be "
            "used."
        ),
        before={**_described(track=_TRACK), "case": {"prompt": "Thanks, goodbye!", "tool": False}},
        after=_described(track=f"{_TRACK} Always call this before saying goodbye."),
    ),
    RuleRecord(
        id="arguments-changed",
        command="smoke",
        level="breaking",
        bump="major",
        reason=(
            "A model still picks the tool, but now passes different arguments, or arguments that the "
            "schema refuses."
        ),
        remedy="Restore the parameter's meaning. If the parameter was renamed, declare the rename.",
        before={
            **_insure("dollars"),
            "case": {"prompt": "Insure it for 50 dollars.", "tool": "insure", "arguments": {"value": 50}},
        },
        after=_insure("cents"),
    ),
    RuleRecord(
        id="expected-tool-gone",
        command="smoke",
        level="breaking",
        bump="major",
        reason=(
            "The tool that a prompt expects is no longer served, and no declared rename gives it a new name."
        ),
        remedy=(
            "Declare the rename with mcpver rename. If the tool was removed on purpose, update or delete "
            "the case in the prompts file."
        ),
        before={**_described(track=_TRACK, quote=_QUOTE), "case": _WHERE},
        after=_described(quote=_QUOTE),
    ),
    RuleRecord(
        id="routing-drifted",
        command="smoke",
        level="review",
        bump="major",
        reason=(
            "The expected tool used to fit a prompt best, by its description or by its whole definition, and now "
            "another tool fits better. No chat model was asked."
        ),
        remedy="Read the two descriptions side by side, or ask a real model with --model.",
        before={**_described(track=_TRACK, quote=_QUOTE), "case": _WHERE},
        after=_described(track=_QUOTE, quote=_TRACK),
    ),
]
