"""The gate reads the pending bump from commit messages."""

import pytest
from helpers.project import GET, QUOTE, Project
from helpers.running import assert_refused, write

from mcpver.release.tooling.commit_history import read_current_version, read_pending_version
from mcpver.release.tooling.commit_messages import Commit, CommitDialect, find_highest_request

# Each message, with the bump that release-please 17 and semantic-release 24 make of it by default.
MESSAGES = [
    ("fix(api): x", "patch", "patch"),
    ("feat: x", "minor", "minor"),
    ("chore: x", "none", "none"),
    ("chore(api)!: x", "major", "none"),
    ("fix: x\nBREAKING CHANGE: y", "major", "major"),
    ("fix: x\n\nBREAKING CHANGE:\ny", "major", "major"),
    ("fix: x\n\nBREAKING-CHANGE: y", "major", "patch"),
    ("fix: x\n\n* BREAKING CHANGE: y", "patch", "major"),
    ("fix: x\n\nthis is no BREAKING CHANGE: y", "patch", "patch"),
    ("Update (#4)\n\nBREAKING CHANGE: y", "none", "major"),
    ("fix: u (#4)\n\n* feat!: y\n\n* fix: z", "patch", "patch"),
    ("fix: u (#4)\n\n* feat: y\n\nBREAKING CHANGE: q\n\n* fix: z", "major", "major"),
    ("fix: x\n\nfeat: y", "minor", "patch"),
    ("fix: x\n\nfeat(a)!: y", "major", "patch"),
    ("Merge pull request #1 from a/b\n\nfeat: y", "minor", "none"),
    ("Merge pull request #1 from a/b\n\nfeat!: y", "none", "none"),
    ('Revert "feat!: x"\n\nThis reverts commit abcdef1234.', "none", "patch"),
]


@pytest.mark.parametrize(("message", "release_please", "semantic_release"), MESSAGES)
def test_a_message_is_read_as_each_tool_reads_it(message, release_please, semantic_release):
    commits = [Commit("1", message)]
    assert find_highest_request(commits, CommitDialect("release-please")) == release_please
    assert (
        find_highest_request(commits, CommitDialect("semantic-release", reads_mark=False)) == semantic_release
    )


def commit(project, message, file=None):
    if file:
        write(project.folder / file, message)
    project.git("add", "-A")
    project.git("commit", "--allow-empty", "-m", message)


def tagged(folder, tag="v1.0.0"):
    project = Project(folder)
    project.git("init")
    commit(project, "feat!: everything before the tag")
    project.git("tag", tag)
    return project


def pending(folder):
    version = read_pending_version(folder, read_current_version(folder), folder / "missing.json").version
    return version and version.text


def configure_release_please(root, versions, **options):
    write(root / ".release-please-manifest.json", versions)
    write(root / "release-please-config.json", {"packages": {path: {} for path in versions}, **options})


def test_a_reverted_commit_does_not_count_until_it_is_restored(tmp_path):
    project = tagged(tmp_path)
    assert pending(tmp_path) is None
    commit(project, "fix: a", "a")
    commit(project, "feat!: b", "b")
    assert pending(tmp_path) == "2.0.0"
    project.git("revert", "--no-edit", "HEAD")
    assert pending(tmp_path) == "1.0.1"
    project.git("revert", "--no-edit", "HEAD")
    assert pending(tmp_path) == "2.0.0"


def test_the_newest_release_as_wins(tmp_path):
    project = tagged(tmp_path)
    commit(project, "feat!: a\n\nRelease-As: 3.0.0")
    commit(project, "chore: b\n\nrelease-as: 1.0.5")
    assert pending(tmp_path) == "1.0.5"


def test_only_the_commits_of_this_package_count(tmp_path):
    configure_release_please(tmp_path, {"packages/parcels": "1.0.0", "packages/sdk": "7.0.0"})
    package = write(tmp_path / "packages/parcels/package.json", {"name": "@acme/parcels"}).parent
    project = tagged(tmp_path, "parcels-v1.0.0")
    commit(project, "fix: a", "packages/parcels/a")
    commit(project, "feat!: b", "packages/sdk/b")
    project.git("tag", "sdk-v7.0.0")
    assert pending(package) == "1.0.1"
    commit(project, "feat: an empty commit")
    assert pending(package) == "1.1.0"


@pytest.mark.parametrize(
    ("options", "message", "expected"),
    [
        ({}, "feat!: a", "1.0.0"),
        ({}, "feat: a", "0.5.0"),
        ({"bump-minor-pre-major": True}, "feat!: a", "0.5.0"),
        ({"bump-patch-for-minor-pre-major": True}, "feat: a", "0.4.3"),
        ({"exclude-paths": ["docs"]}, "feat: a", None),
    ],
)
def test_the_options_of_release_please_apply(tmp_path, options, message, expected):
    configure_release_please(tmp_path, {".": "0.4.2"}, **options)
    commit(tagged(tmp_path, "v0.4.2"), message, "docs/a")
    assert pending(tmp_path) == expected


def break_the_server(project, message):
    project.serve(GET)
    project.ok("approve", "--all", "--reason", "Nobody asked for quotes")
    commit(project, message)


def test_the_steps_of_release_please(tmp_path):
    configure_release_please(tmp_path, {".": "1.0.0"})
    project = Project.started(tmp_path, GET, QUOTE)
    assert 'version_from = "conventional-commits"' in project.config.read_text()
    # There is no tag, so the commits start with the release's own file.
    project.git("init")
    commit(project, "feat!: start")
    break_the_server(project, "fix: drop quotes")
    [finding] = project.blocking()
    assert "lead to 1.0.1" in finding["message"]
    commit(project, "fix!: say that quotes are gone")
    assert project.blocked_by() == []

    configure_release_please(tmp_path, {".": "2.0.0"})
    commit(project, "chore(main): release 2.0.0")
    assert project.blocked_by() == []
    assert "Released 2.0.0" in project.ok("release")
    commit(project, "chore: record the release")
    report = project.json("check")
    assert (report["passed"], report["pending_version"]) == (True, None)


def test_the_steps_of_semantic_release(tmp_path):
    write(tmp_path / "package.json", {"name": "parcels", "version": "0.0.0-development"})
    (tmp_path / ".releaserc.yml").write_text("tagFormat: parcels/${version}\n")
    tagged(tmp_path, "parcels/1.0.0")
    project = Project.started(tmp_path, GET, QUOTE)
    break_the_server(project, "feat!: drop quotes")
    [finding] = project.blocking()
    assert "only with the conventionalcommits preset" in finding["remedy"]
    assert project.blocked_by("release", "1.0.1") == ["version-too-small"]
    commit(project, "fix: a\n\nBREAKING CHANGE: quotes are gone")
    assert "Released 2.0.0" in project.ok("release")


def test_a_shallow_clone_cannot_be_checked(tmp_path):
    project = Project.started(tmp_path / "origin", GET)
    project.set('server.version_from = "conventional-commits"')
    assert_refused(project.run("check"), "no repository")
    commit(tagged(project.folder), "fix: a")
    project.git("clone", "--depth=1", project.folder.as_uri(), str(tmp_path / "clone"))
    assert_refused(Project(tmp_path / "clone").run("check"), "shallow", "fetch-depth: 0")
