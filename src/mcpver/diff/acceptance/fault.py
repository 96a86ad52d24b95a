"""One reason for which a client does not take a definition."""

from msgspec import Struct

from mcpver.schema.reading.references import SchemaLocation

REFUSES_LIST = "client-refuses-list"
DROPS_TOOL = "client-drops-tool"
PATTERN_RISK = "client-pattern-risk"


class AcceptanceFault(Struct, frozen=True):
    """One value in a definition that a client does not accept."""

    rule: str
    # Names the check that failed. It is part of the fingerprint, so it is never reworded.
    check: str
    # The keys that lead from the definition to the faulty value.
    location: SchemaLocation
    # Continues a sentence that starts with the location.
    problem: str
