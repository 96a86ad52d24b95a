"""mcpver completion. Each shell asks this command for its candidates, so its script never goes stale."""

from argparse import SUPPRESS, Namespace

from mcpver.cli.dispatch import COMMANDS, build_parser
from mcpver.cli.output import emit, say
from mcpver.cli.parser import Parser
from mcpver.findings.rules import RULES

# Each passes the words before the cursor, keeps the candidates that fit, and offers files where there are none.
_SCRIPTS = {
    "bash": """\
_mcpver() {
    local word=${COMP_WORDS[COMP_CWORD]}
    COMPREPLY=($(compgen -W "$(mcpver completion bash "--of=$word" -- "${COMP_WORDS[@]:0:COMP_CWORD}")" -- "$word"))
}
complete -o default -F _mcpver mcpver mcp-replay
""",
    "zsh": """\
_mcpver() {
    compadd -- ${(f)"$(mcpver completion zsh "--of=$PREFIX" -- "${(@)words[1,CURRENT-1]}")"} || _files
}
compdef _mcpver mcpver mcp-replay
""",
    "fish": """\
function __mcpver
    mcpver completion fish --of=(commandline -ct)"" -- (commandline -opc); or __fish_complete_path (commandline -ct)
end
complete -c mcpver -f -a '(__mcpver)'
complete -c mcp-replay -f -a '(__mcpver)'
""",
    "powershell": """\
Register-ArgumentCompleter -Native -CommandName mcpver, mcp-replay -ScriptBlock {
    param($word, $command, $cursor)
    $before = @($command.CommandElements | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { "$_" })
    mcpver completion powershell "--of=$word" '--' @before | Where-Object { $_.StartsWith($word) }
}
""",
}


def configure(parser: Parser) -> None:
    """Declares the command's arguments."""
    parser.add_argument("shell", choices=list(_SCRIPTS))
    parser.add_argument("--of", help=SUPPRESS)
    parser.epilog = """\
example:
  mcpver completion bash >> ~/.bashrc
  mcpver completion zsh >> ~/.zshrc
  mcpver completion fish > ~/.config/fish/conf.d/mcpver.fish
  mcpver completion powershell >> $PROFILE"""


def run(arguments: Namespace) -> int:
    """Prints the script for a shell, or the candidates that the script asks for."""
    if arguments.of is None:
        emit(_SCRIPTS[arguments.shell])
        return 0
    found = list_candidates(arguments.command, arguments.of)
    say(*found)
    return 0 if found else 1


def list_candidates(line: list[str], start: str) -> list[str]:
    """Lists the words that may come next. `line` begins with the program; `start` is the part already typed."""
    words = line[1:]
    if line and "mcp-replay" in line[0]:
        words.insert(0, "replay")
    if not words:
        return ["--help", "--version"] if start.startswith("-") else list(COMMANDS)
    if words[0] not in COMMANDS or "--" in words:
        return []
    # argparse has no public way to list the arguments of a parser.
    actions = [action for action in build_parser(words[0])._actions if action.help != SUPPRESS]
    for action in actions:
        if words[-1] in action.option_strings and action.nargs != 0:
            return list(action.choices or ())
    if start.startswith("-"):
        return [flag for action in actions for flag in action.option_strings if flag.startswith("--")]
    choices = [choice for action in actions if not action.option_strings for choice in action.choices or ()]
    return list(RULES) if words[0] == "explain" else choices
