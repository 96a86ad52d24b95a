"""Version numbers: where they are found, and how far they must move."""

from itertools import combinations

import pytest
from helpers.project import BOOK, GET, Project
from helpers.running import assert_refused

from mcpver.support.version import Version


@pytest.mark.parametrize(
    ("old", "new", "size"),
    [
        ("1.4.2", "2.0.0", "major"),
        ("1.4.2", "1.10.0", "minor"),
        ("1.4.2", "v1.4.3", "patch"),
        ("1.4", "1.4.0", "none"),
        ("1.4.2", "1.4.2.post1", "patch"),
        ("0.4.2", "0.5.0", "major"),
        ("0.4.2", "0.4.3", "minor"),
        ("0.0.56", "0.0.57", "minor"),
        ("1.4.2", "2.0.0rc1", "major"),
        ("2.0.0-rc.1", "2.0.0", "major"),
        ("1.5.0b1", "1.5.0b2", "minor"),
    ],
)
def test_what_a_step_announces(old, new, size):
    assert Version.parse(new).announces(Version.parse(old)) == size


@pytest.mark.parametrize(
    ("old", "expected"),
    [("1.4.2", "1.4.3 1.5.0 2.0.0"), ("0.4.2", "0.4.3 0.4.3 0.5.0"), ("1.5.0-rc.1", "1.5.0 1.5.0 2.0.0")],
)
def test_the_next_version(old, expected):
    assert [Version.parse(old).next(bump).text for bump in ("patch", "minor", "major")] == expected.split()


@pytest.mark.parametrize(
    "text", ["", "latest", "../1.0.0", "1.0.0/x", "1.0.0\\x", "1.0.0 beta", "\u0661.0", "1." + "a" * 200]
)
def test_what_is_no_version(text):
    assert Version.find(text) is None


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[project]\nversion = "VERSION"'},
        {"pyproject.toml": '\ufeff[tool.poetry]\r\nversion = "VERSION"'},
        {"pyproject.toml": '[tool.hatch.version]\npath = "about.py"', "about.py": '__version__ = "VERSION"'},
        {"pyproject.toml": "[tool.ruff]", "package.json": '{"version": "VERSION"}'},
        {"Cargo.toml": '[package]\nversion = "VERSION"'},
    ],
    ids=["pep621", "poetry", "hatch", "npm", "cargo"],
)
def test_init_finds_the_version_and_check_follows_it(tmp_path, files):
    def declare(version):
        for name, text in files.items():
            (tmp_path / name).write_bytes(text.replace("VERSION", version).encode())

    project = Project(tmp_path)
    project.serve(GET)
    declare("1.4.2")
    project.ok("init", "tools.json")
    project.serve(GET, BOOK)
    project.check_versions("all")
    project.set("policy.require_bump = true")
    for version, blocked in (("1.4.2", True), ("1.4.3", True), ("1.4.1", True), ("1.5.0", False)):
        declare(version)
        assert project.blocked_by() == ["version-too-small"] * blocked


def test_versions_from_git_tags(tmp_path):
    project = Project(tmp_path)
    project.serve(GET)
    project.git("init")
    project.commit()
    project.git("tag", "v1.4.2")
    project.ok("init", "tools.json")
    project.check_versions("all")
    project.serve(GET, BOOK)
    project.commit()
    project.git("tag", "v1.4.3")
    assert project.blocked_by() == ["version-too-small"]
    project.git("tag", "-d", "v1.4.3")
    assert ("Released 1.5.0" in project.ok("release"), project.blocked_by()) == (True, [])


def test_a_calendar_version_is_accepted_and_cannot_signal_a_break(tmp_path):
    project = Project.started(tmp_path, GET, BOOK, version="2026.12.1")
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "Unused")
    output = project.ok("release")
    assert ("Released 2027.1.1" in output, "cannot signal a break" in output) == (True, True)


def test_a_dry_run_and_an_empty_release_write_nothing(tmp_path):
    project = Project.started(tmp_path, GET)
    assert "Nothing to release" in project.ok("release")
    project.serve(GET, BOOK)
    before = project.files()
    assert "Would release 1.1.0" in project.ok("release", "--dry-run")
    for words in (["release", "../1.1.0"], ["check", "--baseline", "../mcpver"], ["notes", "/etc/passwd"]):
        assert_refused(project.run(*words), "is not a version")
    assert project.files() == before


@pytest.mark.parametrize(
    "ascending",
    [
        "1.9.0 2.0.0-alpha.1 2.0.0-alpha.2 2.0.0-alpha.10 2.0.0-beta.1 2.0.0-rc.1 2.0.0-rc.2 2.0.0",
        "2.0.0.dev1 2.0.0a1 2.0.0b1 2.0.0rc9 2.0.0rc10 2.0.0 2.0.0.post1 2.0.0.post10",
        "2.0.0-1 2.0.0-2 2.0.0-alpha.beta 2.0.0-canary.3 2.0.0-next.9 2.0.0-next.10 2.0.0",
    ],
    ids=["semver", "pep440", "npm-tags"],
)
def test_pre_releases_are_ordered(ascending):
    for earlier, later in combinations(map(Version.parse, ascending.split()), 2):
        assert (earlier.precedes(later), later.precedes(earlier)) == (True, False), (earlier, later)


def test_a_pre_release_cannot_go_backwards(tmp_path):
    project = Project.started(tmp_path, GET, version="2.0.0-rc.2")
    project.serve(GET, BOOK)
    assert project.blocked_by("release", "2.0.0-alpha.1") == ["version-too-small"]
    project.ok("release", "2.0.0-rc.10")


def test_the_latest_pre_release_is_picked_among_tags(tmp_path):
    project = Project(tmp_path)
    project.serve(GET)
    project.git("init")
    project.commit()
    for tag in ("v2.0.0-alpha.1", "v2.0.0-rc.1", "v2.0.0-beta.1"):
        project.git("tag", tag)
    assert "contracts/2.0.0-rc.1.json" in project.ok("init", "tools.json")


def test_a_version_file_with_a_merge_conflict_is_refused(tmp_path):
    project = Project.started(tmp_path, GET)
    project.set('server.version_from = "about.py"')
    sides = ["<" * 7 + " HEAD", '__version__ = "1.0.0"', "=" * 7, '__version__ = "2.0.0"', ">" * 7 + " other"]
    (tmp_path / "about.py").write_text("\n".join(sides))
    assert_refused(project.run("check"), "about.py", "merge conflict")
