"""Tools that are on their way out, or gone, without users being told how."""

import re
from collections.abc import Collection, Iterator

from mcpver.comparison.profile import action_of
from mcpver.comparison.subject import Subject
from mcpver.comparison.terms import name_terms, words
from mcpver.model.contract import Contract
from mcpver.model.finding import Finding
from mcpver.model.json_value import JsonObject, as_object, as_text, encode
from mcpver.model.migration import Deprecation
from mcpver.schema.change import dotted, pointer
from mcpver.schema.parameters import Parameters

_MAX_TEXT = 20_000
_NAME = r"[A-Za-z][A-Za-z\d]*+(?:[_-][A-Za-z\d]++)*+"
_QUOTE = "[`'\"]?"
_MENTION = re.compile(
    rf"(?<![\w./-])(?:(?P<verb>(?i:call|calling|use|using|see|run|from|by|via|with|prefer)) (?:the )?)?"
    rf"{_QUOTE}(?P<name>{_NAME})(?![/*_]|\.\w){_QUOTE}(?P<noun> tool\b)?"
)
_DEPRECATED = re.compile(
    r"(?:^|[.\n\[(*]\s*|\b(?:tool|this) (?:is|has been) (?:now )?)\W{0,4}(?:deprecated|obsolete)\b",
    re.IGNORECASE,
)
_A_DATE_OR_VERSION = re.compile(r"\b20\d\d\b|\bv?\d+\.\d+|\b(?:v|version )\d")
_VERSIONED = re.compile(r"(.+?)(?:[_-][vV]|V)(\d{1,4})")


def stale_references(contract: Contract, former: Collection[str]) -> Iterator[Finding]:
    """`former` has names that the server is known to have had. Any other must look and be used like a tool's."""
    tools = contract.callables("tool")
    known = tools.keys() | contract.callables("prompt").keys()
    first_words = {words(name)[0] for name in tools if len(words(name)) > 1}
    separators = {mark for mark in "_-" for name in tools if mark in name}
    texts = [(Subject("server", ""), "", "", contract.instructions or "")]
    for name, tool in tools.items():
        texts.append((Subject("tool", name), "", "", as_text(tool.get("description"))))
        for path, shape in Parameters(tool.get("inputSchema")).places():
            texts.append(
                (Subject("tool", name), pointer(path), dotted(path), as_text(shape.notes.get("description")))
            )
            # Parameters, and the values that select an operation, are named as tools are.
            known |= {str(step) for step in path} | {
                str(v) for branch in shape.branches for v in branch.get("enum", ())
            }
        known |= set(re.findall(r'"([\w-]+)":', encode(tool.get("outputSchema")).decode()))
    for subject, path_text, place, text in texts:
        stale = {}
        for match in _MENTION.finditer(text[:_MAX_TEXT]):
            name = match["name"]
            if name in known or "renamed" in text or "formerly" in text:
                continue
            is_compound = len(words(name)) > 1
            is_cited = bool(match["noun"] or (match["verb"] or "").lower().startswith(("call", "us")))
            if name in former:
                looks_like_one = is_compound or bool(match["noun"])
            else:
                is_kin = (
                    is_compound
                    and not name.isupper()
                    and (words(name)[0] in first_words or action_of(name_terms(name)[:1]))
                )
                is_spelt_alike = "_" in name or (
                    "-" in separators and "-" in name and match[0][-1] in "`'\"l"
                )
                looks_like_one = bool(
                    is_kin
                    and is_spelt_alike
                    and (is_cited or (match["verb"] and words(name)[0] in first_words))
                )
            if looks_like_one:
                stale[name] = subject.finding(
                    "stale-reference",
                    f"names the tool {name}, which is not listed",
                    path=path_text,
                    place=place,
                    new=name,
                )
        yield from stale.values()


def vague_deprecations(tools: dict[str, JsonObject], declared: dict[str, Deprecation]) -> Iterator[Finding]:
    for name, tool in tools.items():
        entry, text = declared.get(name), as_text(tool.get("description"))[:_MAX_TEXT]
        if entry or is_called_deprecated(tool):
            has_replacement = (entry and entry.replacement) or (tools.keys() - {name}) & set(
                re.findall(_NAME, text)
            )
            has_date = (entry and entry.sunset) or _A_DATE_OR_VERSION.search(text)
            if lacking := [
                word for word, has in (("replacement", has_replacement), ("date", has_date)) if not has
            ]:
                yield Subject("tool", name).finding(
                    "deprecation-vague", f"is deprecated with no {' and no '.join(lacking)}"
                )


def is_called_deprecated(tool: JsonObject) -> bool:
    texts = (tool.get("description"), tool.get("title"), as_object(tool.get("annotations")).get("title"))
    return tool.get("deprecated") is True or any(
        _DEPRECATED.search(as_text(text)[:_MAX_TEXT]) for text in texts
    )


def versioned_twins(tools: dict[str, JsonObject], declared: Collection[str]) -> Iterator[Finding]:
    families: dict[str, list[tuple[int, str]]] = {}
    for name in tools:
        match = _VERSIONED.fullmatch(name)
        families.setdefault(match[1] if match else name, []).append((int(match[2]) if match else -1, name))
    for *older, (_, newest) in map(sorted, families.values()):
        for _, name in older:
            if name not in declared and not is_called_deprecated(tools[name]):
                yield Subject("tool", name).finding(
                    "versioned-twin", f"stands beside {newest}, and is not deprecated", new=newest
                )
