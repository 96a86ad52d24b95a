"""The formats that CI systems read: SARIF, JUnit and GitHub's annotations."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import quote
from xml.etree import ElementTree

from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.rules import RULES
from mcpver.render.edit_lines import format_edit_lines, list_entry_lines
from mcpver.render.escaping import printable
from mcpver.render.json_report import to_json
from mcpver.render.outline import ReportEntry
from mcpver.render.report import Report
from mcpver.support.about import __version__
from mcpver.support.json_value import JsonObject
from mcpver.support.phrasing import join_names


def render_sarif(report: Report) -> str:
    """Write a report as SARIF 2.1.0, for code scanning."""
    # GitHub ignores `suppressions`. It closes an alert only when the result is left out.
    findings = [finding for finding in report.comparison.findings if not finding.signed_off]
    occurrences: Counter[str] = Counter()
    results = []
    for finding in findings:
        occurrences[finding.fingerprint] += 1
        results.append(_build_sarif_result(report, finding, occurrences[finding.fingerprint]))
    rules = [
        {
            "id": rule.id,
            "shortDescription": {"text": rule.id.replace("-", " ").capitalize()},
            "fullDescription": {"text": rule.reason},
            "help": {"text": rule.remedy},
        }
        for rule in (RULES[name] for name in sorted({finding.rule for finding in findings}))
    ]
    run = {
        "tool": {"driver": {"name": "mcpver", "version": __version__, "rules": rules}},
        "results": results,
    }
    return to_json(
        {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    )


def _build_sarif_result(report: Report, finding: Finding, occurrence: int) -> JsonObject:
    file, line = report.place_of(finding)
    location = {
        "physicalLocation": {
            "artifactLocation": {"uri": quote(file or report.default_file, errors="surrogateescape")},
            "region": {"startLine": max(line, 1)},
        },
        "logicalLocations": [{"name": finding.name, "fullyQualifiedName": finding.name + finding.path}],
    }
    # In a SARIF message, square brackets make a link.
    text = re.sub(r"[\[\]\\]", r"\\\g<0>", "\n".join(_describe_entry(ReportEntry([finding]))))
    severity = _choose_severity(report, finding)
    return {
        "ruleId": finding.rule,
        "level": "note" if severity == "notice" else severity,
        "message": {"text": text},
        "locations": [location],
        "partialFingerprints": {
            "mcpver/v1": finding.fingerprint,
            # GitHub reads only this one. Left to itself, it would merge a rule's findings on one line.
            "primaryLocationLineHash": f"{finding.fingerprint}:{occurrence}",
        },
        "properties": {"level": finding.level, "bump": finding.bump},
    }


def render_junit(report: Report) -> str:
    """Write a report as JUnit XML, with one test case for each finding."""
    findings = report.comparison.findings
    counts = {"tests": str(len(findings) or 1), "failures": str(len(report.failing)), "errors": "0"}
    root = ElementTree.Element("testsuites", counts, name="mcpver")
    suite = ElementTree.SubElement(
        root, "testsuite", counts, name=printable(f"mcpver {report.command}: {' → '.join(report.sources)}")
    )
    for finding in findings:
        _add_test_case(suite, finding, has_failed=finding.fingerprint in report.failing)
    if not findings:
        # Some readers take a report with no test for a broken one.
        ElementTree.SubElement(suite, "testcase", classname="mcpver", name=printable(report.headline))
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _add_test_case(suite: ElementTree.Element, finding: Finding, *, has_failed: bool) -> None:
    lines = list(_describe_entry(ReportEntry([finding])))
    name = " ".join(part for part in (finding.rule, finding.place, finding.fingerprint[:10]) if part)
    class_name = f"{finding.kind}.{finding.name}"
    case = ElementTree.SubElement(suite, "testcase", classname=printable(class_name), name=printable(name))
    if has_failed:
        body = ElementTree.SubElement(case, "failure", message=lines[0], type=finding.rule)
    else:
        body = ElementTree.SubElement(case, "system-out")
    body.text = "\n".join(lines)


def render_github(report: Report) -> str:
    """Write one annotation for each entry that someone must look at. GitHub shows only ten of a kind."""
    lines = []
    for entry in (entry for section in report.sections for entry in section.entries):
        severity = _choose_severity(report, entry.first)
        if severity != "notice" or entry.new_text or report.command == "lint":
            file, line = report.place_of(entry.first)
            place = f"file={_percent_encode(printable(file), ':,')},line={line}," if file else ""
            # An annotation is read by itself, so it has all of its own new text.
            alone = replace(entry, shows_whole_text=False, shown_elsewhere=frozenset())
            message = _percent_encode("\n".join(_describe_entry(alone)), "\n")
            lines.append(f"::{severity} {place}title={entry.first.rule}::{message}")
    return "\n".join([*lines, *map(printable, (report.headline, *report.summary, *report.footer))]) + "\n"


def _percent_encode(text: str, special: str) -> str:
    return re.sub(f"[%{special}]", lambda match: f"%{ord(match[0]):02X}", text)


def _choose_severity(report: Report, finding: Finding) -> str:
    if finding.fingerprint in report.failing:
        return "error"
    return "warning" if finding.blocks else "notice"


def _describe_entry(entry: ReportEntry) -> Iterator[str]:
    yield printable(f"{join_names(entry.subjects, 20)}: {entry.change}")
    yield from format_edit_lines(list_entry_lines(entry))
    if proof := entry.proof:
        yield printable(f"{proof.label}: {proof.text}")
    yield from (printable(f"{label}: {text}") for label, text in entry.evidence)
    yield from (printable(f"+ {place}: {text}") for place, text in entry.new_text)
    yield from (printable(f"{label}: {text}") for label, text in entry.resolutions)
