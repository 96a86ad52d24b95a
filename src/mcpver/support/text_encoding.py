"""Turns the bytes of a file into text. Every reader of users' files goes through here."""

import json


def encoding_of(data: bytes) -> str:
    """UTF-8, UTF-16 or UTF-32, by the first four bytes. Windows PowerShell saves files as UTF-16."""
    return json.detect_encoding(data)


def decode_text(data: bytes, errors: str = "strict") -> str:
    """The text without its byte order mark. Raises UnicodeError, unless `errors` says otherwise."""
    return data.decode(encoding_of(data), errors)
