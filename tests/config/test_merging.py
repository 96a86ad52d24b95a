"""Two branches that each declare a migration, merged by git."""

import re
from contextlib import suppress
from subprocess import CalledProcessError

import pytest
from helpers.project import BOOK, GET, QUOTE, TRACK, InProcessProject

from mcpver.config.reading import read_config

RENAME = ("rename", "get_parcel", "track_parcel", "--mode", "forward")


def declared(project):
    return sorted(entry.key.name for entry in read_config(project.config).config.entries())


def branch_twice(project, first, second):
    project.git("init", "-b", "main")
    project.commit()
    for branch, words in (("first", first), ("second", second)):
        project.git("switch", "-c", branch, "main")
        project.ok(*words)
        project.commit()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("first", [RENAME, ("deprecate", "get_parcel")])
def test_the_first_migrations_of_a_project_merge(tmp_path, first, line_end):
    project = InProcessProject.started(tmp_path, GET, QUOTE)
    project.add("timeout = 30")
    project.config.write_text(project.config.read_text(), newline=line_end)
    before = project.config.read_bytes().splitlines(keepends=True)
    branch_twice(project, first, ("deprecate", "quote"))
    project.git("merge", "first", "-m", "Merge")
    assert declared(project) == ["get_parcel", "quote"]
    after = iter(project.config.read_bytes().splitlines(keepends=True))
    assert all(line in after for line in before)


def test_without_headings_an_entry_goes_between_the_others_and_their_comments_stay(tmp_path):
    project = InProcessProject.started(tmp_path, BOOK, GET, QUOTE)
    project.config.write_text(re.sub(r"# --- .*\n", "", project.config.read_text()))
    commented = '# Support asked for this.\n[[deprecate]]\ntool = "get_parcel"\n'
    project.add(commented)
    branch_twice(project, ("deprecate", "book"), ("deprecate", "quote"))
    project.git("merge", "first", "-m", "Merge")
    assert (declared(project), commented in project.config.read_text()) == (
        ["book", "get_parcel", "quote"],
        True,
    )


def test_a_key_below_the_headings_stays_in_its_table(tmp_path):
    project = InProcessProject.started(tmp_path, GET, QUOTE)
    project.edit("[server]", "min_deprecation_days = 7\n[server]")
    project.ok("deprecate", "get_parcel")
    assert (declared(project), read_config(project.config).config.policy.min_deprecation_days) == (
        ["get_parcel"],
        7,
    )


@pytest.mark.parametrize(
    ("key", "file", "repair"),
    [("shim", "shim.mjs", ["shim"]), ("manifest", "versions.json", ["manifest", "-o", "versions.json"])],
)
def test_one_command_repairs_a_generated_file(tmp_path, key, file, repair):
    project = InProcessProject.started(tmp_path, GET, QUOTE, BOOK)
    project.set(f'server.{key} = "{file}"')
    project.ok(*repair)
    project.serve(TRACK, QUOTE, BOOK)
    branch_twice(project, RENAME, ("deprecate", "quote"))
    with suppress(CalledProcessError):
        project.git("merge", "first", "-m", "Merge")
    assert declared(project) == ["get_parcel", "quote"]
    project.ok(*repair)
    assert f"{key}-stale" not in project.blocked_by()
