"""The commands, and the choice among them."""

import sys
from argparse import SUPPRESS
from contextlib import nullcontext
from importlib import import_module
from typing import NoReturn

from mcpver.cli.output import EXIT_COULD_NOT_CHECK, showing_progress
from mcpver.cli.parser import Parser
from mcpver.support.errors import McpverError, did_you_mean

# Each is a module in cli/commands, with `configure(parser)`, and `run(arguments)` for the exit code.
# Only the one that is asked for is imported.
_COMMAND_GROUPS = {
    "for the server that you maintain": {
        "init": "Write mcpver.toml, and record the first release.",
        "check": "The gate for CI: the server against its last release.",
        "approve": "Sign changes off.",
        "rename": "Declare that a tool, prompt or parameter has a new name.",
        "convert": "Declare that the value of a parameter or a result has a new form or place.",
        "deprecate": "Declare that tools will end.",
        "retire": "End deprecated tools, old names or conversions.",
        "release": "Record the contract as a release.",
    },
    "to keep its old callers working, and tell them": {
        "shim": "Write the file that serves the migrations inside a Node server.",
        "proxy": "Serve the migrations in front of any server, so that old callers keep working.",
        "manifest": "Write the versions and migrations in portable form.",
        "notes": "Write the changelog and the migration note.",
        "history": "Show how each tool changed over releases.",
        "notify": "Post the notes to the integrators' webhooks.",
        "usage": "Show who still calls an old name, and what is safe to retire.",
    },
    "for other people's servers": {
        "lock": "Approve the servers that your clients run. --wrap guards them.",
        "status": "Show what changed in the locked servers, and what waits for review.",
        "accept": "Approve or deny those changes, and repair the rules that they affect.",
        "upgrade": "Pin a package to a new version, with the verdict, the rule repairs and the lock.",
        "guard": "Serve a server as it was approved in a lock. A client runs this.",
        "audit": "Find and repair the permission rules that a rename leaves behind.",
    },
    "for any server": {
        "diff": "Say what a caller of OLD meets in NEW, with proof.",
        "snapshot": "Capture the contract of a server. Calls no tool.",
        "lint": "Find designs that break easily, and what clients refuse.",
        "replay": "Run recorded calls again, and find what a schema cannot show.",
        "smoke": "See whether a model still picks the right tool. Calls no tool.",
    },
    "help": {
        "explain": "Give the reason, remedy and example of a rule, or list the rules.",
        "completion": "Print the script that completes these commands in a shell.",
    },
}
COMMANDS = {name: summary for group in _COMMAND_GROUPS.values() for name, summary in group.items()}
# They run until they are stopped, and a client reads what they write.
_SERVING_COMMANDS = ("proxy", "guard")
_INTRODUCTION = """\
Let an MCP server change without silently breaking its users.

I maintain a server:
  mcpver init -- python server.py    once: record what it offers today
  mcpver check                       in CI: fail on a change that nobody has signed off
  mcpver release                     when you ship: record the new release

I run other people's servers:
  mcpver lock --wrap                 once: approve them, and put the guard in front of them
  mcpver status                      later: see what changed, and what is held
  mcpver accept                      review it, and repair the rules that it affects"""
_EXIT_CODES = "Exit 0: nothing to act on. Exit 1: findings. Exit 2: could not check. Each command has --help."


def dispatch(words: list[str]) -> int:
    """Runs the command that the first word names, and returns its exit code."""
    if not words:
        _build_overview_parser().print_help(sys.stderr)
        return EXIT_COULD_NOT_CHECK
    name, *rest = words
    if name not in COMMANDS:
        _handle_other_first_word(name)
    arguments = build_parser(name).parse_with_command(rest)
    with nullcontext() if name in _SERVING_COMMANDS else showing_progress():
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
    parser = Parser("mcpver", _INTRODUCTION)
    parser.usage = "%(prog)s COMMAND [OPTIONS]"
    parser.add_version()
    parser.add_argument("command", nargs="?", help=SUPPRESS)
    lines = []
    for title, commands in _COMMAND_GROUPS.items():
        lines += [f"{title}:", *(f"  {name:<12}{summary}" for name, summary in commands.items()), ""]
    parser.epilog = "\n".join([*lines, _EXIT_CODES])
    return parser
