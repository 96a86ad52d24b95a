"""Answers questions about RFC 6570 URI templates, such as `file:///{+path}{?line}`."""

import re

# Captures an expression's operator and its variables.
_EXPRESSION = re.compile(r"\{([+#./;?&]?)([^{}]*)\}")


def remove_variable_names(template: str) -> str:
    """Remove the names of the variables that do not show in the template's URIs."""
    return _EXPRESSION.sub(_remove_hidden_names, template)


def _remove_hidden_names(expression: re.Match[str]) -> str:
    operator, variables = expression.groups()
    if operator in (";", "?", "&"):
        return expression[0]
    return "{" + operator + re.sub(r"[\w.]+", "", variables) + "}"


def simplify_to_path(template: str) -> str:
    """Remove the query variables, and the `+` that lets a variable contain slashes."""
    return _remove_query(template).replace("{+", "{")


def is_widening(old: str, new: str) -> bool:
    """Tell whether a template with the same path only adds query variables, or allows slashes."""
    keeps_slashes = _find_variables_with_slashes(old) <= _find_variables_with_slashes(new)
    return keeps_slashes and _find_query_variables(old) <= _find_query_variables(new)


def _remove_query(template: str) -> str:
    return re.sub(r"\{[?&][^{}]*\}", "", template)


def _find_variables_with_slashes(template: str) -> set[str]:
    return set(re.findall(r"\{\+[^{}]*", _remove_query(template)))


def _find_query_variables(template: str) -> set[str]:
    names: set[str] = set()
    for operator, variables in _EXPRESSION.findall(template):
        if operator in ("?", "&"):
            names.update(variables.split(","))
    return names


def expands_to(template: str, uri: str) -> bool:
    """Tell whether the template could give this URI.

    It tracks every position in the URI at once, so that no template can make it backtrack.
    """
    # This gives a literal, and then an operator, its variables and a literal for each expression.
    parts = _EXPRESSION.split(template)
    positions = _match_literal(parts[0], uri, {0})
    for operator, variables, literal in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if not positions:
            return False
        positions = _match_literal(literal, uri, _match_expression(operator, variables, uri, positions))
    return len(uri) in positions


def _match_literal(literal: str, uri: str, starts: set[int]) -> set[int]:
    """Give the positions at which the literal ends, if it begins at one of `starts`."""
    return {start + len(literal) for start in starts if uri.startswith(literal, start)}


def _match_expression(operator: str, variables: str, uri: str, starts: set[int]) -> set[int]:
    """Give the positions at which the expression can end, if it begins at one of `starts`."""
    prefix = "" if operator == "+" else operator
    value_starts = _match_literal(prefix, uri, starts)
    delimiters = _list_delimiters(operator, variables)
    # An expression with a prefix may be left out altogether.
    ends = set(starts) if prefix else set()
    is_in_value = False
    for position in range(min(value_starts, default=len(uri)), len(uri)):
        is_in_value = (is_in_value or position in value_starts) and uri[position] not in delimiters
        if is_in_value:
            ends.add(position + 1)
    return ends


def _list_delimiters(operator: str, variables: str) -> str:
    """Give the characters that the value of an expression cannot contain."""
    if operator in ("+", "#"):
        return ""
    if "*" in variables:
        return "?#"
    if operator in ("?", "&"):
        return "#"
    return "/?#"
