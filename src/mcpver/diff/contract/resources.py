"""Compares resources and resource templates."""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from mcpver.diff.acceptance.check import check_acceptance
from mcpver.diff.contract.pairing_by_name import PairedEntries
from mcpver.findings.finding import Finding, Rename
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import RESOURCES, TEMPLATES, Section
from mcpver.support.json_value import Json, JsonObject, as_text
from mcpver.support.phrasing import show_value

_EXPRESSION = re.compile(r"\{([+#./;?&]?)([^{}]*)\}")
_SAME_NAME_CONFIDENCE = 0.9


def compare_resources(
    section: Section, inventory: PairedEntries, templates: tuple[Json, ...]
) -> Iterator[Finding | Rename]:
    """`templates` are those of the new version."""
    fresh = {section.name_of(entry): entry for entry in inventory.fresh}
    same_uris = _unique_pairs(inventory, section, lambda entry: _form(section.name_of(entry)))
    same_names = _unique_pairs(inventory, section, lambda entry: as_text(entry.get("name")))
    patterns = [TEMPLATES.name_of(template) for template in templates] if section is RESOURCES else []
    by_path: dict[str, list[str]] = {}
    for template_uri in fresh if section is TEMPLATES else ():
        by_path.setdefault(_stem(template_uri), []).append(template_uri)
    for old in inventory.gone:
        uri = section.name_of(old)
        subject = FindingSubject(section.kind, uri)
        if template := next((pattern for pattern in patterns if expands_to(pattern, uri)), None):
            yield subject.finding(
                "resource-templated", f"no longer listed, but matched by {template}", new=template
            )
        elif wider := next((t for t in by_path.get(_stem(uri), ()) if t in fresh and _widens(t, uri)), None):
            yield subject.finding("resource-templated", f"widened to {wider}", new=wider)
            yield from _compare(subject, section, old, fresh[wider])
        elif (successor := same_uris.get(uri)) in fresh and section is TEMPLATES:
            yield subject.finding("resource-changed", f"variables renamed: now {successor}", new=successor)
            yield from _compare(subject, section, old, fresh.pop(successor))
        elif (successor := same_names.get(uri)) in fresh:
            yield subject.finding("resource-renamed", f"probably moved to {successor}", new=successor)
            yield Rename(kind=section.kind, old=uri, new=successor, confidence=_SAME_NAME_CONFIDENCE)
            yield from _compare(subject, section, old, fresh.pop(successor))
        else:
            yield subject.finding("resource-removed", f"{section.kind} removed")
    for uri, entry in fresh.items():
        subject = FindingSubject(section.kind, uri)
        yield subject.finding("resource-added", f"{section.kind} added")
        yield from check_acceptance(subject, None, entry)
    for old, new in inventory.changed:
        yield from _compare(FindingSubject(section.kind, section.name_of(old)), section, old, new)


def _compare(
    subject: FindingSubject, section: Section, old: JsonObject, new: JsonObject
) -> Iterator[Finding]:
    before, after = old.get("mimeType"), new.get("mimeType")
    retyped = bool(before and after and before != after)
    if retyped:
        message = f"mimeType changed from {show_value(before)} to {show_value(after)}"
        yield subject.finding("resource-changed", message, old=before, new=after)
    yield from check_acceptance(subject, old, new)
    yield from subject.metadata(old, new, section.identity, *["mimeType"] * retyped)


def _unique_pairs(
    inventory: PairedEntries, section: Section, key: Callable[[JsonObject], str]
) -> dict[str, str]:
    """Old URI to new, where exactly one entry went and one came with the same key."""
    went, came = Counter(map(key, inventory.gone)), Counter(map(key, inventory.fresh))
    arrivals = {key(entry): section.name_of(entry) for entry in inventory.fresh}
    return {
        section.name_of(entry): arrivals[shared]
        for entry in inventory.gone
        if (shared := key(entry)) and went[shared] == came[shared] == 1
    }


def _form(template: str) -> str:
    """The template without the variable names that do not show in its URIs."""

    def anonymous(match: re.Match[str]) -> str:
        return (
            match[0]
            if match[1] in (";", "?", "&")
            else "{" + match[1] + re.sub(r"[\w.]+", "", match[2]) + "}"
        )

    return _EXPRESSION.sub(anonymous, template)


def _stem(template: str) -> str:
    return _path_and_query(template)[0].replace("{+", "{")


def _widens(new: str, old: str) -> bool:
    """Of two templates with one stem: does the new one only add query variables, or allow slashes?"""
    (old_path, old_query), (new_path, new_query) = _path_and_query(old), _path_and_query(new)
    reserved = [set(re.findall(r"\{\+[^{}]*", path)) for path in (old_path, new_path)]
    return reserved[0] <= reserved[1] and old_query <= new_query


def _path_and_query(template: str) -> tuple[str, set[str]]:
    queries = [names for operator, names in _EXPRESSION.findall(template) if operator in ("?", "&")]
    return re.sub(r"\{[?&][^{}]*\}", "", template), {name for names in queries for name in names.split(",")}


def expands_to(template: str, uri: str) -> bool:
    """Could the RFC 6570 template give this URI? Tracks every position at once, so it cannot backtrack."""
    parts = _EXPRESSION.split(template)
    ends = {0}
    for index in range(0, len(parts), 3):
        ends = {end + len(parts[index]) for end in ends if uri.startswith(parts[index], end)}
        if not ends or index + 1 == len(parts):
            break
        operator, variables = parts[index + 1 : index + 3]
        lead = "" if operator == "+" else operator
        stops = (
            ""
            if operator in ("+", "#")
            else "?#"
            if "*" in variables
            else "#"
            if operator in ("?", "&")
            else "/?#"
        )
        starts = {end + len(lead) for end in ends if uri.startswith(lead, end)}
        ends, inside = ends if lead else set(), False
        for position in range(min(starts, default=len(uri)), len(uri)):
            inside = (inside or position in starts) and uri[position] not in stops
            if inside:
                ends.add(position + 1)
    return len(uri) in ends
