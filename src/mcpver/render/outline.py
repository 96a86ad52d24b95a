"""Groups findings into the entries that the formats for people show: one for each cause."""

from collections.abc import Iterable
from functools import reduce
from operator import xor
from typing import NamedTuple

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Finding, NewText, Size, TextEdit, format_approve_command
from mcpver.findings.rules import RULES
from mcpver.render.escaping import harmless_json, spell_out_blanks
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import Json
from mcpver.support.phrasing import join_names, shorten

_MAX_NAME = 200
_MAX_DETAIL = 1_000
_MAX_EVIDENCE_LINES = 12
_NAMES_FOR_NEW_TEXT = 3
_RULE_ORDER = {rule: index for index, rule in enumerate(RULES)}
_WITNESS_LABELS = {
    ("input", "rejected"): "now fails",
    ("input", "ignored"): "used to work",
    ("input", "default"): "now behaves differently",
    ("output", "rejected"): "old callers reject",
    ("output", "missing"): "used to return",
}


class LabelledLine(NamedTuple):
    """A line under an entry, such as "now fails" with the call that fails."""

    label: str
    text: str


class ReportEntry(Struct, frozen=True):
    """One change, with a finding for each place where it occurs."""

    findings: list[Finding]
    # The one command that resolves all of them, if each has a command of its own.
    command: str = ""
    # A person decides about all of them at once, and must see which they are.
    shows_every_name: bool = False
    # Its edit is shown with all of the new text, and not only with the sentences that changed.
    shows_whole_text: bool = False
    # The new texts of its findings that another entry of the section shows whole, as an edit.
    shown_elsewhere: frozenset[str] = frozenset()

    @property
    def first(self) -> Finding:
        """The finding that stands for all, since they share their rule, level and description."""
        return self.findings[0]

    @property
    def place(self) -> str:
        """The place that all its findings share, or "" if they differ."""
        if any(finding.place != self.first.place for finding in self.findings):
            return ""
        return shorten(self.first.place, _MAX_NAME)

    @property
    def detail(self) -> str:
        """What happened, without the place."""
        return shorten(self.first.description, _MAX_DETAIL)

    @property
    def change(self) -> str:
        """What happened, after the shared place if there is one."""
        return f"{self.place}: {self.detail}" if self.place else self.detail

    @property
    def fingerprint(self) -> str:
        """A fingerprint for exactly these findings, so that one sign-off covers them all."""
        combined = reduce(xor, (int(finding.fingerprint, 16) for finding in self.findings))
        return f"{combined:032x}"

    @property
    def remedy(self) -> str:
        """What to do about it. A command to sign off covers the whole entry."""
        first = self.first
        if self.command:
            return self.command
        if first.remedy and first.approve_flags is not None:
            return format_approve_command(self.fingerprint) + first.approve_flags
        return first.remedy

    @property
    def resolutions(self) -> list[tuple[str, str]]:
        """The ways to resolve it, as (label, text), with the best first."""
        first = self.first
        if first.repair:
            return [("to resolve", first.repair), ("or sign it off", self.remedy)]
        resolutions = [("to resolve", self.remedy)] if self.remedy else []
        if first.lossy_repair and len(self.findings) == 1:
            resolutions.append(("or ignore the value", first.lossy_repair))
        return resolutions

    @property
    def text_edit(self) -> TextEdit | None:
        """The two versions of a text, if its words changed."""
        first = self.first
        if not first.word_diff:
            return None
        if first.text_edit or self.shows_whole_text:
            return first.text_edit
        # The first instructions of a server are all added words. Where texts are whole, they are new text.
        return TextEdit("", "".join(text for _, text in first.word_diff))

    @property
    def subjects(self) -> list[str]:
        """The name of each tool, with its own places where those differ."""
        shared_place = self.place
        places_by_name: dict[str, list[str]] = {}
        for finding in self.findings:
            places = places_by_name.setdefault(describe_subject(finding), [])
            place = shorten(finding.place, _MAX_NAME)
            if place != shared_place:
                places.append(place)
        return [
            f"{name} ({', '.join(places)})" if places else name for name, places in places_by_name.items()
        ]

    @property
    def evidence(self) -> list[LabelledLine]:
        """What recorded calls, or a model, showed of the change."""
        lines = []
        for finding in self.findings:
            prefix = f"{describe_subject(finding)}: " if len(self.findings) > 1 else ""
            lines += [(label, prefix + text) for label, text in finding.evidence]
        shown = [LabelledLine(label, shorten(text, _MAX_DETAIL)) for label, text in dict.fromkeys(lines)]
        excess = len(shown) - _MAX_EVIDENCE_LINES
        if excess <= 1:
            return shown
        return [*shown[:_MAX_EVIDENCE_LINES], LabelledLine("more", f"{excess} lines, in the JSON report")]

    @property
    def new_text(self) -> list[LabelledLine]:
        """What a model can now read, whole, with its place as the label. Both come from the server."""
        names_by_text: dict[NewText, list[str]] = {}
        for finding in self.findings:
            for new in finding.new_text:
                if new.text not in self.shown_elsewhere:
                    names_by_text.setdefault(new, []).append(describe_subject(finding))
        has_several = len({(finding.kind, finding.name) for finding in self.findings}) > 1
        lines = []
        for new, names in names_by_text.items():
            label = f"{join_names(names, _NAMES_FOR_NEW_TEXT)} {new.place}" if has_several else new.place
            lines.append(LabelledLine(spell_out_blanks(label), spell_out_blanks(new.text)))
        return lines

    @property
    def proof(self) -> LabelledLine | None:
        """The witness to show: one that is rejected if there is any, and of those the shortest."""
        proven = [(finding, finding.witness) for finding in self.findings if finding.witness]
        if not proven:
            return None
        finding, witness = min(proven, key=lambda pair: (pair[1].kind != "rejected", len(str(pair[1].value))))
        prefix = f"{describe_subject(finding)} " if len(self.findings) > 1 else ""
        label = _WITNESS_LABELS[witness.side, witness.kind]
        return LabelledLine(label, prefix + harmless_json(_abridge_value(witness.value)))


def describe_subject(finding: Finding) -> str:
    """Name what a finding is about. Anything except a tool has its kind in front."""
    if finding.kind == "server":
        return "server"
    name = spell_out_blanks(shorten(finding.name, _MAX_NAME)) or "(no name)"
    return name if finding.kind == "tool" else f"{finding.kind} {name}"


def group_findings(findings: Iterable[Finding], *, whole_texts: bool = False) -> list[ReportEntry]:
    """Put the findings of the same change into one entry, and the most serious entries first.

    With `whole_texts`, each edited text is shown whole, so the same edit of two different texts is two entries.
    """
    groups: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        texts = finding.text_edit if whole_texts else None
        groups.setdefault((_identify_change(finding), texts), []).append(finding)
    entries = [ReportEntry(group, shows_whole_text=whole_texts) for group in groups.values()]
    return sorted(entries, key=_rank_entry)


def _identify_change(finding: Finding) -> tuple[object, ...]:
    edits = tuple((operation, text) for operation, text in finding.word_diff if operation != "same")
    # Each break keeps its own witness, so breaks at different places stay apart. So do different remedies.
    place = finding.place if finding.level == "breaking" else ""
    remedy = finding.remedy if finding.bump == "none" else finding.repair
    return finding.rule, finding.bump, place, finding.description, edits, remedy


def _rank_entry(entry: ReportEntry) -> tuple[int, ...]:
    first = entry.first
    return LEVELS.index(first.level), -BUMPS.index(first.bump), _RULE_ORDER[first.rule], -len(entry.findings)


def describe_size_change(size: Size) -> str:
    """Say how many tokens the tool list gained or lost."""
    change = size.new_tokens - size.old_tokens
    share = f", {change / size.old_tokens:+.0%}" if size.old_tokens else ""
    return f"Tool list: about {size.old_tokens:,} → {size.new_tokens:,} tokens ({change:+,}{share})"


def _abridge_value(value: Json) -> Json:
    """Cut each long string or list, and say how long it was. The JSON report has it whole."""
    if isinstance(value, str) and len(value) > 80:
        return f"{value[:20]}… ({len(value):,} characters)"
    if isinstance(value, list):
        shown = value if len(value) <= 12 else [*value[:3], f"… ({len(value):,} items)"]
        return [_abridge_value(item) for item in shown]
    if isinstance(value, dict):
        return {_abridge_value(key): _abridge_value(item) for key, item in value.items()}
    return value
