"""A tool call that a transcript holds."""

from msgspec import Struct

from mcpver.support.json_value import JsonObject, as_object

# Reasons why a recorded call cannot be made again. They appear in reports.
INTERACTIVE = "it needed a person or a model"
NEVER_RAN = "it never reached the server"
UNCONFIRMED = "the log does not show that the client let it run"
REWRITTEN = "a hook changed its arguments"
NOT_AN_OBJECT = "its arguments are not an object"


class RecordedCall(Struct, kw_only=True, gc=False):
    """One call, with its result if the transcript has it. A reader fills it in line by line."""

    name: str
    arguments: JsonObject
    line: int
    # They were no JSON object, so `arguments` is empty.
    has_lost_arguments: bool = False
    file: str = ""
    # With `result` or `error`, as in JSON-RPC. None where the transcript does not have it.
    reply: JsonObject | None = None
    # The result is what a client showed its model: one text, be it from `content` or `structuredContent`.
    is_rendered: bool = False
    # What the client put between the text blocks, if it kept them only as one text.
    text_separator: str | None = None
    # It worked, although its result was not kept.
    succeeded: bool = False
    server: str = ""
    # The name is SERVER_TOOL, and only the wanted server's name and tools can tell where to split it.
    has_joined_name: bool = False
    client: str = ""
    # The name and arguments that a proxy passed on, where they differ.
    forwarded: tuple[str, JsonObject] | None = None
    # Why it cannot be made again.
    obstacle: str = ""


def has_worked(call: RecordedCall) -> bool:
    """Whether the call reached the server and gave no error, as far as the transcript says."""
    reply = call.reply or {}
    if call.obstacle in (NEVER_RAN, UNCONFIRMED) or "error" in reply:
        return False
    return not as_object(reply.get("result")).get("isError")
