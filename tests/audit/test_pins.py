"""A client that runs the server behind `mcpver proxy --pin`."""

import pytest
from helpers.desk import FIND, REFUND, REFUND_ORDER, Desk
from helpers.running import cli

OLD = "mcp__shop__refund"


def pin(desk, release, *, has_manifest=True):
    if has_manifest:
        written = cli("manifest", *desk.sources, "--accept", "-o", desk.path("held.json"), cwd=desk.project)
        assert written.returncode == 0, written.stderr
    words = ["proxy", "--manifest", "held.json", f"--pin={release}", "--", "shop-server"]
    desk.write(".mcp.json", {"mcpServers": {"shop": {"command": "mcpver", "args": words}}})


def permit(desk, **lists):
    desk.write(".claude/settings.json", {"permissions": lists})


@pytest.mark.parametrize("has_manifest", [True, False])
@pytest.mark.parametrize(("release", "expected"), [("old", []), ("new", [("fails-open", OLD)])])
def test_only_a_pin_at_the_old_release_holds_the_old_name(tmp_path, release, expected, has_manifest):
    desk = Desk(tmp_path)
    pin(desk, release, has_manifest=has_manifest)
    permit(desk, deny=[OLD])
    assert desk.stale() == expected
    assert desk.stale("--fix") == []


def test_a_pin_does_not_hold_the_hints(tmp_path):
    desk = Desk(tmp_path, [FIND], [{**FIND, "annotations": {}}, REFUND])
    pin(desk, "old")
    permit(desk, allow=["mcp__shop"])
    assert [(f["effect"], f["name"]) for f in desk.report()["findings"]] == [("widened", "find")]


def test_the_present_behind_a_pin(tmp_path):
    desk = Desk(tmp_path)
    pin(desk, "old")
    desk.serve(None, [FIND, REFUND_ORDER])
    permit(desk, deny=["mcp__shop__refund_order", OLD, "mcp__shop__launch_rocket"])
    assert desk.stale() == [("dead", "mcp__shop__launch_rocket")]


def test_a_pin_called_old_may_be_newer_than_the_audited_version(tmp_path):
    desk = Desk(tmp_path, [FIND, REFUND_ORDER], [FIND, REFUND_ORDER])
    pin(desk, "old")
    desk.serve([FIND, REFUND], [FIND, REFUND_ORDER])
    permit(desk, deny=[OLD])
    assert desk.stale() == [("fails-open", OLD)]
