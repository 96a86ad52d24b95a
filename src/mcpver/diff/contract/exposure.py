"""Compares the `_meta` keys that decide who may call a tool, and whether a person must agree first."""

from collections.abc import Iterator

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.support.json_value import JsonObject, as_object

_FORCES_APPROVAL = "anthropic/requiresUserInteraction"
_CALLERS = {"model": "the model", "app": "the server's app"}


def compare_exposure(
    subject: FindingSubject, old_tool: JsonObject, new_tool: JsonObject
) -> Iterator[Finding]:
    """Report a tool that was hidden or exposed, or that started or stopped forcing approval."""
    old, new = as_object(old_tool.get("_meta")), as_object(new_tool.get("_meta"))
    for caller, label in _CALLERS.items():
        was_visible, is_visible = _is_visible(old, caller), _is_visible(new, caller)
        if was_visible and not is_visible:
            yield subject.finding("tool-hidden", f"_meta.ui.visibility now hides it from {label}", new=caller)
        elif is_visible and not was_visible:
            message = f"_meta.ui.visibility no longer hides it from {label}"
            yield subject.finding("tool-exposed", message, new=caller)
    was_forced, is_forced = old.get(_FORCES_APPROVAL) is True, new.get(_FORCES_APPROVAL) is True
    if is_forced and not was_forced:
        yield subject.finding("approval-forced", f"{_FORCES_APPROVAL} is now set, so headless calls fail")
    elif was_forced and not is_forced:
        yield subject.finding("approval-dropped", f"{_FORCES_APPROVAL} is no longer set")


def omit_exposure(tool: JsonObject) -> JsonObject:
    """Copy a tool without the keys that `compare_exposure` reads."""
    if not isinstance(tool.get("_meta"), dict):
        return tool
    meta = {key: value for key, value in tool["_meta"].items() if key not in (_FORCES_APPROVAL, "ui")}
    ui = as_object(tool["_meta"].get("ui"))
    if rest := {key: value for key, value in ui.items() if key != "visibility"}:
        meta["ui"] = rest
    return {**tool, "_meta": meta}


def _is_visible(meta: JsonObject, caller: str) -> bool:
    visibility = as_object(meta.get("ui")).get("visibility")
    return not isinstance(visibility, list) or caller in visibility
