"""The time, which MCPVER_NOW can set."""

import os
from datetime import UTC, datetime

from mcpver.support.errors import McpverError


def now() -> datetime:
    """The present moment in UTC, to the second."""
    written = os.environ.get("MCPVER_NOW")
    try:
        moment = datetime.fromisoformat(written) if written else datetime.now(UTC)
    except ValueError:
        raise McpverError("MCPVER_NOW is not a time; write it as 2027-06-01 or 2027-06-01T12:00") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC, microsecond=0).astimezone(UTC)
