"""Tells whether a text that was edited can still be trusted in its old form."""

from mcpver.diff.wording.texts import name_parameter
from mcpver.findings.finding import Finding
from mcpver.findings.rule_groups import MISLEADING_RULES


def may_mislead(finding: Finding) -> bool:
    """Tell whether a model that acts on the old text of a finding could be misled by it."""
    edit = finding.text_edit
    if edit is None or not edit.new.strip():
        return False  # A text that was only deleted contradicts nothing.
    if finding.rule in MISLEADING_RULES:
        return True
    # A guard in front of an unchanged server starts faster without the word lists.
    from mcpver.diff.wording.classify import classify_edit
    from mcpver.diff.wording.deprecation import is_part_of_banner
    from mcpver.diff.wording.revision import TextContext
    from mcpver.diff.wording.sentences import split_sentences

    if finding.rule == "deprecation-announced":
        # If the banner is all that is left, nothing says that the tool still does what it did.
        is_of_tool = finding.side is None and bool(edit.old.strip())
        return is_of_tool and all(is_part_of_banner(one.text) for one in split_sentences(edit.new))
    if finding.rule == "metadata-changed":
        # The gate lets the description of a result's field, or of a template, pass as metadata.
        context = TextContext(parameter=name_parameter(finding.side, finding.path))
        return classify_edit(edit.old, edit.new, context).rule in MISLEADING_RULES
    return False
