"""`check --base`: what a pull request is told, and what it is not blamed for."""

import pytest
from helpers.project import BOOK, GET, LATER, QUOTE, SUNSET, TRACK, InProcessProject

CHECK = ("check", "--base", "main")
RENAME = ("rename", "--detected", "--mode", "forward", "--sunset", SUNSET)


@pytest.fixture
def project(tmp_path):
    """In a subfolder. Since 1.0.0, main has renamed one tool and removed another."""
    project = InProcessProject.started(tmp_path / "servers/parcels", GET, QUOTE, BOOK)
    project.git("init", "-b", "main", str(tmp_path))
    project.serve(TRACK, BOOK)
    project.ok(*RENAME)
    project.ok("approve", "--all", "--reason", "Unused")
    project.commit()
    project.git("switch", "-c", "topic")
    return project


def commit_on_main(project):
    project.git("switch", "main")
    project.commit()
    project.git("switch", "-C", "topic")


def reported(project):
    return sorted((f["rule"], f["name"]) for f in project.json(*CHECK)["findings"])


def delete_sign_offs(project):
    for path in (project.folder / "contracts/approvals").iterdir():
        path.unlink()


def test_a_readme_edit_is_told_nothing_of_other_changes(project):
    (project.folder / "README.md").write_text("Parcels")
    project.commit()
    everything = len(project.json("check")["findings"])
    output = project.ok(*CHECK)
    assert f"Left out {everything} changes that main has already signed off or declared." in output
    assert "Passes: no changes beyond those of main" in output
    assert ("quote" in output, "get_parcel" in output) == (False, False)
    assert project.json(*CHECK)["base"]["has_decisions"] is False


def test_its_own_change_is_reported_before_and_after_its_sign_off(project):
    project.serve(TRACK)
    assert project.blocked_by(*CHECK) == ["tool-removed"]
    project.ok("approve", "--all", "--reason", "Unused")
    project.commit()
    assert (reported(project), project.blocked_by(*CHECK)) == ([("tool-removed", "book")], [])


def test_what_the_base_left_unsigned_still_blocks(project):
    project.serve(TRACK)
    commit_on_main(project)
    assert project.blocked_by(*CHECK) == ["tool-removed"]


def test_a_migration_that_it_adds_or_edits_is_reported(project):
    project.ok("deprecate", "book")
    assert reported(project) == [("migration-added", "book")]
    commit_on_main(project)
    assert reported(project) == []
    project.edit('mode = "forward"', 'mode = "error"')
    assert ("tool-renamed", "get_parcel") in reported(project)


def test_a_deleted_sign_off_is_reported_even_with_its_change_undone(project):
    delete_sign_offs(project)
    assert project.blocked_by(*CHECK) == ["tool-removed"]
    project.serve(TRACK, QUOTE, BOOK)
    assert "takes away the sign-off of quote (tool-removed)" in project.ok(*CHECK)


def test_a_deleted_migration_is_reported(project):
    before = project.config.read_text()
    project.ok("deprecate", "book")
    commit_on_main(project)
    project.config.write_text(before)
    assert project.json(*CHECK)["base"]["withdrawn"] == ["the migration of book (deprecation)"]


def test_a_passed_sunset_is_a_warning_that_release_refuses(project):
    project.ok("release", "2.0.0")
    assert project.json(*CHECK)["base"]["withdrawn"] == []
    commit_on_main(project)
    project.today = LATER
    assert "Warning: get_parcel: the sunset of its rename" in project.ok(*CHECK)
    assert project.blocked_by() == project.blocked_by("release", "2.0.1") == ["sunset-passed"]


def test_a_notice_period_that_ran_short_blocks_only_the_change_that_sets_it(project):
    project.today = "2027-05-01"
    assert (project.blocked_by(), project.blocked_by(*CHECK)) == (["sunset-too-soon"], [])
    project.edit(SUNSET, "2027-05-20")
    assert project.blocked_by(*CHECK) == ["sunset-too-soon"]


def test_the_base_has_moved_on_and_released(project):
    project.git("switch", "main")
    project.ok("deprecate", "book")
    project.ok("release", "2.0.0")
    project.commit()
    project.git("switch", "topic")
    report = project.json(*CHECK)
    assert (report["findings"], report["base"]["withdrawn"]) == ([], [])
    assert "main has since released 2.0.0" in project.ok(*CHECK)


def test_a_small_version_blocks_only_a_change_that_has_a_part_in_it(project):
    project.set('server.version_from = "VERSION"')
    (project.folder / "VERSION").write_text("1.0.1")
    commit_on_main(project)
    assert project.blocked_by() == ["version-too-small"]
    assert "Warning: parcels: 1.0.0 to 1.0.1 is too small" in project.ok(*CHECK)
    (project.folder / "VERSION").write_text("1.1.0")
    assert project.blocked_by(*CHECK) == ["version-too-small"]
    (project.folder / "VERSION").write_text("1.0.1")
    project.serve(TRACK)
    project.ok("approve", "--all", "--reason", "Unused")
    assert project.blocked_by(*CHECK) == ["version-too-small"]


def test_a_base_without_the_project_leaves_nothing_out(project, tmp_path):
    other = InProcessProject.started(tmp_path / "depots", GET, QUOTE)
    other.serve(GET)
    other.ok("approve", "--all", "--reason", "Unused")
    assert reported(other) == [("tool-removed", "quote")]
    assert "main does not have this project yet" in other.ok(*CHECK)


def test_it_can_repair_a_base_whose_config_is_broken(project):
    good = project.config.read_text()
    project.add("[[rename")
    commit_on_main(project)
    project.config.write_text(good)
    assert "cannot be read" in project.ok(*CHECK)
    assert ("tool-removed", "quote") in reported(project)


@pytest.mark.parametrize(
    ("ref", "remedy"), [("mian", "git fetch origin"), ("--output=x", "origin/main"), ("", "origin/main")]
)
def test_an_unusable_base_cannot_be_checked(project, ref, remedy):
    result = project.run("check", f"--base={ref}")
    assert (result.returncode, remedy in result.stderr) == (2, True)


def test_a_shallow_clone_is_told_to_fetch(project, tmp_path):
    (project.folder / "README.md").write_text("Parcels")
    project.commit()
    project.git("clone", "--depth=1", "--no-single-branch", tmp_path.as_uri(), str(tmp_path / "clone"))
    result = InProcessProject(tmp_path / "clone/servers/parcels").run("check", "--base", "origin/main")
    assert (result.returncode, "fetch-depth: 0" in result.stderr) == (2, True)
