"""Parses a server's messages, and a list of tools only once however often the server sends it."""

import msgspec

from mcpver.support.json_value import Json, as_object, parse_json

# Parsing a shorter message again costs too little to matter.
_MIN_REMEMBERED_BYTES = 16_384

_split_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class MessageParser:
    """Parses the messages of one server, on all connections to it.

    A capture asks for the tools once for each kind of client, and most servers send the same bytes
    each time. The contracts then share their definitions, which also makes comparing them quick.
    """

    def __init__(self) -> None:
        self._tool_lists: dict[bytes, Json] = {}

    def parse(self, data: bytes) -> Json:
        """Decodes one message or batch. Raises ValueError as `parse_json` does."""
        fields = _split_long_message(data)
        if "result" not in fields:
            return parse_json(data)
        result_bytes = bytes(fields.pop("result"))
        if result_bytes in self._tool_lists:
            envelope = {key: parse_json(bytes(value)) for key, value in fields.items()}
            return {**envelope, "result": self._tool_lists[result_bytes]}
        message = parse_json(data)
        if "tools" in as_object(message["result"]):
            self._tool_lists[result_bytes] = message["result"]
        return message


def _split_long_message(data: bytes) -> dict[str, msgspec.Raw]:
    """Gives a message's fields unparsed. Gives none for a short message, a batch or irregular JSON."""
    if len(data) < _MIN_REMEMBERED_BYTES:
        return {}
    try:
        return _split_fields(data)
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return {}
