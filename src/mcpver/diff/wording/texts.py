"""Makes the finding for a description, or for instructions, that changed."""

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject


def compare_texts(
    subject: FindingSubject, label: str, old: str, new: str, *, path: str = "", place: str = ""
) -> list[Finding]:
    """Give one finding if the text changed. `label` names the text in the message."""
    if old == new:
        return []
    # Many comparisons meet no changed text, and start faster without the word lists.
    from mcpver.diff.wording.alignment import word_diff
    from mcpver.diff.wording.classify import classify_edit

    rule, phrase = classify_edit(old, new, of_parameter=subject.side is not None)
    edits = word_diff(old, new) if rule != "metadata-changed" else ()
    message = f"{label} {phrase}"
    return [subject.finding(rule, message, path=path, place=place, old=old, new=new, word_diff=edits)]
