"""What the formats for people have in common: one entry for each cause, most serious first."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import xor

from msgspec import Struct

from mcpver.findings.finding import LEVELS, Finding, Size, WordDiff, format_approve_command
from mcpver.findings.rules import RULES
from mcpver.render.escaping import harmless_json
from mcpver.support.bump import BUMPS
from mcpver.support.json_value import Json
from mcpver.support.phrasing import shorten

PLAIN_MARKS = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
HTML_MARKS = {"same": "{}", "removed": "<del>{}</del>", "added": "<ins>{}</ins>"}

_CONTEXT_WORDS = 3
_LONGEST_NAME = 200
_LONGEST_DETAIL = 1_000
_MOST_EVIDENCE = 12
_RULE_ORDER = {rule: index for index, rule in enumerate(RULES)}
_WITNESS_LABELS = {
    ("input", "rejected"): "now fails",
    ("input", "ignored"): "used to work",
    ("input", "default"): "now behaves differently",
    ("output", "rejected"): "old callers reject",
    ("output", "missing"): "used to return",
}


class ReportEntry(Struct, frozen=True):
    """The same change, wherever it occurs."""

    findings: list[Finding]

    @property
    def first(self) -> Finding:
        return self.findings[0]

    @property
    def place(self) -> str:
        """The place that all its findings share, if they do."""
        return (
            shorten(self.first.place, _LONGEST_NAME)
            if all(f.place == self.first.place for f in self.findings)
            else ""
        )

    @property
    def detail(self) -> str:
        return shorten(_detail(self.first), _LONGEST_DETAIL)

    @property
    def change(self) -> str:
        return f"{self.place}: {self.detail}" if self.place else self.detail

    @property
    def fingerprint(self) -> str:
        """Stands for exactly these findings, so that one sign-off covers them."""
        combined = reduce(xor, (int(finding.fingerprint, 16) for finding in self.findings))
        return f"{combined:032x}"

    @property
    def remedy(self) -> str:
        return self.first.remedy.replace(
            format_approve_command(self.first.fingerprint), format_approve_command(self.fingerprint)
        )

    def edits(self, longest: int) -> str:
        return "".join(text for _, text in mark_up_edits(self.first.word_diff, PLAIN_MARKS, str, longest))

    @property
    def subjects(self) -> list[str]:
        """Each tool, with its own places where those differ."""
        shared = self.place
        places: dict[str, list[str]] = {}
        for finding in self.findings:
            place = shorten(finding.place, _LONGEST_NAME)
            places.setdefault(describe_subject(finding), []).extend([place] if place != shared else [])
        return [f"{name} ({', '.join(own)})" if own else name for name, own in places.items()]

    @property
    def evidence(self) -> list[tuple[str, str]]:
        lines = [
            (label, f"{describe_subject(finding)}: {text}" if len(self.findings) > 1 else text)
            for finding in self.findings
            for label, text in finding.evidence
        ]
        shown = [(label, shorten(text, _LONGEST_DETAIL)) for label, text in dict.fromkeys(lines)]
        more = len(shown) - _MOST_EVIDENCE
        return (
            shown if more <= 1 else [*shown[:_MOST_EVIDENCE], ("more", f"{more} lines, in the JSON report")]
        )

    @property
    def proof(self) -> tuple[str, str] | None:
        """A label and a call or result: one that fails if there is any, and of those the shortest."""
        proven = [(finding, finding.witness) for finding in self.findings if finding.witness]
        if not proven:
            return None
        finding, witness = min(proven, key=lambda pair: (pair[1].kind != "rejected", len(str(pair[1].value))))
        whose = f"{describe_subject(finding)} " if len(self.findings) > 1 else ""
        return _WITNESS_LABELS[witness.side, witness.kind], whose + harmless_json(_abridged(witness.value))


def describe_subject(finding: Finding) -> str:
    if finding.kind == "server":
        return "server"
    name = shorten(finding.name, _LONGEST_NAME) or "(no name)"
    return name if finding.kind == "tool" else f"{finding.kind} {name}"


def _detail(finding: Finding) -> str:
    return finding.message.removeprefix(f"{finding.place}: ")


def group_findings(findings: Iterable[Finding]) -> list[ReportEntry]:
    grouped: dict[tuple[object, ...], list[Finding]] = {}
    for finding in findings:
        edits = tuple(piece for piece in finding.word_diff if piece[0] != "same")
        # Each break keeps its own witness, so breaks at different places stay apart. So do remedies.
        place = finding.place if finding.level == "breaking" else ""
        remedy = finding.remedy if finding.bump == "none" else ""
        grouped.setdefault((finding.rule, finding.bump, place, _detail(finding), edits, remedy), []).append(
            finding
        )

    def rank(found: list[Finding]) -> tuple[int, ...]:
        return (
            LEVELS.index(found[0].level),
            -BUMPS.index(found[0].bump),
            _RULE_ORDER[found[0].rule],
            -len(found),
        )

    return [ReportEntry(found) for found in sorted(grouped.values(), key=rank)]


def describe_size_change(size: Size) -> str:
    change = size.new_tokens - size.old_tokens
    share = f", {change / size.old_tokens:+.0%}" if size.old_tokens else ""
    return f"Tool list: about {size.old_tokens:,} → {size.new_tokens:,} tokens ({change:+,}{share})"


def _abridged(value: Json) -> Json:
    """A long string or list is cut, and says so. The JSON report has it whole."""
    if isinstance(value, str) and len(value) > 80:
        return f"{value[:20]}… ({len(value):,} characters)"
    if isinstance(value, list):
        shown = value if len(value) <= 12 else [*value[:3], f"… ({len(value):,} items)"]
        return [_abridged(item) for item in shown]
    return (
        {_abridged(key): _abridged(item) for key, item in value.items()} if isinstance(value, dict) else value
    )


def mark_up_edits(
    diff: WordDiff, marks: dict[str, str], escape: Callable[[str], str], longest: int
) -> Iterator[tuple[str, str]]:
    """The edits between their `marks`, with a few unchanged words around each, as (operation, text)."""
    for index, (operation, text) in enumerate(diff):
        space, words = " " * text.startswith(" "), text.split()
        if operation == "same" and len(words) > _CONTEXT_WORDS * (1 + (0 < index < len(diff) - 1)) + 1:
            head = words[:_CONTEXT_WORDS] if index > 0 else []
            tail = words[-_CONTEXT_WORDS:] if index < len(diff) - 1 else []
            words = [*head, "…", *tail]
        yield operation, space + marks[operation].format(escape(shorten(" ".join(words), longest)))
