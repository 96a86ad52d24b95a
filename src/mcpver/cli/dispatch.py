"""The commands, and the choice among them."""

import sys
from argparse import SUPPRESS
from importlib import import_module
from typing import NoReturn

from mcpver.cli.output import EXIT_COULD_NOT_CHECK
from mcpver.cli.parser import Parser
from mcpver.support.errors import McpverError, did_you_mean

# Each is a module in cli/commands, with `configure(parser)`, and `run(arguments)` for the exit code.
# Only the one that is asked for is imported.
COMMANDS = {
    "snapshot": "Capture the contract of a server. Calls no tool.",
    "diff": "Say what a caller of OLD meets in NEW, with proof.",
    "init": "Write mcpver.toml, and record the first release.",
    "check": "The gate for CI: the server against its last release.",
    "approve": "Sign changes off.",
    "rename": "Declare that a tool, prompt or parameter has a new name.",
    "convert": "Declare that the value of a parameter or a result has a new form or place.",
    "deprecate": "Declare that tools will end.",
    "retire": "End deprecated tools, old names or conversions.",
    "release": "Record the contract as a release.",
    "notes": "Write the changelog and the migration note.",
    "manifest": "Write the versions and migrations in portable form.",
    "history": "Show how each tool changed over releases.",
    "notify": "Post the notes to the integrators' webhooks.",
    "proxy": "Serve the migrations in front of any server, so that old callers keep working.",
    "shim": "Write the file that serves the migrations inside a Node server.",
    "usage": "Show who still calls an old name, and what is safe to retire.",
    "replay": "Run recorded calls again, and find what a schema cannot show.",
    "smoke": "See whether a model still picks the right tool. Calls no tool.",
    "audit": "Find and repair the permission rules that a rename leaves behind.",
    "guard": "Serve a server as it was approved in a lock. A client runs this.",
    "lock": "Approve the servers that your clients run. --wrap puts the guard in front of them.",
    "status": "Show what changed in the locked servers, and what waits for review.",
    "accept": "Approve or deny changes in the locked servers, and repair the rules that they affect.",
    "upgrade": "Pin a package to a new version, with the verdict, the rule repairs and the lock.",
    "lint": "Find designs that break easily, and what clients refuse.",
    "explain": "Give the reason, remedy and example of a rule, or list the rules.",
    "completion": "Print the script that completes these commands in a shell.",
}
_EXAMPLES = """\
example:
  mcpver diff npm:@playwright/mcp@0.0.56 npm:@playwright/mcp@0.0.75    what an upgrade breaks
  mcpver init -- python server.py                                      then mcpver check, in CI

Exit 0: nothing to act on. Exit 1: findings. Exit 2: could not check. Each command has --help."""


def dispatch(words: list[str]) -> int:
    """Runs the command that the first word names, and returns its exit code."""
    if not words:
        _build_overview_parser().print_help(sys.stderr)
        return EXIT_COULD_NOT_CHECK
    name, *rest = words
    if name not in COMMANDS:
        _handle_other_first_word(name)
    arguments = build_parser(name).parse_with_command(rest)
    code: int = import_module(f"mcpver.cli.commands.{name}").run(arguments)
    return code


def _handle_other_first_word(word: str) -> NoReturn:
    """Answers --help and --version, and refuses anything else. Later words may be secret, and are ignored."""
    overview = _build_overview_parser()
    if word.startswith("-") and word not in ("-h", "--help", "--version"):
        overview.error("the command comes first, and its options after it")
    overview.parse_args([word])
    hint = did_you_mean(word, COMMANDS) or "; mcpver --help lists them"
    raise McpverError(f"there is no command {word[:40]}{hint}")


def build_parser(name: str) -> Parser:
    """Builds the parser of one command."""
    parser = Parser(f"mcpver {name}", COMMANDS[name])
    import_module(f"mcpver.cli.commands.{name}").configure(parser)
    return parser


def _build_overview_parser() -> Parser:
    parser = Parser("mcpver", "Let an MCP server change without silently breaking its users.")
    parser.usage = "%(prog)s COMMAND [OPTIONS]"
    parser.add_version()
    parser.add_argument("command", nargs="?", help=SUPPRESS)
    commands = "".join(f"  {name:<12}{summary}\n" for name, summary in COMMANDS.items())
    parser.epilog = f"commands:\n{commands}\n{_EXAMPLES}"
    return parser
