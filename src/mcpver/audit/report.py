"""The report of an audit."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec

from mcpver.audit.result import AuditResult, RuleBreadth
from mcpver.findings.finding import AUDIT_EFFECTS, Comparison, Finding, Size
from mcpver.render.json_report import finding_as_json
from mcpver.render.report import Report, build_sections
from mcpver.support.phrasing import join_names, plural, show_value

_TITLES = {
    "fails-open": "Fails open",
    "fails-closed": "Fails closed",
    "widened": "Widened",
    "dead": "Dead",
    "mention": "Mentions",
}
_MENTIONS_SHOWN = 10
_SURVIVALS = {"any-rename": "any rename", "some-renames": "a rename within its pattern"}


def audit_report(audit: AuditResult, *, verbose: bool) -> Report:
    stale = [finding for finding in audit.findings if finding.rule != "mention"]
    shown = audit.findings if verbose else tuple(_few_mentions(audit.findings))
    hidden, checks = len(audit.findings) - len(shown), list(_manual_checks(audit))
    footer = [
        *(f"Not audited: {problem}" for problem in audit.problems),
        *(f"Note: {note}" for note in audit.notes),
        *[f"{hidden:,} more mentions are listed by --verbose."] * bool(hidden),
        *_durability(audit),
        *["No file holds claude.ai's connector controls or VS Code's saved approvals. There, check:"]
        * bool(checks),
        *(f"- {check}" for check in checks),
    ]
    return Report(
        command="audit",
        sources=audit.sources,
        headline=_headline(audit, stale),
        comparison=Comparison(
            findings=audit.findings, renames=audit.renames, size=Size(0, 0, {}), notes=audit.notes
        ),
        sections=build_sections(
            *(
                (
                    _TITLES[effect],
                    "compatible" if effect == "mention" else "breaking",
                    [f for f in shown if f.rule == effect],
                )
                for effect in AUDIT_EFFECTS
            )
        ),
        failing=frozenset(finding.fingerprint for finding in stale),
        patch=audit.patch,
        footer=tuple(footer),
        extra={
            "servers": audit.keys,
            "files": audit.files,
            "problems": audit.problems,
            "fixed": [finding_as_json(finding) for finding in audit.fixed],
            "patch": "".join(f"{line}\n" for line in audit.patch),
            "durability": msgspec.to_builtins(audit.breadth),
            "manual_checks": checks,
        },
        locate=lambda finding: (finding.site.file, finding.site.line) if finding.site else ("", 0),
    )


def _headline(audit: AuditResult, stale: list[Finding]) -> str:
    counts = Counter(finding.rule for finding in stale)
    parts = [f"{plural(len(audit.fixed), 'finding')} fixed"] * bool(audit.fixed and not audit.is_dry_run)
    parts += [f"{count} {effect}" for effect, count in counts.items()]
    parts += [f"{plural(len(audit.problems), 'file')} not audited"] * bool(audit.problems)
    if not stale and not audit.problems:
        parts.append(
            f"no stale rule in {plural(len(audit.files), 'file')}"
            if audit.files
            else "no rule on it was audited"
        )
    parts += [f"--fix would repair {len(audit.fixed)}"] * audit.is_dry_run
    return f"{', '.join(audit.keys)}: {', '.join(parts)}"


def _few_mentions(findings: Sequence[Finding]) -> Iterator[Finding]:
    counts: Counter[str] = Counter()
    for finding in findings:
        counts[finding.name] += finding.rule == "mention"
        if finding.rule != "mention" or counts[finding.name] <= _MENTIONS_SHOWN:
            yield finding


def _durability(audit: AuditResult) -> Iterator[str]:
    lasting = [rule for rule in audit.breadth if rule.survives != "no-rename"]
    brittle: dict[str, list[RuleBreadth]] = {}
    for rule in audit.breadth:
        brittle.setdefault(rule.client, []).extend([rule] * (rule.survives == "no-rename"))
    yield from ["At the next rename:"] * bool(audit.breadth)
    for rule in lasting:
        yield (
            f"- {rule.file}:{rule.line}: {rule.kind} {show_value(rule.entry)} survives {_SURVIVALS[rule.survives]}. "
            f"It covers {rule.tools} of {audit.tools} tools ({rule.writable} can write), and any new one that matches."
        )
    for client, rules in brittle.items():
        instead = next((rule.instead for rule in rules if rule.instead), "")
        cost = f" {instead} would last, but covers all {audit.tools} tools." * bool(instead)
        yield from [
            f"- {client}: {plural(len(rules), 'rule')} on a single name would not survive.{cost}"
        ] * bool(rules)


def _manual_checks(audit: AuditResult) -> Iterator[str]:
    for rename in audit.renames:
        verb = f"{'probably ' * (not rename.declared)}{'merged into' if rename.merge else 'renamed to'}"
        yield f"{rename.old} is {verb} {rename.new}: give that the same setting{', or a stricter one' * rename.merge}"
    for name in audit.added:
        yield f"{name} is new: see which setting it gets"
    if audit.removed:
        yield f"gone, so their settings can go: {join_names(list(audit.removed), 30)}"
