"""Each rule's own example gives that rule, and `explain` shows it."""

import json

import pytest
from support.build import rules
from support.running import ROOT, assert_refused, cli, write

import mcpver
from mcpver.model.rules import RULES


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_the_example_gives_its_rule_alone(rule, tmp_path):
    before, after = write(tmp_path / "before.json", rule.before), write(tmp_path / "after.json", rule.after)
    open_enums = ["find_parcels/status"] * (rule.id == "open-enum-extended")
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


def test_the_rule_reference_is_current():
    assert (ROOT / "docs/rules.md").read_text(encoding="utf-8") == cli(
        "explain", "--format", "markdown"
    ).stdout
