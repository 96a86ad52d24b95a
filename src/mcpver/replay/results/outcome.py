"""A reply as its caller reads it, and the parts of two replies that stand for the same thing."""

import re
from contextlib import suppress

from msgspec import Struct

from mcpver.protocol.meta_keys import NOTICES, STRUCTURED_NOTICE
from mcpver.replay.field_kinds import DATE, is_volatile, looks_like_an_id
from mcpver.support.json_value import Json, JsonObject, as_object, as_text, parse_json, parse_json_at
from mcpver.support.secrets.credentials import REDACTED

# The three views of a result: `structuredContent`, the text blocks, and the other blocks.
STRUCTURED, TEXT, BLOCKS = "result", "text", "content"
# In place of a code: the error came as an ordinary result.
UNMARKED = "unmarked"
# The start of a notice that a proxy added, where a client has dropped the `_meta` that marks it.
_NOTICE = re.compile(r"(?:^|\s+)Deprecated: .{1,200} (?:is supported until \d|will be removed\.).*\Z")
_SAYS_NOTHING_FOUND = re.compile(r"(?:no|none|nothing|null|empty)\b.{0,80}", re.I)
_SOUNDS_LIKE_AN_ERROR = re.compile(
    r"\W{0,3}(?:\w{0,30}(?:Error|Exception)\b ?(?::|executing)|Failed to |Traceback \()", re.I
)
_OF_AN_ERROR = frozenset({"error", "message", "code", "status", "success", "ok", "detail", "details"})
_START_OF_JSON = re.compile(r'(?:^|: )(?=\[?\s{0,20}\{\s{0,20}")', re.MULTILINE)


class CallOutcome(Struct, frozen=True, gc=False):
    # None where the call worked.
    error: str | None = None
    # That of a JSON-RPC error. A tool's own error has none.
    code: Json = None
    structured: Json = None
    texts: list[str] = []
    # Each text as the JSON in it, where it holds an object or a list.
    readings: list[Json] = []
    blocks: JsonObject = {}


def read_outcome(reply: JsonObject, *, is_rendered: bool = False) -> CallOutcome:
    result = reply.get("result")
    if not isinstance(result, dict):
        error = as_object(reply.get("error"))
        return CallOutcome(
            as_text(error.get("message")),
            code if type(code := error.get("code", error.get("httpStatus"))) is int else "",
        )
    content = result["content"] if isinstance(result.get("content"), list) else []
    texts, blocks = [], dict[str, list[Json]]()
    for block in map(as_object, content[:-1] if NOTICES in as_object(result.get("_meta")) else content):
        if block.get("type") == "text":
            texts.append(as_text(block.get("text")))
        else:
            if embedded := as_text(as_object(block.get("resource")).get("text")):
                block = block | {"resource": block["resource"] | {"text": _readings(embedded)[0]}}
            blocks.setdefault(as_text(block.get("type")), []).append(block)
    if result.get("isError"):
        return CallOutcome("\n".join(texts))
    if is_rendered and texts and "Deprecated: " in texts[-1] and not _is_json(texts[-1]):
        texts[-1:] = filter(None, [_NOTICE.sub("", texts[-1])])
    readings = [value for text in texts for value in _readings(text)]
    if is_rendered:
        # The text may be `structuredContent`, as the client wrote it out.
        readings = list(map(_without_notice, readings))
    return CallOutcome(None, None, _without_notice(result.get("structuredContent")), texts, readings, blocks)


def describe_lost_json(old: CallOutcome, new: CallOutcome, *, is_rendered: bool) -> str:
    """Say how a text that parsed as JSON has stopped parsing, although the result still holds JSON.

    Text with no JSON left in it is a change of type, which the comparison of shapes finds.
    """
    if old.texts == new.texts or (is_rendered and new.structured is not None):
        return ""
    for position, (before, after) in enumerate(zip(old.texts, new.texts, strict=False)):
        if _is_json(after) or not _is_json(before):
            continue
        if _readings(after) != [after]:
            return "was JSON, and now has a fence or other text around its JSON"
        if position == 0 and any(map(_is_json, new.texts)):
            return "began with a block of JSON, and now begins with one of plain text"
    return ""


def align_views(old: CallOutcome, new: CallOutcome, *, is_rendered: bool) -> tuple[JsonObject, JsonObject]:
    """What both carry, by view. Where the text only repeats `structuredContent`, it is left out."""
    if is_rendered:
        recorded = old.readings if old.structured is None else [old.structured]
        if len(recorded) == 1 and new.texts and isinstance(inner := _unwrapped(recorded[0]), str):
            # The SDK's wrapper around the text, which may itself be JSON.
            recorded = _readings(inner) if _unwrapped(new.structured) == new.texts[0] else recorded
        return {TEXT: recorded}, {TEXT: _closest(recorded, new)}
    before: JsonObject = {TEXT: old.readings}
    after: JsonObject = {TEXT: new.readings}
    if old.structured is not None and new.structured is not None:
        before[STRUCTURED], after[STRUCTURED] = old.structured, new.structured
        if _repeats(old) and _repeats(new):
            del before[TEXT], after[TEXT]
        elif old.texts == [_unwrapped(old.structured)] and new.texts == [_unwrapped(new.structured)]:
            # A wrapper around the text: only its key is news.
            before[STRUCTURED], after[STRUCTURED] = (dict.fromkeys(o.structured, "") for o in (old, new))
    if old.texts and not new.texts and _unwrapped(new.structured):
        del after[TEXT]
    if old.blocks or new.blocks:
        before[BLOCKS], after[BLOCKS] = old.blocks, new.blocks
    return before, after


def are_alike(old: Json, new: Json) -> bool:
    """The same data, but for ids and times, and for what only one of them has."""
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
    return not text.strip() or bool(_SAYS_NOTHING_FOUND.fullmatch(text.strip()))


def find_unmarked_error(outcome: CallOutcome) -> str | None:
    """An error that a server reports as an ordinary result."""
    first = outcome.readings[0] if outcome.readings else outcome.structured
    if isinstance(first, str):
        return first if _SOUNDS_LIKE_AN_ERROR.match(first) else None
    fields = as_object(first)
    return str(fields["error"]) if fields.get("error") and fields.keys() <= _OF_AN_ERROR else None


def _without_notice(structured: Json) -> Json:
    if isinstance(structured, dict) and STRUCTURED_NOTICE in structured:
        return {key: value for key, value in structured.items() if key != STRUCTURED_NOTICE}
    return structured


def _is_json(text: str) -> bool:
    """Whether the whole text parses as an object or a list."""
    try:
        return isinstance(parse_json(text), dict | list)
    except ValueError:
        return False


def _readings(text: str) -> list[Json]:
    """JSON may stand after a heading, in a fence, or once on each line. What is around it is a reading too."""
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
    return [*values, *[around] * bool(around)] if values and len(around) < max(len(text) / 2, 200) else [text]


def _unwrapped(structured: Json) -> Json:
    """SDKs put what is no object under a single key."""
    return (
        next(iter(structured.values()))
        if isinstance(structured, dict) and len(structured) == 1
        else structured
    )


def _repeats(outcome: CallOutcome) -> bool:
    if outcome.readings == [outcome.structured]:
        return True
    inner = _unwrapped(outcome.structured)
    return not isinstance(inner, str) and outcome.readings in (inner, [inner])


def _closest(recorded: list[Json], new: CallOutcome) -> list[Json]:
    """Clients differ in what they show of a result, so the recording may be any one of these."""
    options = [new.readings]
    if new.structured is not None:
        options += [[new.structured], [_unwrapped(new.structured)]]
    if len(new.texts) > 1 and len(recorded) == 1:
        options += [[new.readings], ["\n".join(new.texts)]]
        if isinstance(recorded[0], str):
            options.reverse()

    def likeness(option: list[Json]) -> tuple[bool, int]:
        if not (option and recorded):
            return option == recorded, 0
        return type(option[0]) is type(recorded[0]), len(as_object(option[0]).keys() & as_object(recorded[0]))

    return max(options, key=likeness)
