"""Verdicts on conversions and splits, from the keys that the runtime counts."""

from datetime import date, timedelta

from helpers.build import INTEGER, NUMBER, STRING, array, record, tool

from mcpver.migrations.declarations import Conversion, Migrations, NameChange, Removal
from mcpver.migrations.manifest import Manifest, ManifestTool
from mcpver.rewrite.aliases import build_current_view
from mcpver.rewrite.calls import resolve_call
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.usage_counts import DailyCount, UsageKey
from mcpver.usage.report import build_reminder, reminder_as_text, usage_as_text
from mcpver.usage.verdicts import assess_usage

TODAY = date(2027, 6, 2)
OLD = [
    tool("find", schema=record(tags=array(STRING), budget=NUMBER)),
    tool("labels", schema=record(action={"enum": ["add", "remove", "list"]})),
]
NEW = [
    tool("find", schema=record(tags=STRING, budget=NUMBER, limit=INTEGER)),
    tool("labels", schema=record(action={"enum": ["list"]})),
    tool("add_label"),
    tool("remove_label"),
]
MIGRATIONS = [
    NameChange("labels", "add_label", "forward", when={"action": "add"}, since="2.0.0"),
    NameChange("labels", "remove_label", "forward", when={"action": "remove"}, since="2.0.0"),
    Conversion("find", "tags", cast="join", since="2.0.0"),
    Conversion("find", "budget", scale=100, since="2.0.0"),
    Removal("gone", since="2.0.0"),
]
MANIFEST = Manifest(
    name="shop",
    version="2.0.0",
    releases=("1.0.0", "2.0.0"),
    tools=tuple(ManifestTool(entry["name"], "1.0.0", "2.0.0", False) for entry in NEW),
    migrations=Migrations.of(MIGRATIONS),
    definitions={},
    history={v: {"tool": {t["name"]: t for t in tools}} for v, tools in (("1.0.0", OLD), ("2.0.0", NEW))},
)


def report_after(*calls, more=()):
    """A server without a pin has been watching for 40 days, and got these calls on each of them."""
    view = build_current_view(MANIFEST)
    uses = [(key, 0) for key in view.watched()] + [(key, 1) for key in more]
    for name, arguments in calls:
        call = resolve_call(view, Catalogue(view), "tool", name, arguments)
        uses += [
            (key, 1) for key in (UsageKey("tool", call.target, call.old_name), *call.list_parameter_uses())
        ]
    counts = [DailyCount(TODAY - timedelta(back), key, calls) for back in range(40) for key, calls in uses]
    return assess_usage(MANIFEST, counts, "usage.db", TODAY, 30)


def verdicts(report):
    return {usage.name: usage.verdict for usage in report.names}


def test_current_calls_leave_a_conversion_and_a_split_safe_to_retire():
    report = report_after(("find", {"tags": "a,b", "budget": 5}), ("labels", {"action": "list"}))
    assert verdicts(report) == {
        "labels": "safe-to-retire",
        "find.tags": "safe-to-retire",
        "find.budget": "not-enough-data",
    }
    assert "only a pin uses it" in report.names[-1].reason


def test_one_part_of_a_split_keeps_the_whole_name_in_use():
    report = report_after(("labels", {"action": "remove"}), ("find", {"tags": ["a"]}))
    assert (verdicts(report)["labels"], verdicts(report)["find.tags"]) == ("still-used", "still-used")
    text = usage_as_text(report, "")
    assert "labels → add_label or remove_label: still used" in text
    assert 'labels → add_label, for calls with action = "add"' in text
    assert "mcpver retire" not in text


def test_a_pinned_caller_keeps_a_conversion_in_use_and_is_told_what_to_change():
    report = report_after(more=[UsageKey("tool", "find", "", "budget", "cli", "acme")])
    assert verdicts(report)["find.budget"] == "still-used"
    assert "- find.budget (31): budget is multiplied by 100" in reminder_as_text(
        build_reminder(report, ["acme"])
    )
