"""Compares what a tool says of its own behaviour: safety hints and task support."""

from collections.abc import Iterator

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.support.json_value import Json, JsonObject, as_object, as_text
from mcpver.support.phrasing import show_value

# The specification's default for each hint is always the opposite of its safe value.
_SAFE_VALUES = {
    "readOnlyHint": True,
    "destructiveHint": False,
    "idempotentHint": True,
    "openWorldHint": False,
}
_ONLY_FOR_WRITERS = ("destructiveHint", "idempotentHint")
_WAYS_TO_CALL = {"forbidden": {"directly"}, "optional": {"directly", "as a task"}, "required": {"as a task"}}


def compare_hints(subject: FindingSubject, old_tool: JsonObject, new_tool: JsonObject) -> Iterator[Finding]:
    """Compare the annotations of two tools. A hint that is left out has its default value."""
    old, new = as_object(old_tool.get("annotations")), as_object(new_tool.get("annotations"))
    is_either_read_only = _is_read_only(old) or _is_read_only(new)
    for hint, safe_value in _SAFE_VALUES.items():
        if is_either_read_only and hint in _ONLY_FOR_WRITERS:
            continue
        was_safe, is_safe = old.get(hint) is safe_value, new.get(hint) is safe_value
        if was_safe != is_safe:
            yield _report_hint(subject, hint, old, new)
    # The specification ignores `destructiveHint` on a read-only tool, but Codex asks for approval on it.
    is_no_longer_destructive = old.get("destructiveHint") is True and new.get("destructiveHint") is not True
    if _is_read_only(old) and _is_read_only(new) and is_no_longer_destructive:
        yield subject.finding(
            "hint-strengthened",
            "destructiveHint is no longer true",
            old={"destructiveHint": True},
            new={"destructiveHint": False},
        )
    yield from subject.metadata(old, new, *_SAFE_VALUES, prefix="annotations.")


def _report_hint(subject: FindingSubject, hint: str, old: JsonObject, new: JsonObject) -> Finding:
    safe_value = _SAFE_VALUES[hint]
    is_safe = new.get(hint) is safe_value
    new_value = safe_value if is_safe else not safe_value
    old_value = not new_value
    how = "" if isinstance(new.get(hint), bool) else " (by default)"
    finding = subject.finding(
        "hint-strengthened" if is_safe else "hint-weakened",
        f"{hint} changed from {show_value(old_value)} to {show_value(new_value)}{how}",
        old={hint: old_value},
        new={hint: new_value},
    )
    if is_safe and not _may_skip_approval(hint, old):
        return reclassify_finding(finding, "hint-refined")
    return finding


def _may_skip_approval(hint: str, old: JsonObject) -> bool:
    """Tell whether Codex could stop asking once this hint has its safe value."""
    if hint == "openWorldHint":
        return not _is_read_only(old)
    return hint != "idempotentHint"


def is_marked_read_only(tool: Json) -> bool:
    """Tell whether a tool's definition says that it changes nothing."""
    return _is_read_only(as_object(as_object(tool).get("annotations")))


def _is_read_only(hints: JsonObject) -> bool:
    return hints.get("readOnlyHint") is True


def compare_execution(
    subject: FindingSubject, old_tool: JsonObject, new_tool: JsonObject
) -> Iterator[Finding]:
    """Compare whether two tools can be called directly, as a task, or both."""
    old, new = as_object(old_tool.get("execution")), as_object(new_tool.get("execution"))
    old_support = as_text(old.get("taskSupport")) or "forbidden"
    new_support = as_text(new.get("taskSupport")) or "forbidden"
    if old_support != new_support:
        keeps_every_way = _WAYS_TO_CALL.get(old_support, set()) <= _WAYS_TO_CALL.get(new_support, set())
        rule = "capability-added" if keeps_every_way else "task-support-narrowed"
        message = f"taskSupport changed from {show_value(old_support)} to {show_value(new_support)}"
        yield subject.finding(rule, message, old=old_support, new=new_support)
    yield from subject.metadata(old, new, "taskSupport", prefix="execution.")
