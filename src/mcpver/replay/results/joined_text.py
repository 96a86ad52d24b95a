"""Lines up a result with the log of a client that keeps all its texts as one."""

import re

from mcpver.support.json_value import JsonObject, as_object, as_text, parse_json_at

_START_OF_JSON = re.compile(r"\s*(?=[{\[])")


def join_texts(blocks: list[JsonObject], separator: str) -> str:
    """Joins the text blocks and the texts of embedded resources, as such a client does."""
    texts = []
    for block in blocks:
        if block.get("type") == "text":
            texts.append(as_text(block.get("text")))
        elif embedded := as_text(as_object(block.get("resource")).get("text")):
            texts.append(embedded)
    return separator.join(texts)


def split_joined_text(text: str) -> list[str]:
    """Takes a text apart if it is only JSON objects or lists, one after another, as a block for each item gives."""
    pieces, done, end = [], 0, len(text.rstrip())
    while done < end:
        start = _START_OF_JSON.match(text, done)
        if start is None:
            return [text]
        try:
            _, done = parse_json_at(text, start.end())
        except ValueError:
            return [text]
        pieces.append(text[start.end() : done])
    return pieces
