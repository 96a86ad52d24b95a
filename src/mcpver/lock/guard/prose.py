"""Takes the sentences out of what a client needs from the server, and a lock does not hold."""

import re

from mcpver.support.json_value import Json, JsonObject

# Such as a revision, a media type, or the name of an extension.
_IDENTIFIER = r"[!-~]{0,100}"


def remove_prose(fields: JsonObject) -> JsonObject:
    """Gives a copy with only the keys and strings that are identifiers, at any depth."""
    return {key: _clean(value) for key, value in fields.items() if not (_is_prose(key) or _is_prose(value))}


def _clean(value: Json) -> Json:
    if isinstance(value, list):
        return [_clean(item) for item in value if not _is_prose(item)]
    return remove_prose(value) if isinstance(value, dict) else value


def _is_prose(value: Json) -> bool:
    return isinstance(value, str) and not re.fullmatch(_IDENTIFIER, value)
