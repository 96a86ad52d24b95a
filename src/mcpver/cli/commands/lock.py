"""The `mcpver lock` command."""

from argparse import Namespace

from mcpver.app.locking.lock import lock_servers, unwrap_servers
from mcpver.app.locking.wrap import WrapPlan
from mcpver.cli.lock_summary import summarize_lock, summarize_unwrap
from mcpver.cli.options.lock import add_lock_options, ask_to_connect, read_lock_scope
from mcpver.cli.output import EXIT_COULD_NOT_CHECK, complain, say, warn
from mcpver.cli.parser import Parser
from mcpver.support.errors import McpverError


def configure(parser: Parser) -> None:
    """Add the options of the command."""
    parser.usage = "%(prog)s [PATH ...] [--user] [--wrap | --unwrap] [--dry-run] [OPTIONS]"
    add = parser.add_argument
    add("--wrap", action="store_true", help="also put the guard in front of each locked server")
    add("--unwrap", action="store_true", help="only take the guard out again")
    add("--dry-run", action="store_true", help="write nothing, and show the patch")
    add_lock_options(parser, "mcpver lock --wrap")


def run(arguments: Namespace) -> int:
    """Lock, wrap or unwrap, say what was done, and give the exit code."""
    if arguments.wrap and arguments.unwrap:
        raise McpverError("--wrap and --unwrap undo each other; pass one of them")
    scope, is_dry_run = read_lock_scope(arguments), arguments.dry_run
    if arguments.unwrap:
        result = unwrap_servers(scope, is_dry_run=is_dry_run)
        edits = result.edits or WrapPlan()
        say(*summarize_unwrap(edits, is_dry_run))
        is_complete = result.is_complete and not edits.left_alone
    else:
        result = lock_servers(scope, ask_to_connect, wraps=arguments.wrap, is_dry_run=is_dry_run)
        say(*summarize_lock(result, scope, is_dry_run))
        is_complete = result.is_complete
    warn(result.edits.warnings if result.edits else ())
    for server in result.servers:
        target = server.target
        warn(f"{target.key}: {warning}" for warning in server.warnings)
        if server.failure:
            place = f" in {target.entries[0].place}" if target.entries else ""
            message = f"could not lock {target.key}{place}: {server.failure.message}"
            complain(McpverError(message, server.failure.log))
    for problem in result.problems:
        complain(McpverError(f"could not read {problem}"))
    return 0 if is_complete else EXIT_COULD_NOT_CHECK
