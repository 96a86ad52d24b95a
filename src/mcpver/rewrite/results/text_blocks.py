"""Finds and rewrites the text blocks of a result that hold JSON. A proxy leaves each block as bytes until now."""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from mcpver.support.json_value import Json, JsonObject, as_object, encode_json, parse_json_exactly


def read_json_blocks(content: list[Json]) -> dict[int, Json]:
    """Gives, by position, the value of each text block that is a JSON object or array."""
    values = {index: _parse_text(text) for index, text in _read_texts(content).items()}
    return {index: value for index, value in values.items() if isinstance(value, dict | list)}


def convert_repeating_text(
    content: list[Json], structured: Json, converted: Json, convert: Callable[[Json], Json]
) -> list[Json]:
    """Gives the content with `converted` in each text that repeats `structured`. Other text stays.

    A text that repeats it only nearly, such as without its nulls, goes through `convert` itself.
    """
    texts = _read_texts(content)
    values = {index: _parse_text(text) for index, text in texts.items()}
    # An SDK wraps a value that is no object in an object, and repeats only the value in the text.
    inner, converted_inner = _unwrap(structured), _unwrap(converted)
    edited = list(content)
    for index, value in values.items():
        if value == structured:
            edited[index] = with_json_text(content[index], converted)
        elif inner is not structured and inner in (value, texts[index]):
            edited[index] = with_json_text(content[index], converted_inner)
        elif _has_like_fields(value, structured):
            edited[index] = with_json_text(content[index], convert(value))
    # The Python SDK gives each item of a wrapped list a block of its own.
    if isinstance(inner, list) and inner and inner in (list(values.values()), list(texts.values())):
        first = content[next(iter(texts))]
        items = converted_inner if isinstance(converted_inner, list) else [converted_inner]
        others = [block for index, block in enumerate(content) if index not in texts]
        return [with_json_text(first, item) for item in items] + others
    return edited


def with_json_text(block: Json, value: Json) -> JsonObject:
    """Gives a text block with a value as its text, which is indented if the block's text was."""
    fields = _read_block(block)
    if isinstance(value, str):
        return fields | {"text": value}
    text = encode_json(value, sort=False)
    if "\n" in fields["text"]:
        # The formatter refuses NaN, which some servers write.
        with suppress(msgspec.MsgspecError):
            text = msgspec.json.format(text, indent=2)
    return fields | {"text": text.decode()}


def _read_block(block: Json) -> JsonObject:
    return as_object(parse_json_exactly(bytes(block)) if isinstance(block, msgspec.Raw) else block)


def _read_texts(content: list[Json]) -> dict[int, str]:
    texts = {}
    for index, block in enumerate(map(_read_block, content)):
        if block.get("type") == "text" and isinstance(block.get("text"), str):
            texts[index] = block["text"]
    return texts


def _parse_text(text: str) -> Json:
    """Gives the text itself if it is not JSON."""
    try:
        return parse_json_exactly(text.encode(errors="surrogatepass"))
    except ValueError:
        return text


def _has_like_fields(value: Json, structured: Json) -> bool:
    names, others = as_object(value).keys(), as_object(structured).keys()
    return bool(names and others) and (names <= others or others <= names)


def _unwrap(value: Json) -> Json:
    return next(iter(value.values())) if isinstance(value, dict) and len(value) == 1 else value
