"""A pin converts what it can, refuses what it cannot, and says which at the start."""

import pytest
from helpers.build import DRAFT_7, INTEGER, STRING, array, closed, count, record, tool
from helpers.serving import LocalProxy, manifest_of
from msgspec.structs import replace

from mcpver.rewrite.servability import list_pin_gaps
from mcpver.support.errors import McpverError


def pinned(old, new, *, is_partial=False, **tables):
    manifest = manifest_of([tool("t", "", old)], [tool("t", "", new)], **tables)
    return LocalProxy(manifest, [tool("t", "", new)], pin="1.0.0", is_partial=is_partial)


def test_a_narrower_value_is_warned_of_and_refused():
    proxy = pinned(record(sort={"enum": ["a", "b"]}), record(sort={"enum": ["a"]}))
    [warning] = proxy.warnings
    assert "no longer takes every value of sort" in warning
    assert proxy.outcome("t", sort="a") == ("t", {"sort": "a"})
    assert "sort is none of the allowed values" in proxy.outcome("t", sort="b")


def test_an_old_default_is_supplied_where_it_changed_or_became_required():
    old = record(
        a=count(default=10), b=count(default=1), c=count(default=2), rows=array(record(n=count(default=3)))
    )
    new = record(
        "c", a=count(default=50), b=count(default=1), c=INTEGER, rows=array(record(n=count(default=4)))
    )
    proxy = pinned(old, new)
    assert proxy.outcome("t", rows=[{}, {"n": 7}]) == ("t", {"a": 10, "c": 2, "rows": [{"n": 3}, {"n": 7}]})
    assert (proxy.outcome("t", a=1, c=1), proxy.warnings) == (("t", {"a": 1, "c": 1}), [])


def test_an_old_default_is_converted_like_any_old_value():
    scale = [{"tool": "t", "param": "wait", "scale": 1000}]
    old = record(wait=count(default=30))
    assert pinned(old, record(wait=count(default=30_000)), convert=scale).outcome("t") == ("t", {})
    assert pinned(old, record(wait=count(default=30)), convert=scale).outcome("t") == ("t", {"wait": 30_000})


def test_a_value_in_another_unit_is_refused_until_a_conversion_is_declared():
    old, new = (record(wait=count(description=f"Timeout in {unit}")) for unit in ("seconds", "milliseconds"))
    proxy = pinned(old, new)
    assert "milliseconds in place of seconds" in proxy.outcome("t", wait=30)
    assert "another unit" in proxy.warnings[0]
    assert proxy.outcome("t") == ("t", {})
    converted = pinned(old, new, convert=[{"tool": "t", "param": "wait", "scale": 1000}])
    assert (converted.outcome("t", wait=30), converted.warnings) == (("t", {"wait": 30_000}), [])


def test_partial_keeps_a_tool_for_the_calls_that_still_work():
    old = record(a=STRING, gone=STRING, rows=array(record(x=STRING, z=STRING)), opt=record(k=STRING))
    new = record("a", a=STRING, rows=array(record(x=STRING)), opt=record("must", k=STRING, must=STRING))
    with pytest.raises(McpverError, match="--partial"):
        pinned(old, new)
    proxy = pinned(old, new, is_partial=True)
    assert proxy.outcome("t", a="1", rows=[{"x": "1"}]) == ("t", {"a": "1", "rows": [{"x": "1"}]})
    assert "no longer has the parameter gone" in proxy.outcome("t", a="1", gone="1")
    assert "no longer has the parameter rows[].z" in proxy.outcome("t", a="1", rows=[{"z": "1"}])
    assert "a is required" in proxy.outcome("t")
    assert "opt.must is required" in proxy.outcome("t", a="1", opt={})
    assert list(proxy.tools()["t"]["inputSchema"]["properties"]) == ["a", "opt", "rows"]


def test_a_tool_with_no_working_call_is_not_listed_and_says_why():
    proxy = pinned(record(), record("zone", zone=STRING), is_partial=True)
    assert (proxy.tools(), "requires zone" in proxy.outcome("t")) == ({}, True)
    supplied = pinned(
        record(), record("zone", zone=STRING), convert=[{"tool": "t", "param": "zone", "default": "eu"}]
    )
    assert supplied.outcome("t") == ("t", {"zone": "eu"})
    assert "no parameter zone" in supplied.outcome("t", zone="us")


def test_a_release_whose_schemas_named_no_parameters_can_be_pinned():
    new = closed("path", path=STRING)
    proxy = pinned({"$schema": DRAFT_7}, new)
    assert (proxy.outcome("t", path="a"), proxy.warnings) == (("t", {"path": "a"}), [])
    assert proxy.tools()["t"]["inputSchema"] == new


@pytest.mark.parametrize(
    ("old", "new", "cast"),
    [
        (record(k=STRING), STRING, "to-json"),
        (STRING, record("k", k=STRING), "from-json"),
        (record("k", k=STRING), array(record("k", k=STRING)), "to-list"),
        (array(record("k", k=STRING)), record("k", k=STRING), "from-list"),
    ],
)
def test_the_members_of_a_converted_value_are_not_taken_for_lost_or_new(old, new, cast):
    releases = [[tool("t", "", record(x=schema))] for schema in (old, new)]
    manifest = manifest_of(*releases, convert=[{"tool": "t", "param": "x", "cast": cast}])
    assert [gap.text for gap in list_pin_gaps(manifest, "1.0.0") if gap.needs_partial] == []


def test_a_manifest_without_definitions_still_serves_a_pin():
    old, new = (
        tool("t", "", record(a=STRING, wait_secs=INTEGER)),
        tool("t", "", record(b=STRING, wait_ms=INTEGER, c=STRING)),
    )
    renames = [{"tool": "t", "from": "a", "to": "b"}, {"tool": "t", "from": "wait_secs", "to": "wait_ms"}]
    proxy = LocalProxy(
        replace(manifest_of([old], [new], rename_param=renames), history={}), [new], pin="1.0.0"
    )
    assert proxy.tools()["t"]["inputSchema"] == old["inputSchema"]
    assert proxy.outcome("t", a="x") == ("t", {"b": "x"})
    assert "another unit" in proxy.outcome("t", wait_secs=30)
