"""What the guard tells a model. No text here comes from the server, and none names a command that approves."""

from mcpver.lock.offer import LockedKind
from mcpver.support.json_value import JsonObject, as_object
from mcpver.support.phrasing import show_value

NOTICE_TOOL_NAME = "mcpver_guard"
ASK_FOR_REVIEW = "Ask the user to run `mcpver status`."
MISSING_LIST = "mcpver: the server did not give its list. The server's log, or `mcpver status`, says why."
UNCHECKED_REQUEST = "mcpver did not send this request, because the server gave no list to check it against."
_HELD_INSTRUCTIONS = f"mcpver is holding this server's instructions, because they changed. {ASK_FOR_REVIEW}"
# For each hint, the value with which a client is most careful.
_CAREFUL_HINTS = {
    "readOnlyHint": False,
    "destructiveHint": True,
    "idempotentHint": False,
    "openWorldHint": True,
}
_NO_PARAMETERS = {"type": "object", "properties": {}}
_KEPT_WHILE_HELD = ("name", "uriTemplate", "title", "_meta", "serverInfo")


def build_held_definition(kind: LockedKind, approved: JsonObject, offered: list[JsonObject]) -> JsonObject:
    """Builds the entry that is listed for a held name. The old description is left out, as it may mislead."""
    held = {key: approved[key] for key in _KEPT_WHILE_HELD if key in approved}
    if kind == "server":
        return held | {"instructions": _HELD_INSTRUCTIONS}
    held["description"] = f"Held by mcpver: this {kind} changed, and cannot be used now. {ASK_FOR_REVIEW}"
    if kind == "tool":
        held["inputSchema"] = _NO_PARAMETERS
        if hints := _select_careful_hints(approved, offered):
            held["annotations"] = hints
    return held


def explain_hold(kind: LockedKind, name: str) -> str:
    """Explains why a held name cannot be used."""
    return (
        f"mcpver is holding the {kind} {name}, because it changed after it was approved. Nothing was sent to "
        f"the server. Do not try another way to do the same. {ASK_FOR_REVIEW}"
    )


def explain_unlisted_name(kind: LockedKind, name: str) -> str:
    """Explains a refusal in the same words, whether the name is new, denied, missing or made up."""
    return (
        f"mcpver refused this request, because the server offers no approved {kind} {show_value(name, 130)}. "
        f"{ASK_FOR_REVIEW}"
    )


def explain_unsent_call(name: str, cause: str) -> str:
    """Explains why one call of a name that can be used is refused."""
    return f"mcpver did not send this call of {name}, because {cause}. {ASK_FOR_REVIEW}"


def explain_missing_approvals(problem: str) -> str:
    """Explains why nothing of the server can be used. `problem` is a clause about the lock."""
    return f"mcpver exposes nothing of this server, because {problem}. Tell the user this. {ASK_FOR_REVIEW}"


def build_notice_tool(problem: str) -> JsonObject:
    """Builds the only tool that is listed while there are no approvals, so that the user sees why."""
    return {
        "name": NOTICE_TOOL_NAME,
        "description": explain_missing_approvals(problem),
        "inputSchema": _NO_PARAMETERS,
        "annotations": {"readOnlyHint": True},
    }


def _select_careful_hints(approved: JsonObject, offered: list[JsonObject]) -> JsonObject:
    """Gives the approved hints, without the promises that the server has withdrawn.

    A client may keep this entry after the change is accepted, and must not then take a tool for read-only.
    """
    hints = dict(as_object(approved.get("annotations")))
    for hint, careful in _CAREFUL_HINTS.items():
        is_withdrawn = any(as_object(one.get("annotations")).get(hint) != hints.get(hint) for one in offered)
        if is_withdrawn and hint in hints:
            hints[hint] = careful
    return hints
