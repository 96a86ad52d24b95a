"""Compares what a tool says of its own behaviour: safety hints and task support."""

from collections.abc import Iterator

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.support.json_value import JsonObject, as_object, as_text
from mcpver.support.phrasing import show_value

# The safe value of each hint. The specification's default is always the other one.
_SAFE = {"readOnlyHint": True, "destructiveHint": False, "idempotentHint": True, "openWorldHint": False}
_ONLY_FOR_WRITERS = ("destructiveHint", "idempotentHint")
_WAYS_TO_CALL = {"forbidden": {"directly"}, "optional": {"directly", "as a task"}, "required": {"as a task"}}


def compare_hints(subject: FindingSubject, old_tool: JsonObject, new_tool: JsonObject) -> Iterator[Finding]:
    old, new = as_object(old_tool.get("annotations")), as_object(new_tool.get("annotations"))
    read_only = old.get("readOnlyHint") is True or new.get("readOnlyHint") is True
    for hint, safe in _SAFE.items():
        was_safe, is_safe = old.get(hint) is safe, new.get(hint) is safe
        if was_safe != is_safe and not (read_only and hint in _ONLY_FOR_WRITERS):
            value = safe == is_safe
            how = "" if isinstance(new.get(hint), bool) else " (by default)"
            rule = "hint-strengthened" if is_safe else "hint-weakened"
            message = f"{hint} changed from {show_value(not value)} to {show_value(value)}{how}"
            finding = subject.finding(rule, message, old={hint: not value}, new={hint: value})
            if is_safe and not _may_skip_approval(hint, old):
                finding = reclassify_finding(finding, "hint-refined")
            yield finding
    if (
        _is_read_only_yet_destructive(old)
        and new.get("readOnlyHint") is True
        and not _is_read_only_yet_destructive(new)
    ):
        message = "destructiveHint is no longer true"
        before, after = {"destructiveHint": True}, {"destructiveHint": False}
        yield subject.finding("hint-strengthened", message, old=before, new=after)
    yield from subject.metadata(old, new, *_SAFE, prefix="annotations.")


def _may_skip_approval(hint: str, old: JsonObject) -> bool:
    """Tell whether Codex could stop asking once this hint has its safe value."""
    if hint == "openWorldHint":
        return old.get("readOnlyHint") is not True
    return hint != "idempotentHint"


def _is_read_only_yet_destructive(hints: JsonObject) -> bool:
    """The specification ignores `destructiveHint` on a read-only tool, but Codex asks for approval on it."""
    return hints.get("readOnlyHint") is True and hints.get("destructiveHint") is True


def compare_execution(
    subject: FindingSubject, old_tool: JsonObject, new_tool: JsonObject
) -> Iterator[Finding]:
    old, new = as_object(old_tool.get("execution")), as_object(new_tool.get("execution"))
    before, after = (as_text(execution.get("taskSupport")) or "forbidden" for execution in (old, new))
    if before != after:
        kept = _WAYS_TO_CALL.get(before, set()) <= _WAYS_TO_CALL.get(after, set())
        rule = "capability-added" if kept else "task-support-narrowed"
        yield subject.finding(
            rule,
            f"taskSupport changed from {show_value(before)} to {show_value(after)}",
            old=before,
            new=after,
        )
    yield from subject.metadata(old, new, "taskSupport", prefix="execution.")
