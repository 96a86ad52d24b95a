"""Makes the finding for a description, or for instructions, that changed."""

from msgspec.structs import replace

from mcpver.findings.finding import Finding, Side, TextEdit
from mcpver.findings.rule_groups import TEXT_FINGERPRINT_RULES
from mcpver.findings.subject import FindingSubject, reclassify_finding
from mcpver.support.json_value import pointer_keys


def compare_texts(
    subject: FindingSubject, label: str, old: str, new: str, *, path: str = "", place: str = ""
) -> list[Finding]:
    """Give one finding if the text changed. `label` names the text in the message.

    An edit gets its final rule from `judge_wording_in_context`, once all other changes are known.
    """
    if old == new:
        return []
    # Many comparisons meet no changed text, and start faster without the word lists.
    from mcpver.diff.wording.alignment import word_diff
    from mcpver.diff.wording.classify import classify_provisionally
    from mcpver.diff.wording.revision import TextContext

    rule, phrase = classify_provisionally(old, new, TextContext(parameter=name_parameter(subject.side, path)))
    by_rule = {
        one: subject.finding(one, f"{label} {phrase}", path=path, place=place, old=old, new=new)
        for one in TEXT_FINGERPRINT_RULES
    }
    finding = by_rule.pop(rule if rule in by_rule else "text-edited")
    finding = replace(
        finding,
        word_diff=word_diff(old, new) if rule != "metadata-changed" else (),
        text_edit=TextEdit(old, new),
        other_fingerprints=tuple(other.fingerprint for other in by_rule.values()),
    )
    return [reclassify_finding(finding, rule)]


def name_parameter(side: Side | None, path: str) -> str:
    """Name the parameter or field whose description is at a path. It is "" for any other text."""
    if side is None:
        return ""
    return next((key for key in reversed(pointer_keys(path)) if key != "*"), "arguments")
