"""Text that others choose stays text, in every format of every command, and on stderr."""

import json
import re
import shlex
import shutil
import sys
import tomllib
from datetime import date
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from helpers.build import STRING, record, tool
from helpers.project import Project
from helpers.providers import NO_KEYS, provider
from helpers.replaying import both, failure, jsonl, line
from helpers.running import SERVERS, assert_refused, http_mock, write
from markdown_it import MarkdownIt

from mcpver.rewrite.usage_counts import DailyCount, UsageKey
from mcpver.usage.database import add_counts

# What TOML and a command line can hold. `MARK` shows that the text arrived.
TYPED = (
    "::error::MARK\x1b[2J\r\n::error::x ##[error] <img src=x>]]> [a](//e.test)"
    " www.e.test\n```\n# h|@all\u202e\x9b\u2028'\"\\"
)
HOSTILE = f"{TYPED}\0\ud800\uffff"
# Its last character stands for a byte that is not UTF-8.
FILE_NAME = TYPED.replace("/", "") + ("\udcff" if sys.platform == "linux" else "")
READS = {"annotations": {"readOnlyHint": True}}


def server(is_new):
    """The same text in a tool that goes, one that is renamed, one that narrows, and everything around them."""
    added, suffix = (HOSTILE, "2") if is_new else ("", "")
    gone = [] if is_new else [tool(f"{HOSTILE} gone", "Cancel an order.", record(order=STRING))]
    narrowed = {"enum": ["b"] if is_new else [HOSTILE, "b"], "description": added + "A kind."}
    tools = [
        *gone,
        tool(TYPED + suffix, "Show where a parcel is now.", record(**{TYPED + suffix: STRING})),
        tool(
            "find",
            f"Find parcels. {added}",
            record(HOSTILE, **{HOSTILE: narrowed, TYPED: STRING}),
            **READS,
        ),
        tool(
            f"{HOSTILE} kept",
            f"{HOSTILE}. Deprecated.",
            record(**{HOSTILE: {"default": added}}),
            **READS,
        ),
    ]
    return {
        "tools": tools,
        "serverInfo": {"name": HOSTILE + suffix, "version": HOSTILE},
        "instructions": f"Be brief. {added}",
        "prompts": [{"name": HOSTILE, "arguments": [{"name": HOSTILE, "required": is_new}]}],
        "resources": [{"name": HOSTILE, "uri": HOSTILE + suffix}],
    }


@pytest.fixture(scope="module")
def changed(tmp_path_factory):
    """Released as 1.0.0, and changed since."""
    project = Project(tmp_path_factory.mktemp("changed"))
    write(project.folder / FILE_NAME, server(False))
    write(project.folder / "tools.json", server(False))
    project.ok("init", "tools.json", "--version", "1.0.0", "--name", TYPED)
    write(project.folder / "tools.json", server(True))
    project.ok("rename", "--detected", "--mode", "forward")
    return project


@pytest.fixture(scope="module")
def released(changed, tmp_path_factory):
    """At 2.0.0, with everything that the other commands read."""
    project = Project(
        shutil.copytree(changed.folder, tmp_path_factory.mktemp("released"), dirs_exist_ok=True)
    )
    folder = project.folder
    project.ok("approve", "--all", "--reason", TYPED)
    project.ok("release", "2.0.0")
    project.add('[usage]\ndb = "usage.db"')
    use = UsageKey("tool", f"{TYPED}2", TYPED, "", TYPED, TYPED)
    add_counts(folder / "usage.db", TYPED, [DailyCount(date.fromisoformat(project.today), use, 3)], 1)
    calls = [
        line("find", {HOSTILE: HOSTILE}, client=HOSTILE),
        line(f"{HOSTILE} kept", {}, both({HOSTILE: HOSTILE, "state": HOSTILE}), client=HOSTILE),
        line(f"{HOSTILE} gone", client=HOSTILE),
    ]
    jsonl(folder / "readable" / f"{FILE_NAME}.jsonl", *calls)
    jsonl(folder / "calls" / f"{FILE_NAME}.jsonl", *calls, "not JSON")
    answers = {"find": [{"result": failure(HOSTILE)}], f"{HOSTILE} kept": [{"result": both({"state": 1})}]}
    write(folder / "script.json", {"tools": server(True)["tools"], "answers": answers})
    listed = {"command": "x", "disabledTools": [TYPED, HOSTILE, f"{HOSTILE} gone"]}
    write(folder / "client" / FILE_NAME / ".roo/mcp.json", {"mcpServers": {TYPED: listed}})
    (folder / "client" / f"{FILE_NAME}.md").write_bytes(f"Call {TYPED} now.".encode())
    cases = [{"prompt": f"{TYPED}\0", "tool": "find", "arguments": {TYPED: TYPED}}]
    (folder / "smoke.toml").write_bytes(toml_of("case", cases).encode())
    return project


def toml_of(table, entries):
    def spelled(value):
        if isinstance(value, dict):
            return f"{{{', '.join(f'{json.dumps(k)} = {spelled(v)}' for k, v in value.items())}}}"
        return f"[{', '.join(map(spelled, value))}]" if isinstance(value, list) else json.dumps(value)

    return "".join(
        f"[[{table}]]\n" + "".join(f"{key} = {spelled(value)}\n" for key, value in entry.items())
        for entry in entries
    )


def check_log(text):
    for row in text.split("\n"):
        assert row.isprintable(), row
        assert not row.lstrip().startswith("::"), row
        assert "##[" not in row


def check_markdown(text):
    check_log(text)
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    own = "h1 h2 h3 h4 p ul li code pre ins del strong table thead tbody tr th td"
    assert set(re.findall(r"<(\w+)", html)) <= set(own.split())
    prose = re.sub("<code[^>]*>.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search(r"www\.|@all|<h\d>h", prose)
    # A cell that was split leaves the fence of its code span standing.
    assert not re.search("<td>`", prose)


def check_json(text):
    check_log(text)
    assert json.loads(text)


def check_junit(text):
    assert all(row.isprintable() for row in text.split("\n"))
    tags = {element.tag for element in ElementTree.fromstring(text).iter()}
    assert tags <= {"testsuites", "testsuite", "testcase", "failure", "system-out"}


def check_github(text):
    own = r"(?m)^::(error|warning|notice) (file=[^:,\n]*,line=\d+,)?title=[a-z-]+::"
    check_log(re.sub(own, "annotation ", text))


def check_html(text):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(text)
    assert {"img", "src"}.isdisjoint(tags)
    assert all(row.isprintable() for row in text.split("\n"))


CHECKS = {"text": check_log, "markdown": check_markdown, "json": check_json, "sarif": check_json}
CHECKS |= {"junit": check_junit, "github": check_github}
CHECKS |= {"html": check_html}
REPORT = tuple(CHECKS)
PAIR = ("--from", FILE_NAME, "--to", "tools.json")
PARROT = shlex.join([sys.executable, str(SERVERS / "parrot.py"), "script.json"])
RUNS = {
    "diff": ("released", REPORT, "diff", FILE_NAME, "tools.json", "-v", "--transcripts", "readable"),
    "check": ("changed", REPORT, "check"),
    "release": ("changed", REPORT, "release", "2.0.0", "--dry-run"),
    "lint": ("released", REPORT, "lint", "-v"),
    "audit": ("released", REPORT, "audit", "client", "--server", TYPED, *PAIR, "--fix", "--dry-run"),
    "replay": ("released", REPORT, "replay", "--transcripts", "calls", "--server", f"cmd:{PARROT}", "--show-values"),
    "notes": ("released", ("text", "markdown", "json"), "notes", "2.0.0"),
    "notes of two files": ("released", ("text", "markdown", "json"), "notes", *PAIR),
    "history": ("released", ("text", "markdown", "json", "html"), "history"),
    "history of two files": ("released", ("text", "markdown", "json", "html"), "history", FILE_NAME, "tools.json"),
    "usage": ("released", ("text", "markdown", "json"), "usage"),
}  # fmt: skip


def check_run(project, scratch, formats, *words):
    env = {"HOME": str(scratch), "USERPROFILE": str(scratch), "MCPVER_CACHE_DIR": str(scratch), **NO_KEYS}
    if formats == REPORT:
        results = [project.run(*words, *(f"--write={name}={scratch / name}" for name in formats), **env)]
    else:
        results = [project.run(*words, "--format", name, **env) for name in formats]
    for result in results:
        # The transcript has an unread line, so that its file's name also reaches an error.
        assert result.returncode < 2 or "not every call was checked" in result.stderr, result.stderr
        check_log(result.stderr)
    for index, name in enumerate(formats):
        text = (scratch / name).read_bytes().decode() if formats == REPORT else results[index].stdout
        assert "MARK" in text, name
        CHECKS[name](text)


@pytest.mark.parametrize("name", RUNS)
def test_every_format_of_a_command(request, name, tmp_path):
    fixture, formats, *words = RUNS[name]
    check_run(request.getfixturevalue(fixture), tmp_path, formats, *words)


def test_every_format_of_smoke(released, tmp_path):
    def model(asked):
        return [("find", {TYPED: TYPED})] if "MARK" not in asked.system else [(HOSTILE, {HOSTILE: HOSTILE})]

    with provider(model) as (url, _):
        words = ("smoke", *PAIR, "--model", "compatible:m", "--base-url", url)
        check_run(released, tmp_path, REPORT, *words)


@pytest.mark.parametrize("occasion", [[], ["--still-using"]])
def test_the_bodies_of_webhooks(released, tmp_path, occasion):
    project = Project(shutil.copytree(released.folder, tmp_path / "project"))
    with http_mock(lambda exchange: exchange.send(200)) as (url, seen):
        chat = {"name": TYPED, "url": url, "format": "slack"}
        project.add(
            toml_of("webhook", [chat, {"name": "b", "url": url, "secret_env": "S", "callers": [TYPED]}])
        )
        check_log(project.ok("notify", "--send", *occasion, S="whsec_c2VjcmV0"))
    slack, signed = (exchange.message for exchange in seen)
    assert {block["text"]["type"] for block in slack["blocks"]} == {"plain_text"}
    assert "<" not in slack["text"]
    check_log("\n".join([slack["text"], *(block["text"]["text"] for block in slack["blocks"])]))
    assert "MARK" in json.dumps(signed)
    check_markdown(signed.get("markdown", ""))


def test_generated_toml_reads_back_and_hides_nothing(changed, tmp_path):
    text = changed.config.read_bytes().decode()
    assert (tomllib.loads(text)["server"]["name"], tomllib.loads(text)["rename"][0]["from"]) == (TYPED, TYPED)
    changed.ok("smoke", "--init", "--prompts", tmp_path / "smoke.toml")
    draft = (tmp_path / "smoke.toml").read_bytes().decode()
    assert f"{TYPED}2" in [case["tool"] for case in tomllib.loads(draft)["case"]]
    assert all(row.isprintable() for row in (text + draft).split("\n"))


@pytest.mark.parametrize("words", [["snapshot", "tools.json"], ["manifest"], ["manifest", *PAIR, "--accept"]])
def test_json_files_on_stdout(released, words):
    result = released.run(*words)
    check_log(result.stderr)
    assert "MARK" in result.stdout
    check_json(result.stdout)


def test_a_name_that_toml_cannot_hold_is_refused(tmp_path):
    project = Project.started(tmp_path, tool(f"get {HOSTILE}", "Show where a parcel is now."))
    before = project.files()[project.config]
    project.serve(tool(f"track {HOSTILE}", "Show where a parcel is now."))
    result = project.run("rename", "--detected", "--mode", "forward")
    assert_refused(result, "TOML")
    check_log(result.stderr)
    assert project.config.read_bytes() == before


def test_init_makes_a_plain_name_of_the_server(tmp_path):
    project = Project(tmp_path)
    write(tmp_path / "tools.json", server(False))
    check_log(project.ok("init", "tools.json", "--version", "1.0.0"))
    assert re.fullmatch(
        "error-mark[a-z0-9-]+", tomllib.loads(project.config.read_text("utf-8"))["server"]["name"]
    )
