"""Reads a reply as its caller would, and lines up the parts of two replies that stand for the same thing."""

import re
from contextlib import suppress

from msgspec import Struct

from mcpver.protocol.meta_keys import NOTICES, STRUCTURED_NOTICE
from mcpver.replay.field_kinds import DATE, is_volatile, looks_like_an_id
from mcpver.replay.results.joined_text import join_texts, split_joined_text
from mcpver.support.json_value import Json, JsonObject, as_list, as_object, as_text, parse_json, parse_json_at
from mcpver.support.secrets.credentials import REDACTED

# The three views of a result: `structuredContent`, the text blocks, and the other blocks.
STRUCTURED, TEXT, BLOCKS = "result", "text", "content"
# In place of a code: the error came as an ordinary result.
UNMARKED = "unmarked"
# The start of a notice that a proxy added, where a client has dropped the `_meta` that marks it.
_NOTICE = re.compile(r"\s*Deprecated: .{1,200} (?:is supported until \d|will be removed\.).*\Z")
_SAYS_NOTHING_FOUND = re.compile(r"(?:no|none|nothing|null|empty)\b.{0,80}", re.I)
_SOUNDS_LIKE_AN_ERROR = re.compile(
    r"\W{0,3}(?:\w{0,30}(?:Error|Exception)\b ?(?::|executing)|Failed to |Traceback \()", re.I
)
_ERROR_KEYS = frozenset({"error", "message", "code", "status", "success", "ok", "detail", "details"})
_START_OF_JSON = re.compile(r'(?:^|: )(?=\[?\s{0,20}\{\s{0,20}")', re.MULTILINE)


class CallOutcome(Struct, frozen=True, gc=False):
    """The error of a call, or the content of its result."""

    # None where the call worked.
    error: str | None = None
    # That of a JSON-RPC error. A tool's own error has none.
    code: Json = None
    structured: Json = None
    texts: list[str] = []
    # Each text as the JSON in it, where it holds an object or a list.
    readings: list[Json] = []
    blocks: JsonObject = {}


def read_outcome(
    reply: JsonObject, *, is_rendered: bool = False, separator: str | None = None
) -> CallOutcome:
    """Reads a JSON-RPC reply, without the deprecation notices that a proxy added to it.

    With a `separator`, it sees only what a client sees that joins the texts with it.
    """
    result = reply.get("result")
    if not isinstance(result, dict):
        error = as_object(reply.get("error"))
        code = error.get("code", error.get("httpStatus"))
        return CallOutcome(as_text(error.get("message")), code if type(code) is int else "")
    content = list(map(as_object, as_list(result.get("content"))))
    if NOTICES in as_object(result.get("_meta")):
        content = content[:-1]
    texts, blocks = _split_content(content)
    if result.get("isError"):
        return CallOutcome("\n".join(texts))
    if separator is not None:
        texts = [join_texts(content, separator)]
    if is_rendered and texts and "Deprecated: " in texts[-1] and not _is_json(texts[-1]):
        last_text = _NOTICE.sub("", texts.pop())
        if last_text:
            texts.append(last_text)
    if separator is not None and texts:
        texts = split_joined_text(texts[0])
    readings = [value for text in texts for value in _parse_text(text)]
    if is_rendered:
        # The text may be `structuredContent`, as the client wrote it out.
        readings = list(map(_remove_notice, readings))
    structured = _remove_notice(result.get("structuredContent"))
    return CallOutcome(structured=structured, texts=texts, readings=readings, blocks=blocks)


def _split_content(content: list[JsonObject]) -> tuple[list[str], JsonObject]:
    """Returns the texts of a result, and its other blocks by type."""
    texts = []
    blocks: JsonObject = {}
    for block in content:
        if block.get("type") == "text":
            texts.append(as_text(block.get("text")))
            continue
        if embedded := as_text(as_object(block.get("resource")).get("text")):
            block = block | {"resource": block["resource"] | {"text": _parse_text(embedded)[0]}}
        blocks.setdefault(as_text(block.get("type")), []).append(block)
    return texts, blocks


def describe_lost_json(old: CallOutcome, new: CallOutcome, *, is_rendered: bool) -> str:
    """Say how a text that parsed as JSON has stopped parsing, although the result still holds JSON.

    Text with no JSON left in it is a change of type, which the comparison of shapes finds.
    """
    if old.texts == new.texts or (is_rendered and new.structured is not None):
        return ""
    for position, (old_text, new_text) in enumerate(zip(old.texts, new.texts, strict=False)):
        if _is_json(new_text) or not _is_json(old_text):
            continue
        if _parse_text(new_text) != [new_text]:
            return "was JSON, and now has a fence or other text around its JSON"
        if position == 0 and any(map(_is_json, new.texts)):
            return "began with a block of JSON, and now begins with one of plain text"
    return ""


def align_views(old: CallOutcome, new: CallOutcome, *, is_rendered: bool) -> tuple[JsonObject, JsonObject]:
    """Returns the two results as objects with a key for each view that is worth comparing."""
    if is_rendered:
        recorded = _read_rendered(old, new)
        return {TEXT: recorded}, {TEXT: _find_closest_view(recorded, new)}
    old_views: JsonObject = {TEXT: old.readings}
    new_views: JsonObject = {TEXT: new.readings}
    if old.structured is not None and new.structured is not None:
        old_views[STRUCTURED], new_views[STRUCTURED] = old.structured, new.structured
        if _text_repeats_structured(old) and _text_repeats_structured(new):
            del old_views[TEXT], new_views[TEXT]
        elif old.texts == [_unwrap(old.structured)] and new.texts == [_unwrap(new.structured)]:
            # The structured content only wraps the text, so only its key is compared.
            old_views[STRUCTURED] = dict.fromkeys(old.structured, "")
            new_views[STRUCTURED] = dict.fromkeys(new.structured, "")
    if old.texts and not new.texts and _unwrap(new.structured):
        del new_views[TEXT]
    if old.blocks or new.blocks:
        old_views[BLOCKS], new_views[BLOCKS] = old.blocks, new.blocks
    return old_views, new_views


def _read_rendered(old: CallOutcome, new: CallOutcome) -> list[Json]:
    """The values that a client showed. If it showed an SDK's wrapper around a text, the values in that text."""
    recorded = old.readings if old.structured is None else [old.structured]
    if len(recorded) == 1 and new.texts:
        inner = _unwrap(recorded[0])
        if isinstance(inner, str) and _unwrap(new.structured) == new.texts[0]:
            return _parse_text(inner)
    return recorded


def are_alike(old: Json, new: Json) -> bool:
    """Whether two values hold the same data, except for ids, times, and keys that only one of them has."""
    if old is None or new is None or old in (REDACTED, new):
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return all(is_volatile(key) or are_alike(old[key], new[key]) for key in old if key in new)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(are_alike, old, new))
    if isinstance(old, str) and isinstance(new, str):
        return all(looks_like_an_id(text) or DATE.fullmatch(text) for text in (old, new))
    return False


def says_nothing_found(text: str) -> bool:
    """Whether a text is empty, or says something like "No results"."""
    return not text.strip() or bool(_SAYS_NOTHING_FOUND.fullmatch(text.strip()))


def find_unmarked_error(outcome: CallOutcome) -> str | None:
    """Returns the text of an error that a server reports as an ordinary result."""
    first = outcome.readings[0] if outcome.readings else outcome.structured
    if isinstance(first, str):
        return first if _SOUNDS_LIKE_AN_ERROR.match(first) else None
    fields = as_object(first)
    return str(fields["error"]) if fields.get("error") and fields.keys() <= _ERROR_KEYS else None


def _remove_notice(structured: Json) -> Json:
    if isinstance(structured, dict) and STRUCTURED_NOTICE in structured:
        return {key: value for key, value in structured.items() if key != STRUCTURED_NOTICE}
    return structured


def _is_json(text: str) -> bool:
    """Whether the whole text parses as an object or a list."""
    try:
        return isinstance(parse_json(text), dict | list)
    except ValueError:
        return False


def _parse_text(text: str) -> list[Json]:
    """Returns the JSON values in a text, and then the text around them. JSON may stand after a heading, in
    a fence, or once on each line.
    """
    if text[:20].lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            return [parse_json(text)]
    values, around, done = [], "", 0
    with suppress(ValueError):
        while start := _START_OF_JSON.search(text, done):
            value, end = parse_json_at(text, start.end())
            values.append(value)
            around, done = around + text[done : start.end()], end
    around = (around + text[done:]).strip()
    is_mostly_prose = len(around) >= max(len(text) / 2, 200)
    if not values or is_mostly_prose:
        return [text]
    return [*values, around] if around else values


def _unwrap(structured: Json) -> Json:
    """Returns the value under the only key. SDKs wrap a result that is no object in this way."""
    if isinstance(structured, dict) and len(structured) == 1:
        return next(iter(structured.values()))
    return structured


def _text_repeats_structured(outcome: CallOutcome) -> bool:
    if outcome.readings == [outcome.structured]:
        return True
    inner = _unwrap(outcome.structured)
    return not isinstance(inner, str) and outcome.readings in (inner, [inner])


def _find_closest_view(recorded: list[Json], new: CallOutcome) -> list[Json]:
    """Picks the part of a new result that is most like the recording. Clients differ in which part they
    show.
    """
    options = [new.readings]
    if new.structured is not None:
        options += [[new.structured], [_unwrap(new.structured)]]
    if len(new.texts) > 1 and len(recorded) == 1:
        options += [[new.readings], ["\n".join(new.texts)]]
        if isinstance(recorded[0], str):
            options.reverse()

    def likeness(option: list[Json]) -> tuple[bool, int]:
        if not (option and recorded):
            return option == recorded, 0
        return type(option[0]) is type(recorded[0]), len(as_object(option[0]).keys() & as_object(recorded[0]))

    return max(options, key=likeness)
