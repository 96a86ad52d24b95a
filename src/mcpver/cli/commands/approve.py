"""mcpver approve"""

from argparse import Namespace

from mcpver.app.project import project_flags
from mcpver.app.releasing.approve import approve
from mcpver.cli.options.project import add_project_options, open_project
from mcpver.cli.output import say
from mcpver.cli.parser import Parser
from mcpver.cli.review_dialogue import has_terminal
from mcpver.render.outline import group_findings
from mcpver.support.bump import BUMPS
from mcpver.support.errors import McpverError
from mcpver.support.phrasing import join_names


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    add = parser.add_argument
    add(
        "fingerprints",
        nargs="*",
        metavar="FINGERPRINT",
        help="from mcpver check, or its unique start; with none, go through the changes on a terminal",
    )
    add("--all", action="store_true", help="every change that waits for a sign-off")
    add("--reason", metavar="TEXT", help="why; users read it in the release notes")
    add("--bump", choices=BUMPS, help="the bump of the findings that need review")
    add("--by", metavar="NAME", help="default: your name in git")
    add("--waive", action="store_true", help="lift a rule of the gate, such as an end before the sunset")
    add_project_options(parser, "mcpver approve 3f9a1c0e --reason 'The carrier allows 50 at most'")


def run(arguments: Namespace) -> int:
    """Signs the changes off, and says which."""
    if not arguments.all and not arguments.fingerprints:
        return _go_through_changes(arguments)
    if arguments.all and arguments.fingerprints:
        raise McpverError("give either fingerprints or --all; mcpver check lists them")
    if arguments.reason is None:
        raise McpverError("a sign-off needs --reason TEXT, which users read in the release notes")
    project = open_project(arguments)
    signed = approve(
        project,
        arguments.fingerprints or None,
        arguments.reason,
        by=arguments.by,
        bump=arguments.bump,
        waive=arguments.waive,
    )
    if not signed:
        say("No change waits for a sign-off.")
        return 0
    say(
        "Signed off:",
        *(f"  {join_names(entry.subjects)}: {entry.change}" for entry in group_findings(signed)),
        f"Commit {project.store.folder / 'approvals'}. Next: mcpver check{project_flags(project)}",
    )
    return 0


def _go_through_changes(arguments: Namespace) -> int:
    if arguments.bump or arguments.waive or not has_terminal():
        flag = "--bump" if arguments.bump else "--waive"
        cause = f"with {flag}" if arguments.bump or arguments.waive else "without a terminal"
        raise McpverError(
            f"{cause}, give either fingerprints or --all, and --reason; mcpver check lists them"
        )
    # Signing off by fingerprint starts faster without the detection of migrations.
    from mcpver.cli.sign_off_dialogue import SignOffDialogue

    SignOffDialogue(open_project(arguments), by=arguments.by, reason=arguments.reason or "").run()
    return 0
