"""The finding on a text that changed. Many comparisons meet none, and never load the rules of wording."""

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject


def compare_texts(
    subject: FindingSubject, label: str, old: str, new: str, *, path: str = "", place: str = ""
) -> list[Finding]:
    """`label` names the text in the message."""
    if old == new:
        return []
    from mcpver.diff.wording.alignment import word_diff
    from mcpver.diff.wording.classify import classify_edit

    rule, phrase = classify_edit(old, new, of_parameter=subject.side is not None)
    shown = word_diff(old, new) if rule != "metadata-changed" else ()
    return [
        subject.finding(rule, f"{label} {phrase}", path=path, place=place, old=old, new=new, word_diff=shown)
    ]
