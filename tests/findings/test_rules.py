"""Each rule's own example gives that rule, and `explain` shows it."""

import json
import runpy

import pytest
import tomlkit
from helpers.build import rules
from helpers.desk import Desk
from helpers.project import START, Project
from helpers.replaying import Stage, reader
from helpers.running import ROOT, assert_refused, cli, write

import mcpver
from mcpver.findings.rules import RULES
from mcpver.findings.rules.profiles import PROFILE_RULES

# These take a running server. tests/release/test_shipping.py shows them.
OF_A_RUNNING_SERVER = ("runtime-missing", "runtime-stale")


def each_rule_of(command):
    # tests/release/test_profiles.py runs the examples of the profile rules.
    elsewhere = {*OF_A_RUNNING_SERVER, *(rule.id for rule in PROFILE_RULES)}
    chosen = [r for r in RULES.values() if r.command == command and r.id not in elsewhere]
    return pytest.mark.parametrize("rule", chosen, ids=lambda rule: rule.id)


@each_rule_of("diff")
def test_the_example_gives_its_rule_alone(rule, tmp_path):
    before, after = write(tmp_path / "before.json", rule.before), write(tmp_path / "after.json", rule.after)
    open_enums = ["find_parcels/status"] if rule.id == "open-enum-extended" else []
    comparison = mcpver.compare(before, after, open_enums=open_enums)
    assert set(rules(comparison)) == {rule.id}
    assert comparison.bump == rule.bump
    assert comparison.fails() == (rule.level == "breaking" or rule.id == "undecided")
    assert mcpver.compare(before, before).findings == mcpver.compare(after, after).findings == ()


def test_explain():
    assert all(rule in cli("explain").stdout for rule in ("tool-renamed", "metadata-changed"))
    assert RULES["default-changed"].remedy in cli("explain", "default-changed").stdout
    assert [rule["id"] for rule in json.loads(cli("explain", "--format", "json").stdout)] == list(RULES)
    assert_refused(cli("explain", "input-narowed"), "did you mean input-narrowed?")


def make_project(folder, example):
    """Makes a project whose server and mcpver.toml are the example's."""
    project = Project(folder)
    project.serve(*example["tools"])
    tables = {key: value for key, value in example.items() if key not in ("tools", "version")}
    tables["server"] = {"name": "parcels", "source": "tools.json", **tables.get("server", {})}
    project.config.write_text(tomlkit.dumps(tables))
    return project


@each_rule_of("check")
def test_the_example_of_a_gate_rule(rule, tmp_path):
    # Imported, because the gate would refuse some of these as a first release.
    make_project(tmp_path, rule.before).ok("release", "1.0.0", "--shipped", START)
    words = ["release", rule.after["version"]] if "version" in rule.after else ["check"]
    findings = make_project(tmp_path, rule.after).json(*words)["findings"]
    assert (rule.id, rule.level, rule.bump) in [(f["rule"], f["level"], f["bump"]) for f in findings]


@each_rule_of("lint")
def test_the_example_of_a_lint_rule(rule, tmp_path):
    before, after = (
        make_project(tmp_path, example).json("lint")["findings"] for example in (rule.before, rule.after)
    )
    assert ({finding["rule"] for finding in before}, after) == ({rule.id}, [])


@each_rule_of("audit")
def test_the_example_of_an_audit_rule(rule, tmp_path):
    desk = Desk(tmp_path, rule.before["tools"], rule.after["tools"])
    desk.write(".claude/settings.json", {"permissions": rule.before.get("permissions", {})})
    desk.write("README.md", rule.before.get("text", ""))
    assert [finding["rule"] for finding in desk.report()["findings"]] == [rule.id]


@each_rule_of("replay")
def test_the_example_of_a_replay_rule(rule, tmp_path):
    schemas = {key: value for key, value in rule.after.items() if key.endswith("Schema")}
    calls = [{"name": "t", "arguments": {"n": n}, **rule.before} for n in range(rule.before.get("calls", 1))]
    stage = Stage(tmp_path, [reader(**schemas)], {"t": [rule.after["result"]]}, *calls)
    findings = stage.report("--diff-mode", rule.after.get("diff_mode", "structural"))["findings"]
    assert [(finding["rule"], finding["level"]) for finding in findings] == [(rule.id, rule.level)]


def test_the_generated_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "scripts")
    for path, text in runpy.run_path(str(ROOT / "scripts/generate.py"))["FILES"].items():
        assert path.read_text(encoding="utf-8") == text, "run scripts/generate.py"
