"""What `smoke` finds. Rows are (id, level, bump, reason, remedy, before, after).

In an example, `case` is an entry of the prompts file.
"""

from mcpver.findings.finding import Level
from mcpver.findings.rules.examples import COUNT, object_schema, tools
from mcpver.support.bump import Bump
from mcpver.support.json_value import Json, JsonObject


def _described(**descriptions: str) -> JsonObject:
    return {"tools": [tools(name, description=text)["tools"][0] for name, text in descriptions.items()]}


def _insure(unit: str) -> JsonObject:
    value: Json = {**COUNT, "description": f"In {unit}."}
    return tools("insure", description="Insure a parcel.", inputSchema=object_schema(value=value))


_TRACK, _QUOTE = "Show where a parcel is now.", "Price a delivery."
_WHERE = {"prompt": "Where is my parcel?", "tool": "track"}

SMOKE_RULES: list[tuple[str, Level, Bump, str, str, JsonObject, JsonObject]] = [
    (
        "choice-changed",
        "breaking",
        "major",
        "A model now answers a prompt with another tool, or with none, more often than chance explains.",
        "Give the tool back the words that the prompt relies on, or set its rival apart. If this is meant, "
        "change the case.",
        {**_described(track=_TRACK, quote=_QUOTE), "case": _WHERE},
        _described(track="Show a record.", quote="Price a parcel, from where it is."),
    ),
    (
        "needless-call",
        "breaking",
        "major",
        "A model now calls a tool for a prompt that needs none, more often than chance explains.",
        "Say in the description, or the instructions, when the tool is not to be used.",
        {**_described(track=_TRACK), "case": {"prompt": "Thanks, goodbye!", "tool": False}},
        _described(track=f"{_TRACK} Always call this before saying goodbye."),
    ),
    (
        "arguments-changed",
        "breaking",
        "major",
        "A model still picks the tool, but now gives it other arguments, or ones that its schema refuses.",
        "Restore the parameter's meaning. For a new name, declare the rename.",
        {
            **_insure("dollars"),
            "case": {"prompt": "Insure it for 50 dollars.", "tool": "insure", "arguments": {"value": 50}},
        },
        _insure("cents"),
    ),
    (
        "expected-tool-gone",
        "breaking",
        "major",
        "The tool that a prompt expects is no longer served, and no declared rename leads on from it.",
        "Declare the rename with mcpver rename. If the tool is meant to go, change or delete the case.",
        {**_described(track=_TRACK, quote=_QUOTE), "case": _WHERE},
        _described(quote=_QUOTE),
    ),
    (
        "routing-drifted",
        "review",
        "major",
        "A tool's description was the closest in meaning to a prompt, and now another's is. No chat model was asked.",
        "Read the two descriptions side by side, or ask a real model with --model.",
        {**_described(track=_TRACK, quote=_QUOTE), "case": _WHERE},
        _described(track=_QUOTE, quote=_TRACK),
    ),
]
