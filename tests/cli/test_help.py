"""Help, the version, and completion."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from helpers.running import assert_refused, cli

import mcpver
from mcpver.cli.commands.completion import list_candidates
from mcpver.cli.dispatch import COMMANDS, build_parser


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_that_parses(name):
    parser = build_parser(name)
    examples = parser.format_help().partition("\nexample:\n")[2].splitlines()
    assert examples
    for example in examples:
        program, command, *words = shlex.split(example.partition(" >")[0], comments=True)
        assert (program, command) == ("mcpver", name)
        parser.parse_with_command(words)


def test_the_overview():
    assert cli("--version").stdout == cli("replay", "--version").stdout == f"mcpver {mcpver.__version__}\n"
    overview = cli("--help").stdout
    assert all(f"\n  {name} " in overview for name in COMMANDS)
    assert overview.index("I maintain a server") < overview.index("I run other people's servers")
    assert_refused(cli("chek"), "did you mean check?")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mcpver ", "audit"),
        ("mcpver diff --f", "--fail-on"),
        ("mcpver diff a.json --fail-on ", "review"),
        ("mcpver explain ", "input-narrowed"),
        ("mcpver completion ", "zsh"),
        ("/bin/mcp-replay --", "--allow-writes"),
        ("mcpver diff ", None),
        ("mcpver replay --transcripts ", None),
        ("mcpver diff a.json -- python --", None),
    ],
)
def test_candidates(line, expected):
    *words, start = line.split(" ")
    found = list_candidates(words, start)
    assert expected in found if expected else found == []


def test_completion_in_bash():
    script = """eval "$(mcpver completion bash)"
        COMP_WORDS=(mcpver check --format s) COMP_CWORD=3
        _mcpver
        echo "${COMPREPLY[@]}"
    """
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    assert subprocess.check_output(["bash", "-c", script], env={**os.environ, "PATH": path}) == b"sarif\n"
