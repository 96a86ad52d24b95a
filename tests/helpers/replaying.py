"""Replays: through the command against a server that repeats given answers, or in this process for speed."""

import json
import shlex
import sys

from helpers.build import tool
from helpers.running import SERVERS, cli, write

from mcpver import Contract
from mcpver.config.tables import ReplayConfig
from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.results.judging import CallJudge
from mcpver.replay.runner.planning import CallPlanner
from mcpver.replay.runner.profiles import ProfilePlanner
from mcpver.replay.runner.run import ReplayRunner
from mcpver.transport.calling import ToolAnswer


def reader(name="t", schema=None, **fields):
    return tool(name, schema=schema, annotations={"readOnlyHint": True}, **fields)


def text(*texts):
    blocks = [{"type": "text", "text": t if isinstance(t, str) else json.dumps(t)} for t in texts]
    return {"content": blocks}


def both(value):
    return {**text(value), "structuredContent": value}


def failure(message="refused"):
    return {**text(message), "isError": True}


def line(name, arguments=None, result=None, **more):
    return {"name": name, "arguments": arguments or {}, "result": result or text("ok"), **more}


def jsonl(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in lines))
    return path


class Stage:
    """A folder with a transcript and a server."""

    def __init__(self, folder, tools, answers, *lines):
        self.folder = folder
        self.serve(tools, answers)
        jsonl(folder / "calls.jsonl", *lines)
        self.command = [sys.executable, str(SERVERS / "parrot.py"), str(folder / "script.json")]
        self.source = f"cmd:{shlex.join(self.command)}"

    def serve(self, tools, answers):
        replies = {
            name: [r if isinstance(r, str) or "error" in r else {"result": r} for r in results]
            for name, results in answers.items()
        }
        write(self.folder / "script.json", {"tools": tools, "answers": replies})
        (self.folder / "script.calls").unlink(missing_ok=True)

    def run(self, *words):
        return cli("replay", "--transcripts", "calls.jsonl", "--server", self.source, *words, cwd=self.folder)

    def report(self, *words):
        result = self.run(*words, "--format", "json")
        assert result.returncode < 2, result.stderr
        return json.loads(result.stdout)

    def found(self, *words):
        return [(f["rule"], f["name"], f["path"]) for f in self.report(*words)["findings"]]

    @property
    def executed(self):
        log = self.folder / "script.calls"
        return [tuple(json.loads(row)) for row in log.read_text().splitlines()] if log.exists() else []


class _Server:
    is_down = False

    def __init__(self, results):
        self.results, self.received = results, []

    def send(self, name, arguments):
        self.received.append((name, arguments))

    def receive(self):
        return ToolAnswer({"result": self.results.pop(0)})


def replayed(rows, tools=None, *, is_rendered=False, reveal=lambda value: value, **options):
    """A row is (tool, arguments, recorded result, new result or None). Gives (findings, sent, collector)."""
    contract = Contract(tools=tuple(tools or map(reader, {row[0] for row in rows})))
    settings = ReplayConfig(**options)
    planner = ProfilePlanner(
        {"default": CallPlanner(contract, None, None, settings, applies_migrations=False)}
    )
    judge, server = CallJudge(planner.tools, settings), _Server([row[3] for row in rows if row[3]])
    calls = (
        RecordedCall(name=name, arguments=arguments, line=n, reply={"result": old}, is_rendered=is_rendered)
        for n, (name, arguments, old, _) in enumerate(rows, 1)
    )
    ReplayRunner(lambda _: server, planner, judge).replay(calls)
    return judge.collector.build_findings(judge.list_drafts(), reveal), server.received, judge.collector


def compared(old, new, name="find_things", wrap=both, **options):
    """`old` and `new` are the values of calls that each have their own arguments."""
    rows = [
        (name, {"q": "q" * (n + 2)}, wrap(a), wrap(b)) for n, (a, b) in enumerate(zip(old, new, strict=True))
    ]
    return [(finding.rule, finding.path) for finding in replayed(rows, **options)[0]]
