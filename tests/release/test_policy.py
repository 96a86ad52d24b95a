"""The policy: how versions are checked, the level and bump of a rule, and ignores."""

import pytest
from helpers.build import STRING, array, record, tool
from helpers.project import BOOK, GET, QUOTE, SUNSET, InProcessProject
from helpers.running import assert_refused

from mcpver.findings.policy import RUNTIME_RULES

DESIGNED = (
    '[[policy.ignore]]\nrule = "default-changed"\ntool = "jira_*"\npath = "/fields"\nreason = "From a set"'
)


def search(name="jira_search", fields="a", fields2="a", ref="a"):
    rows = array(record(ref={**STRING, "default": ref}))
    defaults = {"fields": {**STRING, "default": fields}, "fields2": {**STRING, "default": fields2}}
    return tool(name, "Finds things.", record(**defaults, rows=rows))


@pytest.mark.parametrize(
    ("mode", "refused"),
    [("all", ["minor", "major"]), (None, ["minor", "major"]), ("major", ["major"]), ("warn", [])],
)
def test_which_small_versions_are_refused(tmp_path, mode, refused):
    project = InProcessProject.started(tmp_path, GET, QUOTE)
    project.edit('version_check = "major"', f'version_check = "{mode}"' if mode else "")
    for bump, tools in (("minor", [GET, QUOTE, BOOK]), ("major", [GET])):
        project.serve(*tools)
        project.ok("approve", "--all", "--reason", "Unused")
        result = project.run("release", "1.0.1", "--dry-run")
        assert result.returncode == (bump in refused)
        assert f"too small a step for a {bump} change" in result.stdout
        assert ("Warning: " in result.stdout) == (bump not in refused)


def test_a_lower_or_released_version_is_refused_even_as_advice(tmp_path):
    project = InProcessProject(tmp_path)
    project.serve(GET)
    (tmp_path / "package.json").write_text('{"version": "1.2.0"}')
    project.ok("init", "tools.json")
    project.check_versions("warn")
    project.serve(GET, BOOK)
    assert project.blocked_by("release", "1.1.0") == ["version-too-small"]
    assert project.blocked_by("release") == ["version-too-small"]
    assert_refused(project.run("release", "1.2.0"), "released already")


def test_a_rule_gets_another_level_and_bump(tmp_path):
    project = InProcessProject.started(tmp_path, search())
    project.add('[policy.rules]\ndefault-changed = { level = "compatible", bump = "patch" }')
    project.add('tool-added = { level = "review" }')
    project.serve(search(fields="b"), BOOK)
    assert (project.blocked_by(), project.json("check")["bump"]) == (["tool-added"], "minor")
    project.ok("approve", "--all", "--reason", "Wanted")
    assert "Released 1.1.0" in project.ok("release")
    assert project.recorded("1.1.0")["toolVersions"]["jira_search"]["version"] == "1.0.1"


@pytest.mark.parametrize("later_level", ["review", "breaking", "compatible"])
def test_the_bump_of_a_sign_off_outranks_the_policy(tmp_path, later_level):
    project = InProcessProject.started(tmp_path, search(fields="a,b"))
    project.add('[policy.rules]\ndefault-edited = { level = "review", bump = "patch" }')
    project.serve(search(fields="b,a"))
    project.ok("approve", "--all", "--bump", "major", "--reason", "The order matters")
    project.edit('"review"', f'"{later_level}"')
    assert "Released 2.0.0" in project.ok("release")


def test_an_ignored_finding_is_counted_and_neither_blocks_nor_bumps(tmp_path):
    project = InProcessProject.started(tmp_path, search())
    project.add(DESIGNED)
    project.serve(search(fields="b"))
    report = project.json("check")
    assert (report["passed"], report["bump"], report["findings"], report["coverage"]) == (
        True,
        "none",
        [],
        [],
    )
    assert [(one["path"], one["reason"]) for one in report["ignored"]] == [("/fields", "From a set")]
    brief, verbose = project.ok("check"), project.ok("check", "-v")
    assert "1 finding ignored" in brief
    assert ("From a set" in brief, "From a set" in verbose) == (False, True)
    project.ok("approve", "--all", "--reason", "Nothing waits")
    assert not list(tmp_path.glob("contracts/approvals/*"))


@pytest.mark.parametrize(
    ("selector", "ignored"),
    [
        ('tool = "jira_*"', "jira_search/fields jira_search/fields2 jira_search/rows/*/ref"),
        ('path = "/fields"', "jira_search/fields wiki/fields"),
        ('path = "fields"\ntool = "wiki"', "wiki/fields"),
        ('path = "rows[].ref"\ntool = "wiki"', "wiki/rows/*/ref"),
        ('path = "/rows"\ntool = "wiki"', "wiki/rows/*/ref"),
        ('path = ""\ntool = "wiki"', ""),
        ('tool = "wiki"\nkind = "prompt"', ""),
        ('rule = "tool-removed"', ""),
        ('rule = ["tool-removed", "default-changed"]\npath = "/fields2"', "jira_search/fields2 wiki/fields2"),
    ],
)
def test_what_an_ignore_selects(tmp_path, selector, ignored):
    project = InProcessProject.started(tmp_path, search(), search("wiki"))
    project.add(f'[[policy.ignore]]\n{selector}\nreason = "Known"')
    project.serve(*(search(name, "b", "b", "b") for name in ("jira_search", "wiki")))
    report = project.json("check")
    assert sorted(one["name"] + one["path"] for one in report["ignored"]) == ignored.split()
    assert len(report["findings"]) + len(report["ignored"]) == 6
    assert len(report["unused_ignores"]) == (not ignored)


def test_an_ignore_that_matches_nothing_is_named(tmp_path):
    project = InProcessProject.started(tmp_path, search())
    project.add(DESIGNED)
    assert 'matches nothing: rule = "default-changed", tool = "jira_*"' in project.ok("check")


def test_only_an_ignore_that_names_it_lifts_a_rule_of_the_gate(tmp_path):
    project = InProcessProject.started(tmp_path, GET, QUOTE)
    project.add('[[policy.ignore]]\ntool = "*"\nreason = "Beta"\n[[deprecate]]\ntool = "quote"')
    project.add(f'[[rename]]\nfrom = "gone"\nto = "nowhere"\nmode = "forward"\nsunset = {SUNSET}')
    assert {"migration-misfit", "sunset-missing"} <= set(project.blocked_by())
    project.add('[[policy.ignore]]\nrule = "sunset-missing"\nreason = "We give no dates"')
    assert "sunset-missing" not in project.blocked_by()


def test_the_notes_of_a_release_keep_the_policy_that_it_was_made_under(tmp_path):
    project = InProcessProject.started(tmp_path, search(), QUOTE)
    without_policy = project.config.read_text()
    project.add(f'[policy.rules]\ntool-removed = {{ bump = "minor" }}\n{DESIGNED}')
    project.serve(search(fields="b"))
    project.ok("approve", "--all", "--reason", "Unused")
    assert "fields" not in project.ok("notes")
    assert "Released 1.1.0" in project.ok("release")
    assert project.recorded("1.1.0")["toolVersions"]["jira_search"]["version"] == "1.0.0"
    notes = project.ok("notes", "1.1.0")
    assert ("quote" in notes, "fields" in notes, "major" in notes.lower()) == (True, False, False)
    project.config.write_text(without_policy)
    project.add('[[policy.ignore]]\ntool = "quote"\nreason = "Later"')
    assert project.ok("notes", "1.1.0") == notes


RULES, IGNORE = "[policy.rules]\n", '[[policy.ignore]]\nreason = "Known"\n'


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (RULES + 'text-rewriten = { bump = "minor" }', "did you mean text-rewritten?"),
        (RULES + 'tool-added = { level = "reveiw" }', "did you mean review?"),
        (RULES + 'tool-added = { bump = "mayor" }', "did you mean major?"),
        (RULES + 'tool-added = { lvel = "review" }', "did you mean level?"),
        (RULES + 'tool-added = "review"', "write a table"),
        (RULES + "tool-added = {}", "give a level or a bump"),
        (RULES + 'tool-removed = { bump = "none" }', "needs a bump"),
        (RULES + 'sunset-passed = { bump = "major" }', "has no bump"),
        (RULES + 'version-too-small = { level = "compatible" }', "policy.version_check"),
        (RULES + 'fails-open = { level = "compatible" }', "mcpver audit"),
        *((RULES + f'{rule} = {{ level = "review" }}', "cannot change or ignore") for rule in RUNTIME_RULES),
        (IGNORE + 'rule = "shim-stale"', "cannot change or ignore"),
        (IGNORE + 'rule = ["default-changd"]', "did you mean default-changed?"),
        (IGNORE + 'tool = ""', "it is empty"),
        (IGNORE + 'path = "a..b"', "is not a path"),
        ('[[policy.ignore]]\ntool = "a"\nreason = " "', "it says nothing"),
        ('policy.ignore = [{ tool = "a" }]', "reason is missing"),
        ('policy.ignore = [{ reason = "Known" }]', "give a rule, a tool or a path"),
        ('[policy]\nversion_check = "warning"', "did you mean warn?"),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, text, phrase):
    project = InProcessProject(tmp_path)
    project.config.write_text(f'{text}\n[server]\nname = "parcels"\n')
    assert_refused(project.run("check"), f"mcpver.toml:{len(text.splitlines())}: policy.", phrase)
