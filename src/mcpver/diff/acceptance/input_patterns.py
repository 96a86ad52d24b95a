"""Finds the patterns in an input schema that model providers are reported to refuse."""

from collections.abc import Iterator

from mcpver.diff.acceptance.fault import PATTERN_RISK, AcceptanceFault
from mcpver.schema.reading.keywords import may_have_keyword
from mcpver.schema.reading.regex_syntax import has_bracket_in_class, has_lookaround
from mcpver.schema.reading.subschemas import list_patterns, walk_subschemas
from mcpver.support.json_value import Json


def find_pattern_faults(input_schema: Json) -> Iterator[AcceptanceFault]:
    """Find the patterns with lookaround, or with an unescaped `[` in a character class."""
    if not may_have_keyword(input_schema, "pattern", "patternProperties"):
        return
    for location, node in walk_subschemas(input_schema, ("inputSchema",)):
        patterns = list_patterns(node)
        if any(map(has_lookaround, patterns)):
            problem = "has a pattern with lookaround, which OpenAI is reported to refuse"
            yield AcceptanceFault(PATTERN_RISK, "lookaround", location, problem)
        if any(map(has_bracket_in_class, patterns)):
            problem = "has a pattern with an unescaped [ in a class, which strict validators refuse"
            yield AcceptanceFault(PATTERN_RISK, "bracket-in-class", location, problem)
