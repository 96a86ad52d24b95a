"""Compares the calls that a real client lets through with mcpver's decisions, before and after `audit --fix`."""

import json
import sys
from typing import NamedTuple

from real_clients.client_run import run_client
from real_clients.scenario import ARGUMENTS, CONTROL, define_tool
from real_clients.workspace import HERE


class _Audit(NamedTuple):
    exit_code: int
    report: dict
    # By "old" or "new", and then by the tool's name.
    decisions: dict


def compare_with_client(client, workspace, scenario):
    """Assert that mcpver and the client agree about a scenario, and give the number of compared decisions."""
    comparison = _Comparison(client, workspace, scenario)
    before = comparison.check_files("before --fix")
    if comparison.audit("--fix").report["fixed"]:
        after = comparison.check_files("after --fix")
        for version, names in after.items():
            for name in names - before[version]:
                comparison.faults.append(f"--fix let the {version} {name} through")
    assert not comparison.faults, "\n".join([f"in {workspace.folder}:", *comparison.faults])
    return comparison.count


class _Comparison:
    def __init__(self, client, workspace, scenario):
        self._client, self._workspace, self._scenario = client, workspace, scenario
        self._tools = {
            "old": [*(tool.old for tool in scenario.tools), define_tool(CONTROL)],
            "new": [*(tool.new for tool in scenario.tools), define_tool(CONTROL)],
        }
        self._audit_arguments = self._write_audit_inputs()
        self.faults = []
        self.count = 0

    def check_files(self, stage):
        """Compare with the files as they are now, and give the names that ran in each version."""
        audit, reached = self.audit(), self._run_versions()
        faults = [*self._compare_decisions(audit, reached), *self._find_unreported(audit, reached)]
        self.faults += [f"{stage}: {fault}" for fault in faults]
        return reached

    def audit(self, *flags):
        saved = self._workspace.folder / "decisions.json"
        saved.unlink(missing_ok=True)
        command = [sys.executable, "-P", HERE / "record_audit.py", saved, self._client.id]
        process = self._workspace.run([*command, *self._audit_arguments, *flags], self._scenario.environment)
        assert process.stdout, process.stderr
        return _Audit(process.returncode, json.loads(process.stdout), json.loads(saved.read_text()))

    def _write_audit_inputs(self):
        renames = [
            {"from": tool.old_name, "to": tool.new_name, "mode": "error"}
            for tool in self._scenario.tools
            if tool.old_name != tool.new_name
        ]
        manifest = {"name": "server", "version": "2", "releases": [], "tools": [], "definitions": {}}
        inputs = {
            "from": self._tools["old"],
            "to": self._tools["new"],
            "manifest": manifest | {"migrations": {"rename": renames}},
        }
        arguments = ["--server", self._scenario.key, "--format", "json"]
        for flag, content in inputs.items():
            path = self._workspace.folder / f"{flag}.json"
            path.write_text(json.dumps(content))
            arguments += [f"--{flag}", path]
        return arguments

    def _run_versions(self):
        """Serve both versions side by side, which halves the runs, unless one name has two definitions."""
        old, new = self._tools["old"], self._tools["new"]
        both = old + [tool for tool in new if tool not in old]
        if len({tool["name"] for tool in both}) < len(both):
            return {"old": self._call_each(old), "new": self._call_each(new)}
        reached = self._call_each(both)
        return {version: reached & {tool["name"] for tool in tools} for version, tools in self._tools.items()}

    def _call_each(self, tools):
        scenario = self._scenario
        self._workspace.serve(tools)
        # The control comes last, so that it also shows that the client did not drop the end of the script.
        names = sorted((tool["name"] for tool in tools), key=lambda name: name == CONTROL)
        calls = [
            self._client.spell_call(scenario.called_key or scenario.key, name, ARGUMENTS) for name in names
        ]
        run = run_client(self._client, self._workspace, calls, scenario.command, scenario.environment)
        assert CONTROL in run.reached, f"in {self._workspace.folder}: {run.results[-1]}\n{run.output}"
        self.count += len(names)
        return run.reached

    def _compare_decisions(self, audit, reached):
        running = ("ALLOW", "UNRULED") if self._scenario.runs_unruled else ("ALLOW",)
        for version, tools in self._tools.items():
            for name in (tool["name"] for tool in tools):
                decided = audit.decisions[version][name]
                if (decided["decision"] in running) != (name in reached[version]):
                    outcome = "ran" if name in reached[version] else "blocked"
                    yield f"the client {outcome} the {version} {name}, but mcpver has {decided}"

    def _find_unreported(self, audit, reached):
        """Find the tools that were blocked, whose successors run, and that the audit is silent about."""
        reported = {finding["name"] for finding in audit.report["findings"] if finding["effect"] != "mention"}
        for tool in self._scenario.tools:
            if tool.old_name in reached["old"] or tool.new_name not in reached["new"]:
                continue
            old, new = audit.decisions["old"][tool.old_name], audit.decisions["new"][tool.new_name]
            if new["is_granted_by_name"] and not old["is_restricted"] and tool.old_name != tool.new_name:
                continue
            if audit.exit_code != 1 or reported.isdisjoint((tool.old_name, tool.new_name)):
                yield f"{tool.old_name} was blocked and {tool.new_name} runs, with no finding (exit {audit.exit_code})"
