"""Tools that are on their way out, or gone, without users being told how."""

import re
from collections.abc import Collection, Iterator

from mcpver.diff.renames.profile import find_action
from mcpver.diff.wording.terms import extract_name_terms, split_words
from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.migrations.declarations import Deprecation
from mcpver.protocol.contract import Contract
from mcpver.schema.reading.parameters import Parameters
from mcpver.support.field_path import format_path, path_as_pointer
from mcpver.support.json_value import JsonObject, as_object, as_text, encode_json

_MAX_TEXT = 20_000
_NAME = r"[A-Za-z][A-Za-z\d]*+(?:[_-][A-Za-z\d]++)*+"
_QUOTE = "[`'\"]?"
_MENTION = re.compile(
    r"(?<![\w./-])(?:(?P<verb>(?i:call|calling|use|using|see|run|from|by|via|with|prefer|over|or)) (?:the )?)?"
    rf"(?P<quote>{_QUOTE})(?P<name>{_NAME})(?![/*_]|\.\w){_QUOTE}(?= (?P<noun>\w+)|)"
)
# After a name, these say that it is something else.
_OTHER_NOUNS = frozenset(
    {"action", "argument", "endpoint", "field", "flag", "format", "header", "key", "method", "mode", "option"}
    | {"parameter", "property", "setting", "syntax", "type", "value", "variable"}
)
_DEPRECATED = re.compile(
    r"(?:^|[.\n\[(*][^\S\n]*+|\b(?:tool|this) (?:is|has been) (?:now )?)\W{0,4}(?:deprecated|obsolete)"
    r"(?=\s*(?:\W\W|[^\w\s]|$)|\s(?:and|as|in|please|since|tool|use)\b)",
    re.IGNORECASE,
)
# A date after "since" is the start.
_AN_END = re.compile(
    r"(?<!since )(?<!as of )(?<![\w.-])(?:20\d\d\b|v?\d+\.\d+|(?:v|version )\d)", re.IGNORECASE
)
_VERSIONED = re.compile(
    r"(?:[vV](?P<front>\d{1,4})[_-])?(?P<stem>.+?)(?:(?:[_-][vV]|V)(?P<back>\d{1,4}))?", re.DOTALL
)
# These have versions of their own.
_PROTOCOLS = frozenset({"http", "ip", "oauth", "snmp", "tls", "uuid"})


def find_stale_references(contract: Contract, former: Collection[str]) -> Iterator[Finding]:
    """`former` has names that the server is known to have had. Any other must look and be used like a tool's."""
    tools = contract.callables("tool")
    known = tools.keys() | contract.callables("prompt").keys()
    first_words = {split_words(name)[0] for name in tools if len(split_words(name)) > 1}
    separators = {mark for mark in "_-" for name in tools if mark in name}
    texts = [(FindingSubject("server", ""), "", "", contract.instructions or "")]
    for name, tool in tools.items():
        texts.append((FindingSubject("tool", name), "", "", as_text(tool.get("description"))))
        for path, shape in Parameters(tool.get("inputSchema")).places():
            texts.append(
                (
                    FindingSubject("tool", name),
                    path_as_pointer(path),
                    format_path(path),
                    as_text(shape.notes.get("description")),
                )
            )
            # Parameters, and the values that select an operation, are named as tools are.
            known |= {str(step) for step in path} | {
                str(v) for branch in shape.branches for v in branch.get("enum", ())
            }
        known |= set(re.findall(r'"([\w-]+)":', encode_json(tool.get("outputSchema")).decode()))
    for subject, path_text, place, text in texts:
        mentions = () if re.search("renamed|formerly", text) else _MENTION.finditer(text[:_MAX_TEXT])
        stale = (
            m["name"]
            for m in mentions
            if m["name"] not in known and _names_a_tool(m, former, first_words, separators)
        )
        for name in dict.fromkeys(stale):
            message = f"names the tool {name}, which is not listed"
            yield subject.finding("stale-reference", message, path=path_text, place=place, new=name)


def _names_a_tool(
    mention: re.Match[str], former: Collection[str], first_words: set[str], separators: set[str]
) -> bool:
    name, verb = mention["name"], (mention["verb"] or "").lower()
    parts, is_called = split_words(name), verb.startswith("call") or mention["noun"] == "tool"
    if name in former:
        return len(parts) > 1 or is_called or bool(mention["quote"] and verb)
    # In prose a hyphen is only a hyphen.
    is_spelt_alike = "_" in name or ("-" in name and "-" in separators and bool(mention["quote"]))
    if not is_spelt_alike or name.isupper() or mention["noun"] in _OTHER_NOUNS:
        return False
    is_kin = parts[0] in first_words
    return (
        is_called
        or bool(verb and is_kin)
        or (verb.startswith(("us", "over")) and bool(find_action(extract_name_terms(name)[:1])))
    )


def find_vague_deprecations(
    tools: dict[str, JsonObject], declared: dict[str, Deprecation]
) -> Iterator[Finding]:
    for name, tool in tools.items():
        entry, text = declared.get(name), as_text(tool.get("description"))[:_MAX_TEXT]
        if entry or is_called_deprecated(tool):
            has_replacement = (entry and entry.replacement) or (tools.keys() - {name}) & set(
                re.findall(_NAME, text)
            )
            has_date = (entry and entry.sunset) or _AN_END.search(text)
            if lacking := [
                word for word, has in (("replacement", has_replacement), ("date", has_date)) if not has
            ]:
                yield FindingSubject("tool", name).finding(
                    "deprecation-vague", f"is deprecated with no {' and no '.join(lacking)}"
                )


def is_called_deprecated(tool: JsonObject) -> bool:
    texts = (tool.get("description"), tool.get("title"), as_object(tool.get("annotations")).get("title"))
    return tool.get("deprecated") is True or any(
        _DEPRECATED.search(as_text(text)[:_MAX_TEXT]) for text in texts
    )


def find_versioned_twins(tools: dict[str, JsonObject], declared: Collection[str]) -> Iterator[Finding]:
    families: dict[str, list[tuple[int, str]]] = {}
    for name in tools:
        match = _VERSIONED.fullmatch(name)
        if match and _PROTOCOLS.isdisjoint(split_words(match["stem"])[-1:]):
            families.setdefault(match["stem"], []).append((int(match["back"] or match["front"] or -1), name))
    for *older, (_, newest) in map(sorted, families.values()):
        for _, name in older:
            if name not in declared and not is_called_deprecated(tools[name]):
                yield FindingSubject("tool", name).finding(
                    "versioned-twin", f"stands beside {newest}, and is not deprecated", new=newest
                )
