"""Finds the descriptions that tell a model to use a tool which the server does not have."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from mcpver.diff.renames.profile import find_action
from mcpver.diff.wording.terms import extract_name_terms
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import Contract
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import format_path, path_as_pointer
from mcpver.support.json_value import as_text, encode_json
from mcpver.support.words import split_words

MAX_TEXT = 20_000
TOOL_NAME = r"[A-Za-z][A-Za-z\d]*+(?:[_-][A-Za-z\d]++)*+"
_QUOTE = "[`'\"]?"
_MENTION = re.compile(
    r"(?<![\w./-])(?:(?P<verb>(?i:call|calling|use|using|see|run|from|by|via|with|prefer|over|or)) (?:the )?)?"
    rf"(?P<quote>{_QUOTE})(?P<name>{TOOL_NAME})(?![/*_]|\.\w){_QUOTE}(?= (?P<noun>\w+)|)"
)
# A name that is followed by one of these is not the name of a tool.
_OTHER_NOUNS = frozenset(
    {"action", "argument", "endpoint", "field", "flag", "format", "header", "key", "method", "mode", "option"}
    | {"parameter", "property", "setting", "syntax", "type", "value", "variable"}
)


class _Description(NamedTuple):
    subject: FindingSubject
    text: str
    path: str = ""
    place: str = ""


def find_stale_references(contract: Contract, old_names: Collection[str]) -> Iterator[Finding]:
    """Find the mentions of tools that are not listed.

    `old_names` has the names that the server is known to have had. Any other name counts only if it looks
    like one of the server's tools, and is used like one.
    """
    tools = contract.callables("tool")
    descriptions, known_names = _collect_descriptions_and_names(contract)
    first_words = {words[0] for words in map(split_words, tools) if len(words) > 1}
    uses_hyphens = any("-" in name for name in tools)
    for subject, text, path, place in descriptions:
        if re.search("renamed|formerly", text):
            continue
        stale = [
            mention["name"]
            for mention in _MENTION.finditer(text[:MAX_TEXT])
            if mention["name"] not in known_names
            and _names_a_tool(mention, old_names, first_words, uses_hyphens)
        ]
        for name in dict.fromkeys(stale):
            message = f"names the tool {name}, which is not listed"
            yield subject.finding("stale-reference", message, path=path, place=place, new=name)


def _collect_descriptions_and_names(contract: Contract) -> tuple[list[_Description], set[str]]:
    """Collect the texts that a model reads, and every name that they may rightly mention."""
    tools = contract.callables("tool")
    descriptions = [_Description(FindingSubject("server", ""), contract.instructions or "")]
    names = tools.keys() | contract.callables("prompt").keys()
    for name, tool in tools.items():
        subject = FindingSubject("tool", name)
        descriptions.append(_Description(subject, as_text(tool.get("description"))))
        for path, shape in Parameters(tool.get("inputSchema")).places():
            text = as_text(shape.notes.get("description"))
            descriptions.append(
                _Description(subject, text, path_as_pointer(path), format_path(path, quote=False))
            )
            # Parameters, enum values and the fields of a result are spelled like tools.
            names.update(map(str, path))
            for branch in shape.branches:
                names.update(map(str, branch.get("enum", ())))
        names.update(re.findall(r'"([\w-]+)":', encode_json(tool.get("outputSchema")).decode()))
    return descriptions, names


def _names_a_tool(
    mention: re.Match[str], old_names: Collection[str], first_words: set[str], uses_hyphens: bool
) -> bool:
    """Tell whether a mention is of a tool. `first_words` has the words that the server's tools start with."""
    name, verb = mention["name"], (mention["verb"] or "").lower()
    words = split_words(name)
    is_quoted = bool(mention["quote"])
    is_called = verb.startswith("call") or mention["noun"] == "tool"
    if name in old_names:
        return len(words) > 1 or is_called or (is_quoted and bool(verb))
    # Prose has hyphens too, so a name with one must be in quotes.
    is_spelled_like_a_tool = "_" in name or ("-" in name and uses_hyphens and is_quoted)
    if not is_spelled_like_a_tool or name.isupper() or mention["noun"] in _OTHER_NOUNS:
        return False
    if is_called or (verb and words[0] in first_words):
        return True
    starts_with_verb = find_action(extract_name_terms(name)[:1]) is not None
    return verb in ("use", "using", "over") and starts_with_verb
