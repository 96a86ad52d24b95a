"""A description that follows the schema, announces a deprecation, or was signed off under another rule."""

import json

import pytest
from helpers.build import STRING, compare_tools, count, record, rules, text, tool
from helpers.project import Project

from mcpver.findings.subject import FindingSubject

FIND = tool("find", "Find parcels.")
SEARCH = tool("search", "Search parcels and pallets.")


def find_wording(old, new):
    [finding] = [finding for finding in compare_tools(old, new).findings if finding.word_diff]
    return finding


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (
            count(description="Rows. Defaults to 20.", default=20),
            count(description="Rows. Defaults to 50.", default=50),
        ),
        (
            count(description="Rows, up to 1,000.", maximum=1000),
            count(description="Rows, up to 50.", maximum=50),
        ),
        (count(description="Rows. Defaults to 20.", default=20), count(description="Rows.", default=20)),
        (
            text(description="One of 'air', 'sea' or 'rail'.", enum=["air", "sea", "rail"]),
            text(description="One of 'air' or 'sea'.", enum=["air", "sea"]),
        ),
    ],
)
def test_a_value_that_the_schema_states_belongs_to_the_schema(old, new):
    def build(parameter):
        return [tool(schema=record(x=parameter))]

    assert find_wording(build(old), build(new)).rule == "text-edited"
    assert find_wording(build(old), build(old | {"description": new["description"]})).blocks
    without_values = [build(text(description=one["description"])) for one in (old, new)]
    assert find_wording(*without_values).rule == "meaning-changed"


def test_a_default_that_follows_the_schema_does_not_excuse_another_unit():
    old = tool(schema=record(wait=count(description="In seconds (default 30).", default=30)))
    new = tool(schema=record(wait=count(description="In milliseconds (default 30000).", default=30000)))
    assert find_wording([old], [new]).rule == "meaning-changed"


def test_the_default_of_one_parameter_does_not_excuse_the_text_of_another():
    def build(number):
        return [tool(schema=record(a=count(default=number), b=count(description=f"Defaults to {number}.")))]

    assert find_wording(build(20), build(50)).rule == "meaning-changed"


def test_a_renamed_or_removed_parameter_is_followed():
    old = tool("t", "Find parcels by depot_id.", record(depot_id=STRING))
    new = tool("t", "Find parcels by depotId.", record(depotId=STRING))
    assert find_wording([old], [new]).rule == "text-edited"
    assert find_wording([old], [old | {"description": new["description"]}]).rule == "meaning-changed"
    old = tool("t", "Find parcels. You must set depot_id for pallets.", record(depot_id=STRING))
    assert find_wording([old], [tool("t", "Find parcels.")]).rule == "text-edited"


def test_a_name_that_is_now_spelled_as_in_the_schema_follows_it():
    old, new = (tool("t", f"Give {name}.", record(user_id=STRING)) for name in ("userId", "user_id"))
    assert find_wording([old], [new]).rule == "text-edited"
    assert find_wording([new], [old]).rule == "meaning-changed"


def test_a_renamed_tool_is_followed_in_other_tools():
    def build(mentioned, listed):
        return [tool("book", f"Book a parcel. Call {mentioned} first."), tool(listed, "Price a delivery.")]

    old = build("get_quote", "get_quote")
    assert find_wording(old, build("fetch_quote", "fetch_quote")).rule == "text-edited"
    assert find_wording(old, build("fetch_quote", "get_quote")).rule == "meaning-changed"


def test_a_unit_in_the_description_of_the_tool_is_checked_against_its_parameters():
    def build(description, **more):
        return [tool("t", description, record(wait_seconds=count(), **more))]

    old = build("Poll a job.")
    assert find_wording(old, build("Poll a job. Waits are in milliseconds.")).rule == "meaning-in-doubt"
    assert find_wording(old, build("Poll a job. Waits are in seconds.")).rule == "text-edited"
    assert (
        find_wording(old, build("Poll a job. Give gap_ms in milliseconds.", gap_ms=count())).rule
        == "text-edited"
    )


@pytest.mark.parametrize(
    ("change", "replacement"),
    [
        ({"description": "DEPRECATED: Use search instead. Find parcels."}, "search"),
        ({"description": "[Deprecated] Find parcels. Superseded by `search`."}, "search"),
        ({"description": "This tool is deprecated and will be removed. Do not use it."}, None),
        ({"description": "Deprecated. Use something else."}, None),
        ({"_meta": {"deprecated": True}}, None),
        ({"_meta": {"deprecated": "Use search instead"}}, "search"),
        ({"_meta": {"com.example/deprecated": {"replacement": "search"}}}, "search"),
        (
            {"description": "Deprecated. Find parcels.", "_meta": {"deprecated": {"replacedBy": "search"}}},
            "search",
        ),
    ],
)
def test_a_deprecation_is_read_with_its_replacement(change, replacement):
    findings = compare_tools([FIND, SEARCH], [FIND | change, SEARCH]).findings
    [finding] = [finding for finding in findings if finding.blocks]
    assert (finding.rule, finding.bump) == ("deprecation-announced", "minor")
    assert finding.deprecation.replacement == replacement
    assert finding.message.endswith("; use search") == bool(replacement)


def test_a_banner_does_not_hide_another_meaning_and_is_reported_once():
    old = tool("find", "Price a parcel in dollars.")
    new = tool("find", "Deprecated: use search. Price a parcel in cents.")
    finding = find_wording([old, SEARCH], [new, SEARCH])
    assert (finding.rule, finding.deprecation.replacement) == ("meaning-changed", "search")
    later = new | {"description": new["description"] + " Slow."}
    assert find_wording([new], [later]).deprecation is None
    assert rules(compare_tools([FIND], [FIND | {"_meta": {"deprecated": False}}])) == ["metadata-changed"]


def test_the_gate_offers_to_declare_a_deprecation(tmp_path):
    project = Project.started(tmp_path, FIND, SEARCH)
    project.serve(FIND | {"_meta": {"deprecated": {"replacement": "search"}}}, SEARCH)
    [finding] = project.blocking()
    assert finding["remedy"] == "mcpver deprecate find --replacement search"
    project.ok(*finding["remedy"].split()[1:])
    assert project.blocked_by() == []
    project.serve(FIND | {"description": "Deprecated: use search. Find parcels."}, SEARCH)
    [finding] = project.blocking()
    assert finding["remedy"].startswith("mcpver approve")


def test_a_sign_off_that_was_stored_under_another_rule_still_counts(tmp_path):
    long = "Find parcels. A powerful helper for support teams who want a quick overview of shipments."
    project = Project.started(tmp_path, tool("find", long))
    project.serve(FIND)
    assert project.blocked_by() == ["text-edited"]
    project.ok("approve", "--all", "--reason", "Shorter")
    [path] = tmp_path.glob("contracts/approvals/*.json")
    earlier = FindingSubject("tool", "find").finding("text-rewritten", "", old=long, new="Find parcels.")
    stored = json.loads(path.read_text()) | {"rule": earlier.rule, "fingerprint": earlier.fingerprint}
    path.write_text(json.dumps(stored))
    project.serve(tool("find", "Find parcels. A helper."))
    assert project.blocked_by() == ["text-edited"]
    project.serve(FIND)
    project.ok("release")
    assert [one["fingerprint"] for one in project.recorded("1.1.0")["approvals"]] == [earlier.fingerprint]
