"""Reads the prompts file of `smoke`. A mistake in it is refused with its line."""

import tomllib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from mcpver.config.reading import MAX_CONFIG_BYTES
from mcpver.smoke.result import PromptsFile, SmokeCase
from mcpver.storage.files import read_bounded
from mcpver.support.errors import McpverError, did_you_mean
from mcpver.support.json_value import Json, JsonObject, parse_json
from mcpver.support.merge_conflicts import MergeConflictError
from mcpver.support.stored_format import why_too_new
from mcpver.support.text_encoding import decode_text
from mcpver.support.toml_lines import TomlKeyPath, find_toml_line
from mcpver.support.toml_text import CONFLICT_REMEDY, parse_toml, syntax_mistake

FORMAT = 1
MAX_CASES = 500
MAX_PROMPT_LENGTH = 10_000


def read_prompts(path: Path) -> PromptsFile:
    """Reads and checks a prompts file. Raises McpverError at its first mistake."""
    if not path.exists():
        raise McpverError(f"there is no {path}; draft it with mcpver smoke --init, or name another file")
    text = _read_text(path)
    raw = _parse_file(path, text)
    if mistake := next(_find_mistakes(raw), None):
        place, problem = mistake
        key = ".".join(step for step in place if isinstance(step, str))
        raise McpverError(f"{path}:{find_toml_line(text, place)}: {key}: {problem}")
    cases = (
        SmokeCase(
            prompt=entry["prompt"].strip(),
            tool=entry["tool"] or None,
            arguments=entry.get("arguments", {}),
            line=find_toml_line(text, ("case", index)),
        )
        for index, entry in enumerate(raw["case"])
    )
    return PromptsFile(str(path), tuple(cases))


def _read_text(path: Path) -> str:
    data = read_bounded(path)
    if len(data) > MAX_CONFIG_BYTES:
        raise McpverError(f"cannot use {path}: it holds more than the limit of 1 MiB; split it")
    try:
        return decode_text(data)
    except UnicodeError:
        raise McpverError(f"{path} is not Unicode text: save it as UTF-8") from None


def _parse_file(path: Path, text: str) -> JsonObject:
    try:
        # Arguments are JSON, which has no dates, and which mcpver reads only to a certain depth.
        raw: JsonObject = parse_json(msgspec.json.encode(parse_toml(text)))
    except tomllib.TOMLDecodeError as error:
        line, problem, remedy = syntax_mistake(text, error)
        usual = "start each case with [[case]], and write key = value, once, with text in quotes"
        raise McpverError(f"{path}:{line}: not valid TOML ({problem}); {remedy or usual}") from None
    except MergeConflictError as error:
        raise McpverError(f"{path}:{error.line}: unresolved merge conflict; {CONFLICT_REMEDY}") from None
    except (RecursionError, ValueError):
        raise McpverError(f"cannot use {path}: a value is nested too deep, or too long; shorten it") from None
    return raw


def _find_mistakes(raw: JsonObject) -> Iterator[tuple[TomlKeyPath, str]]:
    """Yields the place and the text of a mistake. Take only the first: each check assumes that those
    before it passed.
    """
    version, cases = raw.get("format", FORMAT), raw.get("case", [])
    if reason := why_too_new(version, FORMAT):
        yield ("format",), f"the file has {reason}"
    if version != FORMAT:
        yield ("format",), f"write format = {FORMAT}, or leave it out"
    yield from _find_unknown_keys((), raw, ("format", "case"))
    if not isinstance(cases, list) or not all(isinstance(entry, dict) for entry in cases):
        yield ("case",), "write each as a table with two brackets, [[case]]"
    if not cases:
        yield ("case",), "there is none; add a [[case]] with a prompt and a tool"
    if len(cases) > MAX_CASES:
        yield ("case", MAX_CASES), f"there are more than the limit of {MAX_CASES}; split the file"
    seen = set()
    for index, entry in enumerate(cases):
        yield from _find_case_mistakes(("case", index), entry)
        if entry["prompt"].strip() in seen:
            yield ("case", index, "prompt"), "an earlier case has the same one; keep one of them"
        seen.add(entry["prompt"].strip())


def _find_case_mistakes(place: TomlKeyPath, entry: JsonObject) -> Iterator[tuple[TomlKeyPath, str]]:
    yield from _find_unknown_keys(place, entry, ("prompt", "tool", "arguments"))
    if "prompt" not in entry:
        yield place, "prompt is missing; add what a user would say, in quotes"
    if not _is_text(entry["prompt"]):
        yield (*place, "prompt"), "write what a user would say, in quotes"
    if len(entry["prompt"]) > MAX_PROMPT_LENGTH:
        yield (*place, "prompt"), f"it is over the limit of {MAX_PROMPT_LENGTH:,} characters; shorten it"
    if "tool" not in entry:
        yield place, "tool is missing; add its name in quotes, or tool = false where none is expected"
    if not (entry["tool"] is False or _is_text(entry["tool"])):
        yield (*place, "tool"), "write its name in quotes, or false where none is expected"
    if not isinstance(entry.get("arguments", {}), dict):
        yield (*place, "arguments"), 'write a table, such as { id = "PX-1042" }'


def _find_unknown_keys(
    place: TomlKeyPath, table: JsonObject, known: tuple[str, ...]
) -> Iterator[tuple[TomlKeyPath, str]]:
    for key in table:
        if key not in known:
            hint = did_you_mean(key, known) or f"; the keys here are {', '.join(known)}"
            yield (*place, key[:200]), f"unknown key{hint}"


def _is_text(value: Json) -> bool:
    return isinstance(value, str) and bool(value.strip())
