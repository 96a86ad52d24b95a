"""The `mcpver upgrade` command."""

import os
import shlex
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from mcpver.app.locking.upgrade import UpgradePlan, UpgradeRequest, plan_upgrade
from mcpver.app.locking.upgrade_saving import (
    build_git_patch,
    require_fingerprint,
    save_upgrade,
)
from mcpver.cli.options.lock import add_lock_options, ask_to_connect, read_lock_scope
from mcpver.cli.options.report import add_report_options
from mcpver.cli.options.source import add_transcript_options
from mcpver.cli.output import say, tell, warn
from mcpver.cli.parser import Parser
from mcpver.cli.report_output import show_report
from mcpver.cli.review_dialogue import confirm, has_terminal
from mcpver.lock.report.status import describe_lock_path
from mcpver.lock.upgrade.report import build_upgrade_report
from mcpver.storage.files import write_atomically
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Add the options of the command."""
    parser.usage = "%(prog)s KEY[@VERSION] [--patch FILE | --accept FINGERPRINT | --dry-run] [OPTIONS]"
    add = parser.add_argument
    add(
        "key",
        nargs="?",
        default="",
        metavar="KEY[@VERSION]",
        help="a locked server; default version: the latest",
    )
    add_outcome = parser.add_mutually_exclusive_group().add_argument
    add_outcome("--patch", type=Path, metavar="FILE", help="change nothing, and write a patch for git apply")
    add_outcome("--accept", metavar="FINGERPRINT", help="write the upgrade that an earlier run showed")
    add_outcome("--dry-run", action="store_true", help="only show the verdict, and ask nothing about it")
    add("--deny", action="append", default=[], metavar="TOOL", help="keep this tool out; once for each")
    add(
        "--keep-names", action="store_true", help="have the guard serve the old names of tools and parameters"
    )
    add_transcript_options(parser, "count your recorded calls that each change affects")
    add_report_options(parser)
    add_lock_options(parser, "mcpver upgrade playwright@0.0.75", has_positional_paths=False)


def run(arguments: Namespace) -> int:
    """Print the verdict, write what was agreed to, and give the exit code."""
    if arguments.patch == Path("-"):
        raise McpverError("stdout has the verdict, so give --patch the name of a file")
    request = UpgradeRequest(
        server=arguments.key,
        scope=read_lock_scope(_name_server(arguments)),
        denied_tools=arguments.deny,
        keeps_names=arguments.keep_names,
        transcripts=arguments.transcripts,
        transcript_key=arguments.server_key,
    )
    plan = plan_upgrade(request, ask_to_connect)
    warn(plan.warnings)
    if arguments.accept and plan.files:
        require_fingerprint(plan, arguments.accept)
    code = show_report(build_upgrade_report(plan.verdict, plan.fingerprint), arguments)
    if arguments.patch:
        lines = list(_save_patch(plan, arguments.patch))
    elif not plan.files:
        lines = ["There is nothing to write."]
    elif _save_if_agreed(plan, arguments):
        code, lines = 0, [f"Wrote {describe_lock_path(file.path)}" for file in plan.files]
        if plan.verdict.pins:
            lines.append("Restart the server in your clients, so that they run the new version.")
    else:
        lines = [
            f"Nothing was written. To agree to exactly this upgrade, run it again with: --accept {plan.fingerprint}",
            "For a patch that git apply takes, run it again with: --patch FILE",
        ]
    _print_outcome(lines, arguments)
    return code


def _name_server(arguments: Namespace) -> Namespace:
    """Let the key stand in for the --server that --source needs."""
    if (arguments.source or arguments.command) and not arguments.server:
        return Namespace(**vars(arguments) | {"server": [""]})
    return arguments


def _save_if_agreed(plan: UpgradePlan, arguments: Namespace) -> bool:
    if arguments.accept:
        save_upgrade(plan, allows_open_restrictions=False)
        return True
    # Only the text has everything that a person is asked to approve, in a form that they can read.
    if arguments.dry_run or arguments.format != "text" or not has_terminal():
        return False
    say("")
    if not confirm("Approve these changes, and write the upgrade:"):
        return False
    rules = plan.rules
    is_at_risk = bool(rules and (rules.open_restrictions or rules.unread_files))
    if is_at_risk and not confirm("A restriction may no longer cover its tool. Upgrade all the same:"):
        return False
    save_upgrade(plan, allows_open_restrictions=is_at_risk)
    return True


def _save_patch(plan: UpgradePlan, path: Path) -> Iterator[str]:
    """Write the patch, even an empty one, so that an earlier patch is never taken for it."""
    patch = build_git_patch(plan, path)
    write_atomically(path, patch.text.encode())
    if not patch.text:
        yield f"There is nothing to change, so {path} is empty."
        return
    command = ["git", "apply", str(path)]
    if not os.path.samefile(patch.folder, os.curdir):
        command = ["git", "-C", str(patch.folder), "apply", os.path.abspath(path)]
    yield f"Wrote {path}, and changed nothing else. To approve the upgrade: {shlex.join(command)}"


def _print_outcome(lines: list[str], arguments: Namespace) -> None:
    """Keep stdout for the report alone, if that is for a program or a pull request."""
    if arguments.format == "text":
        say("", *lines)
        return
    for line in lines:
        tell(line)
