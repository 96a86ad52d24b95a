"""Tells a value that differs on every start of a server from one that was changed, and writes its ignore."""

import re
from collections.abc import Iterable

from msgspec import to_builtins
from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.policy import Ignore
from mcpver.findings.rule_groups import DEFAULT_RULES, WORDING_RULES
from mcpver.support.bump import BUMPS
from mcpver.support.toml_text import toml_string

# A limit, the values of an enum, or metadata.
_OTHER_VALUE_RULES = (
    "input-narrowed",
    "output-widened",
    "metadata-changed",
    "resource-changed",
    "server-renamed",
)
_TIME_IN_SECONDS = re.compile(r"\d:\d\d:\d\d|\d{10}")
_LONE_SURROGATE = "[\ud800-\udfff]"
_REASON = "The value differs between two captures of the same code"


def could_be_unstable(finding: Finding) -> bool:
    """Tells whether a finding blocks, and is about a value that a server may compute when it starts."""
    return finding.blocks and finding.rule in (*WORDING_RULES, *DEFAULT_RULES, *_OTHER_VALUE_RULES)


def shows_a_time(finding: Finding) -> bool:
    """Tells whether the value looks like a clock's, which two captures within one second would agree on."""
    return bool(_TIME_IN_SECONDS.search(finding.text_edit.new if finding.text_edit else finding.detail))


def mark_unstable(findings: Iterable[Finding], again: Iterable[Finding]) -> tuple[Finding, ...]:
    """Marks the findings whose value was another in a second capture, which gave the findings `again`.

    A fingerprint covers the new value, so that of a stable value comes again.
    """
    repeated = {finding.fingerprint for finding in again}
    stable, unstable = [], []
    for finding in findings:
        if could_be_unstable(finding) and finding.fingerprint not in repeated:
            unstable.append(finding)
        else:
            stable.append(finding)
    return (*stable, *map(_mark, join_variants(unstable)))


def join_variants(findings: Iterable[Finding]) -> list[Finding]:
    """Keeps one finding for a value that differs for each kind of client or profile, the most serious.

    The server is started once for each of those, so an unstable value gives as many findings.
    """
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        place = (_list_related_rules(finding), finding.kind, finding.name, finding.side, finding.path)
        groups.setdefault(place if finding.only_for or finding.profiles else index, []).append(finding)
    joined = []
    for variants in groups.values():
        worst = max(variants, key=lambda variant: BUMPS.index(variant.bump))
        profiles = tuple(dict.fromkeys(name for variant in variants for name in variant.profiles))
        joined.append(replace(worst, only_for="", profiles=profiles) if len(variants) > 1 else worst)
    return joined


def _list_related_rules(finding: Finding) -> str | tuple[str, ...]:
    """The rule of a text depends on the words that differ, so its ignore must name them all."""
    return WORDING_RULES if finding.rule in WORDING_RULES else finding.rule


def is_unstable(finding: Finding) -> bool:
    """Tells whether a second capture showed that the value of this finding is unstable."""
    return "unstable" in finding.facts


def _mark(finding: Finding) -> Finding:
    return replace(
        finding,
        evidence=(*finding.evidence, ("unstable", "it differs between two captures of the same code")),
        facts={**finding.facts, "unstable": True, "ignore": format_ignore(_select_finding(finding))},
        # A sign-off is tied to the value, so none would last.
        remedy="make the server give the same value each time, or add the report's ignore to mcpver.toml",
        remedy_ends_in_command=False,
        approve_flags=None,
        repair="",
        lossy_repair="",
    )


def _select_finding(finding: Finding) -> Ignore:
    """Makes the narrowest ignore that covers every value which this place may have."""
    # TOML has no form for a lone surrogate, so a wildcard stands for it.
    tool = re.sub(_LONE_SURROGATE, "?", re.sub(r"[*?\[]", r"[\g<0>]", finding.name))
    path = "/".join("*" if re.search(_LONE_SURROGATE, step) else step for step in finding.path.split("/"))
    rule = _list_related_rules(finding)
    if finding.kind == "server":
        return Ignore(rule=rule, kind="server", reason=_REASON)
    kind = None if finding.kind == "tool" else finding.kind
    return Ignore(rule=rule, kind=kind, tool=tool or None, path=path, reason=_REASON)


def format_ignore(ignore: Ignore) -> str:
    """Writes an ignore as a table of mcpver.toml, in a form that no report needs to escape."""
    lines = ["[[policy.ignore]]"]
    for key, value in to_builtins(ignore).items():
        text = toml_string(value) if isinstance(value, str) else f"[{', '.join(map(toml_string, value))}]"
        # Reports break up these two pairs, which a CI runner may take for a command.
        lines.append(f"{key} = {text}".replace("##", "#\\u0023").replace("::", ":\\u003a"))
    return "\n".join(lines) + "\n"


def list_ignore_lines(findings: Iterable[Finding]) -> tuple[str, ...]:
    """Gives the lines to paste into mcpver.toml to ignore the unstable ones among these findings."""
    tables = dict.fromkeys(finding.facts["ignore"] for finding in findings if is_unstable(finding))
    if not tables:
        return ()
    return ("# To ignore the unstable values, add this to mcpver.toml:", *"".join(tables).splitlines())
