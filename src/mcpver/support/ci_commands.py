"""The marks that make a CI runner obey a line of its log."""

# Matches the `##` of `##[`, `##vso[` and `##teamcity[`, which runners obey anywhere in a line.
INLINE_COMMAND = r"##(?=(?:vso|teamcity)?\[)"
# Matches a leading `::`, which GitHub obeys at the start of a line.
LEADING_COMMAND = r"^\s*::"
