"""The `mcpver audit` command."""

from argparse import Namespace
from pathlib import Path

from mcpver.app.audit import AuditRequest, refuse_incomplete_audit, run_audit
from mcpver.audit.report import build_audit_report
from mcpver.cli.options.report import add_report_options
from mcpver.cli.options.source import (
    add_source_options,
    read_optional_source,
    read_source_settings,
)
from mcpver.cli.output import ask_on_stderr, can_ask, warn, warn_with_log
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report
from mcpver.sources.spec import parse_source


def configure(parser: Parser) -> None:
    """Add the options of the command."""
    parser.usage = "%(prog)s [PATH ...] [--server KEY] [--from OLD] --to NEW [OPTIONS]"
    add = parser.add_argument
    add(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="default: this project, and your clients' own folders",
    )
    add(
        "--server",
        action="append",
        default=[],
        metavar="KEY",
        help="the server's key in the clients, once for each key; default: found in their lists",
    )
    add("--new-server", metavar="KEY", help="the key that it is about to get")
    add("--from", dest="old", metavar="OLD", help="the SOURCE that the rules were written for")
    add(
        "--to", dest="new", metavar="NEW", help="the SOURCE that they will meet; alone, it audits the present"
    )
    add(
        "--manifest",
        type=Path,
        metavar="FILE",
        help="declared renames; default: the project's, or the server's",
    )
    add(
        "--connect",
        action="store_true",
        help="start the configured server in place of --from or --to; with neither, every server",
    )
    add("--fix", action="store_true", help="add the new names to restrictions")
    add("--grants", action="store_true", help="with --fix: also to grants, where a declared rename is safe")
    add("--dry-run", action="store_true", help="with --fix: only show the patch")
    add_report_options(parser)
    add_source_options(
        parser,
        "mcpver audit --server playwright --from npm:@playwright/mcp@0.0.56 --to npm:@playwright/mcp@0.0.75",
    )


def run(arguments: Namespace) -> int:
    """Run the audit, print its report, and give the exit code."""
    request = AuditRequest(
        paths=arguments.paths,
        keys=tuple(dict.fromkeys(arguments.server)),
        new_key=arguments.new_server,
        old=parse_source(arguments.old) if arguments.old else None,
        new=read_optional_source(arguments.new, arguments),
        manifest=arguments.manifest,
        settings=read_source_settings(arguments),
        connects=arguments.connect,
        fixes=arguments.fix,
        grants=arguments.grants,
        is_dry_run=arguments.dry_run,
    )
    result = run_audit(request, _ask_for_key, warn)
    with_logs = [failure for failure in result.failed_servers if failure.log]
    for failure in with_logs:
        warn_with_log(failure)
    code = show_report(build_audit_report(result, verbose=arguments.verbose), arguments)
    refuse_incomplete_audit(result)
    if arguments.format != "text":
        told = {failure.message for failure in with_logs}
        warn(f"could not audit {problem}" for problem in result.problems if problem not in told)
    return code


def _ask_for_key(keys: list[str]) -> str | None:
    if not can_ask():
        return None
    answer = ask_on_stderr(f"Which of these is the server? {', '.join(keys)}")
    return answer if answer in keys else None
