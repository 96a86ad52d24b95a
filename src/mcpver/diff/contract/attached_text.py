"""Gives the findings of a comparison the whole text that a model can read because of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from mcpver.diff.contract.client_views import pair_views
from mcpver.diff.contract.new_text import PROSE_KEYS, NewValue, list_new_values
from mcpver.diff.contract.server import make_server_subject
from mcpver.findings.finding import Comparison, Finding, NewText, Rename, Side
from mcpver.findings.subject import FindingSubject
from mcpver.protocol.contract import SECTIONS, Contract, Section
from mcpver.support.json_value import Json, JsonObject, as_object, pointer_keys

_SIDES: dict[str | int, Side] = {"inputSchema": "input", "arguments": "input", "outputSchema": "output"}
# These say how a schema is put together, and nothing to its reader. Findings report what they change.
_STRUCTURE_KEYS = ("$schema", "$id", "$ref", "$anchor", "required")
# The names of types, and the task support that a tool has unless it says otherwise.
_STANDARD_WORDS = ("string", "number", "integer", "boolean", "array", "object", "null", "forbidden")
# A pattern of only ranges, classes, digits and punctuation has no word to read. Any other pattern may have.
_WORDLESS_PATTERN = re.compile(r"(?:a-[fz]|A-[FZ]|\\[dDsSwW]|(?![A-Za-z])[ -~])*")
# Under these rules a text is new to its place, also if the definition has the same text elsewhere.
_ADDING_RULES = (
    "parameter-added", "parameter-required", "required-with-default",
    "output-field-added", "output-schema-added", "metadata-changed",
)  # fmt: skip
# By the side, and by the names of the parameters that lead to the place.
_FindingsByPlace: TypeAlias = dict[tuple[Side | None, tuple[str, ...]], list[Finding]]


class _ChangedEntry(Struct, frozen=True):
    """A definition that is new or differs, under the name that its findings have."""

    subject: FindingSubject
    old: JsonObject | None
    new: JsonObject
    # Its own name, if that is not the subject's.
    successor: str = ""


def attach_new_text(comparison: Comparison, old: Contract, new: Contract) -> Comparison:
    """Adds each new text to the finding that it belongs to. One that no rule noticed gets a finding of its own."""
    findings = list(comparison.findings)
    by_subject: dict[FindingSubject, list[Finding]] = {}
    for finding in findings:
        by_subject.setdefault(FindingSubject(finding.kind, finding.name), []).append(finding)
    texts: dict[str, list[NewText]] = {}
    for pair in pair_views(old, new):
        for entry in _list_changed_entries(pair.old, pair.new, comparison.renames):
            candidates = by_subject.setdefault(entry.subject, [])
            by_place = _index_by_place(candidates)
            for value in _select_values(entry, candidates, by_place):
                if not candidates:
                    candidates.append(_report_unnoticed_text(entry))
                    findings += candidates
                owner = _choose_owner(next(_list_findings_above(value, by_place), candidates[:1]), value)
                texts.setdefault(owner.fingerprint, []).append(value.as_text(entry.successor))
    with_text = (
        replace(one, new_text=tuple(dict.fromkeys(texts.get(one.fingerprint, ())))) for one in findings
    )
    return replace(comparison, findings=tuple(with_text))


def add_unnoticed_text(comparison: Comparison, old: Contract, new: Contract) -> Comparison:
    """Adds only the findings for text that no rule noticed, and leaves the others as they are."""
    unnoticed = attach_new_text(comparison, old, new).findings[len(comparison.findings) :]
    return replace(comparison, findings=(*comparison.findings, *unnoticed))


def _list_changed_entries(old: Contract, new: Contract, renames: Sequence[Rename]) -> Iterator[_ChangedEntry]:
    for section in SECTIONS:
        old_entries, new_entries = old.definitions(section), new.definitions(section)
        if old_entries is not None and new_entries is not None and old_entries != new_entries:
            yield from _pair_entries(section, old_entries, new_entries, renames)
    subject = make_server_subject(old)
    if old.instructions is not None and new.instructions:
        yield _ChangedEntry(subject, {"instructions": old.instructions}, {"instructions": new.instructions})
    if old.server_info is not None and new.server_info is not None:
        # Every release has another version.
        old_info, new_info = (side | {"version": ""} for side in (old.server_info, new.server_info))
        yield _ChangedEntry(subject, {"serverInfo": old_info}, {"serverInfo": new_info})


def _pair_entries(
    section: Section, old_entries: Sequence[Json], new_entries: Sequence[Json], renames: Sequence[Rename]
) -> Iterator[_ChangedEntry]:
    old_by_name = section.by_name(old_entries)
    predecessors = {rename.new: rename.old for rename in renames if rename.kind == section.kind}
    for definition in map(as_object, new_entries):
        name = section.name_of(definition)
        if name in old_by_name:
            if definition not in old_by_name[name]:
                yield _ChangedEntry(
                    FindingSubject(section.kind, name), as_object(old_by_name[name][0]), definition
                )
            continue
        # The finding gives its name.
        rest = {key: value for key, value in definition.items() if key != section.identity}
        if (old_name := predecessors.get(name)) in old_by_name:
            subject = FindingSubject(section.kind, old_name)
            yield _ChangedEntry(subject, as_object(old_by_name[old_name][0]), rest, successor=name)
        else:
            yield _ChangedEntry(FindingSubject(section.kind, name), None, rest)


def _select_values(
    entry: _ChangedEntry, findings: Sequence[Finding], by_place: _FindingsByPlace
) -> Iterator[NewValue]:
    """Leaves out what a finding shows as an edit, and what says nothing new, such as a schema in another spelling."""
    if entry.old is None:
        yield from list_new_values(None, entry.new)
        return
    known: set[str] = set()
    edited = {_read_edited_words(finding) for finding in findings if finding.word_diff}
    for new in list_new_values(entry.old, entry.new):
        if isinstance(new.value, str) and "".join(new.value.split()) in edited:
            continue
        strings = _collect_strings({str(new.keys[-1]): new.value}).difference(_STANDARD_WORDS)
        if strings and not known:
            known = _collect_strings(entry.old)
        is_fresh = not strings <= known
        if is_fresh or (findings and new.keys[0] == "_meta") or _describes_addition(new, by_place):
            yield new


def _collect_strings(root: Json) -> set[str]:
    strings = set()
    waiting = [root]
    for value in waiting:
        if isinstance(value, str):
            strings.add(value)
        elif isinstance(value, list):
            waiting += value
        elif isinstance(value, dict):
            for key, item in value.items():
                if len(key.split()) > 1:
                    strings.add(key)
                if key == "pattern" and isinstance(item, str) and _WORDLESS_PATTERN.fullmatch(item):
                    continue
                # A parameter may have the name of a keyword.
                if key not in _STRUCTURE_KEYS or isinstance(item, dict):
                    waiting.append(item)
    return {text for text in strings if text.strip()}


def _read_edited_words(finding: Finding) -> str:
    """Gives the new text that a finding's edits spell, without its spaces."""
    return "".join("".join(text.split()) for operation, text in finding.word_diff if operation != "removed")


def _describes_addition(new: NewValue, by_place: _FindingsByPlace) -> bool:
    """A new parameter is shown whole, also if another has the same description."""
    if new.keys[-1] not in PROSE_KEYS and "properties" not in new.keys[-2:-1]:
        return False
    return any(one.rule in _ADDING_RULES for level in _list_findings_above(new, by_place) for one in level)


def _index_by_place(findings: Sequence[Finding]) -> _FindingsByPlace:
    by_place: _FindingsByPlace = {}
    for finding in findings:
        names = tuple(key for key in pointer_keys(finding.path) if key != "*")
        by_place.setdefault((finding.side, names), []).append(finding)
    return by_place


def _list_findings_above(new: NewValue, by_place: _FindingsByPlace) -> Iterator[list[Finding]]:
    """Gives the findings at a value's own parameter, and then those at each parameter around it."""
    names = tuple(str(key) for before, key in pairwise(new.keys) if before == "properties")
    for depth in range(len(names), -1, -1):
        if findings := by_place.get((_SIDES.get(new.keys[0]), names[:depth])):
            yield findings


def _choose_owner(findings: Sequence[Finding], new: NewValue) -> Finding:
    """Prefers a finding that adds something, and of several the one that names the value's field."""
    preferred = [one for one in findings if one.rule in (*_ADDING_RULES, f"{one.kind}-added")]
    return max(preferred or findings, key=lambda one: str(new.keys[0]) in one.detail)


def _report_unnoticed_text(entry: _ChangedEntry) -> Finding:
    return entry.subject.finding("metadata-changed", "text added", old=entry.old, new=entry.new)
