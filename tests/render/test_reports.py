"""The command line: exit codes, the three formats, and untrusted text in each."""

import json
import os
import pty
import re
import subprocess

import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.running import MCPVER, assert_refused, cli, scripted, write
from markdown_it import MarkdownIt

import mcpver

HOSTILE = "\x1b[2J\r\n::error::x ##[error]y <img src=x> [a](http://e.com) www.e.com ``` | @all **b** \u202e\x9b\n# h"


@pytest.fixture
def diff(tmp_path):
    def run(old, new, *flags):
        return cli("diff", write(tmp_path / "old.json", old), write(tmp_path / "new.json", new), *flags)

    return run


def limited(name, maximum):
    return tool(name, schema=record("sender_id", sender_id=STRING, limit={**INTEGER, "maximum": maximum}))


@pytest.mark.parametrize(
    ("new", "codes"),
    [
        (tool("a", "Find parcels.", title="New"), [0, 0, 0]),
        (tool("a", "Find parcels quickly."), [0, 1, 0]),
        (tool("a", "Find parcels.", record("x", x=STRING)), [1, 1, 0]),
    ],
)
def test_exit_codes(diff, new, codes):
    flags = [(), ("--fail-on", "review"), ("--fail-on", "never")]
    assert [diff([tool("a", "Find parcels.")], [new], *flag).returncode for flag in flags] == codes


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["diff"], "OLD"),
        (["diff", "a.json"], "SOURCE is missing"),
        (["snapshot", "a.json", "--", "server"], "one source too many"),
        (["snapshot", "--formats", "json"], "no option --formats"),
        (["snapshot", "a.json", "--timeout", "0"], "seconds"),
        (["snapshot", "missing.json"], "missing.json"),
        (["snapshot", "python server.py"], "cmd:"),
        (["snapshot", "cmd:'open"], "quotes"),
        (["snapshot", "npm:--call=x"], "npm:PACKAGE@VERSION"),
        (["snapshot", "http://"], "no valid host"),
        (["snap"], "snapshot"),
    ],
)
def test_a_mistake_on_the_command_line(words, cause):
    assert_refused(cli(*words), cause)


def test_the_json_report(diff):
    renamed = [
        tool(name, "Show where a parcel is.", record(key, **{key: STRING}))
        for name, key in (("get", "id"), ("track", "parcel_id"))
    ]
    report = json.loads(
        diff([limited("find", 100), renamed[0]], [limited("find", 50), renamed[1]], "--format", "json").stdout
    )
    finding, [rename] = report["findings"][0], report["renames"]
    assert re.fullmatch("[0-9a-f]{32}", finding.pop("fingerprint"))
    assert 0 < rename.pop("confidence") < 1
    assert report["bump"] == "major"
    assert finding == {
        "rule": "input-narrowed",
        "level": "breaking",
        "bump": "major",
        "kind": "tool",
        "name": "find",
        "path": "/limit",
        "side": "input",
        "message": "limit: maximum lowered from 100 to 50",
        "witness": {"side": "input", "kind": "rejected", "value": {"sender_id": "a1", "limit": 100}},
    }
    assert rename == {
        "kind": "tool",
        "from": "get",
        "to": "track",
        "merge": False,
        "declared": False,
        "params": {"id": "parcel_id"},
    }


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_one_change_on_many_tools_is_one_entry_that_names_them_all(diff, output_format):
    names = [f"tool_{i}" for i in range(25)]
    report = diff(
        *([limited(name, most) for name in names] for most in (100, 50)), "--format", output_format
    ).stdout
    assert report.count("maximum lowered from 100 to 50") == report.count('"limit": 100') == 1
    assert set(re.findall(r"tool_\d+", report)) == set(names)
    assert "major bump" in report


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_only_on_a_terminal(diff, tmp_path, env, coloured):
    assert "\x1b" not in diff([limited("a", 100)], [limited("a", 50)]).stdout
    reader, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **env}
    subprocess.run([*MCPVER, "diff", "old.json", "new.json"], cwd=tmp_path, stdout=terminal, env=environment)
    assert (b"\x1b[1;31m" in os.read(reader, 4096)) == coloured
    os.close(reader)
    os.close(terminal)


@pytest.fixture
def hostile(diff):
    old = [tool(HOSTILE), tool("a", "Find parcels.", record(HOSTILE, **{HOSTILE: {"enum": [HOSTILE, "b"]}}))]
    new = [
        tool("::error::"),
        tool("a", f"Find parcels. {HOSTILE}", record(HOSTILE, **{HOSTILE: {"enum": ["b"]}})),
    ]
    return lambda output_format: diff(old, new, "--format", output_format).stdout


def assert_harmless_in_a_log(text):
    assert all(
        line.isprintable() and not line.lstrip().startswith("::") and "##[" not in line
        for line in text.split("\n")
    )


@pytest.mark.parametrize("output_format", ["text", "markdown", "json"])
def test_hostile_text_cannot_drive_a_terminal_or_a_ci_runner(hostile, output_format):
    report = hostile(output_format)
    assert "img src" in report
    assert_harmless_in_a_log(report)


def test_hostile_text_adds_no_markup(hostile):
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(hostile("markdown"))
    assert set(re.findall(r"<(\w+)", html)) == {"h2", "h3", "p", "ul", "li", "code", "pre"}
    assert not re.search(r"http://|www\.|@all", re.sub("(?s)<code.*?</code>", "", html))


def test_hostile_text_survives_in_json(hostile):
    assert HOSTILE in [finding["name"] for finding in json.loads(hostile("json"))["findings"]]


def test_hostile_text_in_an_error():
    assert_harmless_in_a_log(cli("snapshot", "--", *scripted(stderr=HOSTILE, dies_on=["tools/list"])).stderr)


def test_the_public_names_exist():
    assert all(getattr(mcpver, name) for name in mcpver.__all__)
