"""Tells whether a text that was edited can still be trusted in its old form."""

from mcpver.findings.finding import Finding


def may_mislead(finding: Finding) -> bool:
    """Tell whether a model that is shown the old text of a wording finding could be misled by it."""
    return finding.bump == "major"
