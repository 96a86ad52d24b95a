"""Reads the errors that a client's MCP library words, and tells the server's from the client's own."""

import re

from mcpver.replay.recorded_call import NEVER_RAN, UNCONFIRMED, RecordedCall
from mcpver.replay.transcripts.formats.reader import mark_as_sent

# As the TypeScript and the Rust SDK write out a JSON-RPC error.
_PROTOCOL_ERROR = re.compile(r"\bMCP error:? (-?\d{1,10}): ", re.I)
_TIMED_OUT = re.compile(r"timed out awaiting tools/call|\bRequest timed out")
_NOT_CONNECTED = re.compile(r"(?:Error: )?Not connected\.?$")
# The server gave a result, and the client's own check refused it.
_RESULT_REFUSED = re.compile(
    r"has an output schema but did not return|Structured content does not match|Failed to validate structured"
    r'|\A\[\s+\{\s+"(?:expected|code)":'
)
_MOST_CHARACTERS = 2_000


def set_client_error(call: RecordedCall, message: str) -> None:
    """Stores how a call ended that gave its client no result. Only an error that shows that the call was sent
    lets it be sent again.
    """
    start = message[:_MOST_CHARACTERS]
    mark_as_sent(call)
    if _RESULT_REFUSED.search(start):
        call.reply = None
    elif match := _PROTOCOL_ERROR.search(start):
        call.reply = {"error": {"code": int(match[1]), "message": message[match.end() :]}}
    elif _TIMED_OUT.search(start):
        call.reply = {"error": {"message": message}}
    elif _NOT_CONNECTED.match(start):
        call.obstacle = NEVER_RAN
    else:
        call.obstacle = UNCONFIRMED
