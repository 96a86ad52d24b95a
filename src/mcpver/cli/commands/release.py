"""mcpver release"""

from argparse import Namespace

from msgspec.structs import replace

from mcpver.app.releasing.check import build_check_report, config_flag, project_flags
from mcpver.app.releasing.release import release
from mcpver.cli.options.project import add_project_options, date_argument, open_project
from mcpver.cli.options.report import add_report_options, show_report
from mcpver.cli.output import warn
from mcpver.cli.parser import Parser
from mcpver.support.errors import McpverError
from mcpver.support.version import Version


def configure(parser: Parser) -> None:
    parser.add_argument(
        "version",
        nargs="?",
        metavar="VERSION",
        help="default: what the project declares, or else the smallest that will do",
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="say what would be recorded, and write nothing"
    )
    parser.add_argument(
        "--shipped",
        type=date_argument,
        metavar="DATE",
        help="import a past release, which the gate cannot refuse any more",
    )
    add_report_options(parser)
    add_project_options(parser, "mcpver release 2.0.0")


def run(arguments: Namespace) -> int:
    if arguments.shipped and not arguments.version:
        raise McpverError("--shipped needs the VERSION that it shipped as")
    project = open_project(arguments)
    outcome = release(
        project,
        Version.parse(arguments.version) if arguments.version else None,
        dry_run=arguments.dry_run,
        shipped_on=arguments.shipped,
    )
    warn(project.warnings)
    verdict = outcome.verdict
    assert verdict
    if arguments.shipped:
        findings = tuple(replace(finding, remedy="") for finding in verdict.comparison.findings)
        verdict = replace(verdict, comparison=replace(verdict.comparison, findings=findings))
    report = build_check_report(project, verdict)
    report = replace(
        report, extra={**report.extra, "released": bool(outcome.release) and not arguments.dry_run}
    )
    if outcome.release:
        version, files = outcome.release.stamp.version, " and ".join(map(str, outcome.files))
        after = f"Commit that, then tell users: mcpver notes {version}{project_flags(project)}"
        serve = f"Serve its migrations with mcpver.install, or with: mcpver proxy{config_flag(project)}"
        is_new = [
            entry.since == version and not entry.retired
            for entry in outcome.release.record.migrations.entries()
        ]
        done = (f"Wrote {files}.", *[serve] * any(is_new), after)
        footer = (f"Would write {files}.",) if arguments.dry_run else done
        headline = f"{'Would release' if arguments.dry_run else 'Released'} {version}"
        report = replace(
            report,
            headline=headline,
            failing=frozenset(),
            footer=(*report.comparison.notes, *outcome.notes, *footer),
        )
    elif not report.failing:
        report = replace(report, headline=f"Nothing to release: no bump is needed since {verdict.baseline}")
    return show_report(report, arguments)
