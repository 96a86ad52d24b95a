"""Whole histories: the example server from 1.0 to 3.0, and two servers with a hotfix."""

import json
import sys

import pytest
from helpers.build import tool
from helpers.project import BOOK, GET, LATER, QUOTE, SUNSET, TRACK, Project, aliased
from helpers.running import ROOT, assert_refused, cli

V1_0 = (ROOT / "examples/parcels/v1.py").read_text()
MAIN = '\nif __name__ == "__main__":'
LABELS = '''
@server.tool()
def print_label(parcel_id: str) -> str:
    """Print the label of a parcel."""
    return parcel_id

@server.tool()
def cancel_label(parcel_id: str) -> str:
    """Cancel the label of a parcel."""
    return parcel_id
'''
MERGED_LABELS = '''
@server.tool()
def manage_label(action: Literal["print", "cancel"], parcel_id: str) -> str:
    """Print or cancel the label of a parcel."""
    return parcel_id
'''
V1_1 = V1_0.replace(MAIN, LABELS + MAIN)
V2_0 = (
    V1_0.replace(MAIN, MERGED_LABELS + MAIN)
    .replace("def get_parcel", "def track_parcel")
    .replace("sender_id", "sender")
)


@pytest.mark.slow
def test_the_example_server_from_1_0_to_3_0(tmp_path):
    project = Project(tmp_path)

    def develop(source=None, version=None):
        if source:
            (tmp_path / "server.py").write_text(source)
        if version:
            (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "parcels"\nversion = "{version}"\n')

    develop(V1_0, "1.0.0")
    project.ok("init", "--", sys.executable, "server.py")

    develop(V1_1)
    assert "changed under an unchanged version" in project.ok("check")
    assert project.blocked_by("release") == ["version-too-small"]
    develop(version="1.0.1")
    assert "1.0.0 to 1.0.1 is too small a step for a minor change" in " ".join(project.ok("check").split())
    develop(version="1.1.0")
    project.ok("release")

    develop(V2_0, "1.2.0")
    renames = ["parameter-renamed", "tool-merged", "tool-merged", "tool-renamed"]
    assert project.blocked_by("release") == [*renames, "version-too-small"]
    project.ok("rename", "--detected", "--mode", "forward", "--sunset", "2027-01-15")
    assert project.blocked_by() == ["sunset-too-soon"] * 4 + ["version-too-small"]
    project.edit("2027-01-15", SUNSET)
    develop(version="2.0.0")
    assert project.run("retire", "get_parcel").returncode == 1
    project.ok("release")
    merges = [
        (r["from"], r["set"], r["since"])
        for r in project.recorded("2.0.0")["migrations"]["rename"]
        if "set" in r
    ]
    assert merges == [
        ("cancel_label", {"action": "cancel"}, "2.0.0"),
        ("print_label", {"action": "print"}, "2.0.0"),
    ]

    assert project.run("retire", "get_parcel").returncode == 1
    announced = project.config.read_text()
    project.edit('from = "get_parcel"', 'from = "get_parcel"\nretired = true')
    assert project.blocked_by("release", "3.0.0") == ["ended-early"]
    project.config.write_text(announced)

    project.today = LATER
    assert project.blocked_by() == ["sunset-passed"] * 4
    for old in ("get_parcel", "print_label", "cancel_label", "find_parcels.sender_id"):
        project.ok("retire", old)
    develop(version="2.1.0")
    assert project.blocked_by("release") == ["version-too-small"]
    develop(version="3.0.0")
    project.ok("release")

    manifest = json.loads(project.ok("manifest"))
    assert {entry["name"]: (entry["version"], entry["since"]) for entry in manifest["tools"]} == {
        "find_parcels": ("3.0.0", "1.0.0"),
        "insure_parcel": ("1.0.0", "1.0.0"),
        "manage_label": ("1.0.0", "2.0.0"),
        "track_parcel": ("2.0.0", "2.0.0"),
    }
    assert [(r["since"], r["retired"]) for r in manifest["migrations"]["rename"]] == [("2.0.0", True)] * 3
    assert manifest["definitions"]["tool"].keys() == {"cancel_label", "get_parcel", "print_label"}
    assert "| `get_parcel` | `track_parcel` |  | gets an error" in project.ok("notes", "3.0.0")


def test_two_servers_in_one_repository_and_a_hotfix(tmp_path):
    parcels, depots = (
        aliased(tmp_path / "parcels"),
        Project.started(tmp_path / "depots", BOOK, version="0.3.0"),
    )
    depots.serve(tool("book", "Reserve a courier for tomorrow."))
    assert (
        cli(
            "check", "--config", "parcels/mcpver.toml", cwd=tmp_path, env={"MCPVER_NOW": parcels.today}
        ).returncode
        == 0
    )
    assert (
        "--config depots/mcpver.toml" in cli("check", "--config", "depots/mcpver.toml", cwd=tmp_path).stdout
    )
    (depots.folder / "src").mkdir()
    assert cli("check", cwd=depots.folder / "src").returncode == 1

    parcels.serve(GET, {**QUOTE, "description": "Price a delivery in dollars"})
    assert "name-reused" in parcels.blocked_by()
    assert parcels.blocked_by("check", "--baseline", "1.0.0") == ["text-corrected"]
    parcels.ok("approve", "--all", "--reason", "A comma", "--baseline", "1.0.0")
    parcels.ok("release", "--baseline", "1.0.0")
    hotfix = parcels.recorded("1.0.1")
    assert (hotfix["predecessor"], hotfix["hotfix"], hotfix["migrations"]) == ("1.0.0", True, {})

    parcels.serve(TRACK, QUOTE)
    assert (parcels.json("check")["baseline"], parcels.blocked_by()) == ("2.0.0", [])
    assert [release["version"] for release in parcels.json("history")["releases"]] == [
        "1.0.0",
        "1.0.1",
        "2.0.0",
    ]
    assert_refused(parcels.run("release", "1.0.1"), "never overwritten")


def test_branches_that_sign_off_and_hotfix_on_their_own_merge_cleanly(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE, BOOK)
    project.git("init", "-b", "main")
    project.commit()
    project.git("checkout", "-b", "hotfix")
    project.ok("release", "1.0.1")
    project.commit()
    edits = {"first": [GET, BOOK], "second": [GET, QUOTE]}
    for branch, tools in edits.items():
        project.git("checkout", "main", "-b", branch)
        project.serve(*tools)
        project.ok("approve", "--all", "--reason", "Unused")
        project.git("checkout", "tools.json")
        project.commit()
    project.git("merge", "first")
    project.serve(GET)
    project.ok("release")
    project.commit()
    project.git("merge", "hotfix")
    assert (project.json("check")["baseline"], len(project.recorded("2.0.0")["approvals"])) == ("2.0.0", 2)


def test_order_is_recorded_and_not_read_from_the_numbers(tmp_path):
    project = Project.started(tmp_path, GET, version="2025.9.25")
    project.serve(GET, QUOTE)
    project.ok("release", "0.6.2", "--shipped", "2026-01-05", "--baseline", "2025.9.25")
    assert (project.json("check")["baseline"], project.recorded("0.6.2")["date"]) == (
        "0.6.2",
        "2026-01-05T00:00:00Z",
    )


def test_a_hotfix_cannot_pass_for_an_update_and_spares_the_main_lines_sign_offs(tmp_path):
    project = aliased(tmp_path)
    reworded = {**QUOTE, "description": "Price a delivery, in cents."}
    project.serve(TRACK, reworded)
    project.ok("approve", "--all", "--reason", "Billing moved")
    project.serve(GET, reworded)
    assert project.blocked_by("release", "2.0.1", "--baseline", "1.0.0") == ["version-too-small"]
    project.ok("approve", "--all", "--reason", "It always was", "--bump", "patch", "--baseline", "1.0.0")
    assert "Released 1.0.1" in project.ok("release", "--baseline", "1.0.0")
    project.serve(TRACK, reworded)
    assert (project.blocked_by(), project.json("check")["bump"]) == ([], "major")


def test_a_stable_release_tells_what_its_pre_releases_changed(tmp_path):
    project = Project.started(tmp_path, GET)
    project.serve(TRACK)
    project.ok("rename", "--detected", "--mode", "forward", "--sunset", SUNSET)
    project.ok("release", "2.0.0-rc.1")
    project.today = "2027-05-01"
    assert project.blocked_by("release", "2.0.0") == ["sunset-too-soon"]
    project.ok("rename", "get_parcel", "track_parcel", "--sunset", "2027-09-01")
    project.ok("release", "2.0.0")
    notes = project.json("notes")
    assert (notes["previous"], [move["sunset"] for move in notes["moves"]]) == ("1.0.0", ["2027-09-01"])


def test_what_a_source_does_not_record_stays_in_the_release(tmp_path):
    project = Project.started(tmp_path, GET, prompts=[{"name": "p"}])
    project.serve(GET, BOOK)
    project.ok("release")
    assert project.recorded("1.1.0")["prompts"] == [{"name": "p"}]


def test_a_first_release_without_init_is_recorded_and_reported_like_any_other(tmp_path):
    project = Project(tmp_path)
    project.serve(GET)
    project.config.write_text('[server]\nname = "parcels"\nsource = "tools.json"\n')
    project.add('[surface.acme]\ntools = { get_parcel = "acme_get" }')
    report = project.json("release", "1.0.0", "--shipped", "2026-01-05")
    assert (report["released"], report["version"], report["baseline"]) == (True, "1.0.0", None)
    assert project.recorded("1.0.0")["date"] == "2026-01-05T00:00:00Z"
    project.edit("acme_get", "acme_fetch")
    assert project.blocked_by() == ["migration-changed"]
