"""The gate on a server that lists other tools under other settings."""

import json
import random
import re
import sys

import msgspec
import pytest
from helpers.build import INTEGER, STRING, record, tool
from helpers.project import START, Project
from helpers.running import SERVERS, assert_refused, scripted, write

from mcpver.config.reading import parse_config
from mcpver.config.tables import Config, LintConfig, ProfileConfig, ReplayConfig
from mcpver.findings.rules.profiles import PROFILE_RULES
from mcpver.lint.contracts import lint_contract
from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.protocol.profiles import unite_profiles
from mcpver.release.gate.gate_input import GateInput
from mcpver.release.gate.record import first_record
from mcpver.release.gate.verdict import judge_release
from mcpver.release.store.records import Lineage, Release, ReleaseStamp
from mcpver.release.store.releases import ReleaseStore
from mcpver.render.outline import group_findings
from mcpver.replay.recorded_call import RecordedCall
from mcpver.replay.runner.planning import CallPlanner
from mcpver.replay.runner.profiles import ProfilePlanner
from mcpver.sources.configured import apply_profile
from mcpver.sources.settings import SourceSettings
from mcpver.sources.snapshots import as_document
from mcpver.sources.spec import Source
from mcpver.storage.clock import now
from mcpver.storage.files import write_together
from mcpver.support.errors import McpverError

READS = {"annotations": {"readOnlyHint": True}}
FIND = tool("find", "Search the parcels.", record(query=STRING), **READS)
QUOTE = tool("quote", "Price a delivery.", record(weight=STRING), **READS)
CANCEL = tool("cancel", "Stop a delivery.", record("id", id=STRING))
PURGE = tool("purge", "Erase all records of an account.", record("account", account=STRING))
FORWARD = {"mode": "forward", "sunset": "2099-01-01"}
STAMP = ReleaseStamp(version="1.0.0")


def server(default, **profiles):
    others = {name: Contract(tools=tuple(tools), prompts=()) for name, tools in profiles.items()}
    return unite_profiles(Contract(tools=tuple(default), prompts=()), others)


def judge(old, new, **tables):
    gate = GateInput(
        config=msgspec.convert({"server": {"name": "parcels"}, **tables}, Config),
        lineage=Lineage([STAMP]),
        baseline=Release(STAMP, old, first_record(old, "1.0.0", Migrations())),
        contract=new,
        now=now(),
    )
    return judge_release(gate)


def found(verdict):
    return sorted((f.rule, f.name, *f.profiles) for f in verdict.comparison.findings)


def blocking(verdict):
    return sorted((f.rule, f.name, *f.profiles) for f in verdict.blocking)


@pytest.mark.parametrize("rule", PROFILE_RULES, ids=lambda rule: rule.id)
def test_the_example_of_a_rule(rule):
    old, new = (
        server(example["tools"], **{name: own["tools"] for name, own in example.get("profile", {}).items()})
        for example in (rule.before, rule.after)
    )
    tables = {
        name: {key: value for key, value in table.items() if key != "tools"}
        for name, table in rule.after.get("profile", {}).items()
    }
    findings = judge(old, new, profile=tables).comparison.findings
    assert [(f.rule, f.level, f.bump) for f in findings] == [(rule.id, rule.level, rule.bump)]
    assert found(judge(old, old)) == []


def test_an_equal_change_is_one_finding_with_the_fingerprint_that_it_has_without_profiles():
    stricter = FIND | {"inputSchema": record("query", query=STRING)}
    verdict = judge(
        server([FIND, QUOTE], a=[FIND], b=[QUOTE]), server([stricter, QUOTE], a=[stricter], b=[QUOTE])
    )
    [finding] = verdict.blocking
    [plain] = judge(server([FIND]), server([stricter])).blocking
    assert finding.message == f"{plain.message} (profiles default, a)"
    assert (finding.fingerprint, plain.profiles) == (plain.fingerprint, ())


def test_a_tool_that_leaves_one_profile_is_a_break_with_its_own_sign_off():
    old = server([FIND, QUOTE], small=[FIND, QUOTE])
    [left] = judge(old, server([FIND, QUOTE], small=[FIND])).blocking
    [gone] = judge(old, server([FIND], small=[FIND])).blocking
    assert (left.rule, left.bump, left.profiles) == ("tool-removed", "major", ("small",))
    assert gone.profiles == ("default", "small")
    assert left.fingerprint != gone.fingerprint


def test_changes_in_different_profiles_are_different_entries_of_a_report():
    verdict = judge(server([FIND, QUOTE], admin=[FIND, PURGE]), server([FIND], admin=[FIND]))
    assert [entry.subjects for entry in group_findings(verdict.blocking)] == [["purge"], ["quote"]]


def test_a_tool_that_only_left_a_profile_is_not_guessed_to_be_renamed():
    twin = FIND | {"name": "find_all"}
    verdict = judge(server([FIND, twin], small=[FIND]), server([FIND, twin], small=[twin]))
    assert found(verdict) == [
        ("tool-entered-profile", "find_all", "small"),
        ("tool-removed", "find", "small"),
    ]
    assert verdict.comparison.renames == ()


@pytest.mark.parametrize(
    ("old", "others"),
    [
        (server([FIND, CANCEL], safe=[FIND]), []),
        (server([FIND, CANCEL], safe=[FIND, CANCEL]), []),
        (server([FIND], safe=[FIND]), [("tool-added", "cancel", "default")]),
        (server([FIND, CANCEL]), [("profile-added", "safe", "safe")]),
    ],
)
def test_a_writing_tool_blocks_a_read_only_profile(old, others):
    new = server([FIND, CANCEL], safe=[FIND, CANCEL])
    verdict = judge(old, new, profile={"safe": {"only_read_only": True}})
    assert found(verdict) == [*others, ("tool-not-read-only", "cancel", "safe")]
    assert blocking(verdict) == [("tool-not-read-only", "cancel", "safe")]


def test_a_new_profile_is_no_break_unless_it_has_a_faulty_tool():
    assert blocking(judge(server([FIND, QUOTE]), server([FIND, QUOTE], admin=[PURGE]))) == []
    faulty = PURGE | {"inputSchema": {"type": "array"}}
    assert blocking(judge(server([FIND]), server([FIND], admin=[faulty])))


def test_a_rename_fits_in_any_profile_and_covers_only_those_with_its_target():
    erase = PURGE | {"name": "erase"}
    rename = [{"from": "purge", "to": "erase", **FORWARD}]
    assert blocking(judge(server([FIND], admin=[PURGE]), server([FIND], admin=[erase]), rename=rename)) == []
    verdict = judge(server([FIND, PURGE], admin=[PURGE]), server([FIND], admin=[erase]), rename=rename)
    assert blocking(verdict) == [("tool-removed", "purge", "default")]
    assert "its successor erase is only in profile admin" in verdict.blocking[0].message
    [coverage] = verdict.comparison.coverage
    assert (coverage.status, coverage.failing[0].reason[:19]) == ("some", "in profile default,")


@pytest.mark.parametrize(("actions", "rules"), [(["get"], []), (["get", "delete"], ["input-narrowed"])])
def test_a_split_breaks_a_profile_that_had_a_part_and_lacks_it(actions, rules):
    def manage(allowed):
        return tool("label", "Manage.", record("action", action={"enum": allowed}))

    get, delete = tool("get_label", "Manage."), tool("delete_label", "Manage.")
    parts = [
        {"from": "label", "to": f"{a}_label", "when": {"action": a}, **FORWARD} for a in ("get", "delete")
    ]
    old = server([manage(["get", "delete"])], small=[manage(actions)])
    verdict = judge(old, server([get, delete], small=[get]), rename=parts)
    assert blocking(verdict) == [(rule, "label", "small") for rule in rules]


def test_a_conversion_fits_a_parameter_that_only_a_profile_has():
    def find(**more):
        return FIND | {"inputSchema": record(query=STRING, **more)}

    old, new = server([FIND], admin=[find(seconds=INTEGER)]), server([FIND], admin=[find(millis=INTEGER)])
    convert = {"tool": "find", "param": "seconds", "to": "millis", "scale": 1000, "sunset": "2099-01-01"}
    assert blocking(judge(old, new))
    assert blocking(judge(old, new, convert=[convert])) == []
    assert ("migration-misfit", "find") in blocking(judge(old, new, convert=[convert | {"to": "other"}]))


def record_releases(folder, *contracts):
    """Gives a project that has no server, and these releases as 1.0.0, 2.0.0 and so on."""
    project, previous = Project(folder), None
    project.config.write_text('[server]\nname = "parcels"\n')
    for major, contract in enumerate(contracts, 1):
        stamp = ReleaseStamp(version=f"{major}.0.0", predecessor=previous)
        release = Release(stamp, contract, first_record(contract, stamp.version, Migrations()))
        write_together(ReleaseStore(folder).file_of(release))
        previous = stamp.version
    return project


def test_a_parameter_that_only_a_profile_has_is_offered_its_conversion_and_takes_it(tmp_path):
    old, new = (
        server([FIND], admin=[FIND | {"inputSchema": record(query=STRING, **{name: INTEGER})}])
        for name in ("timeout_seconds", "timeout_ms")
    )
    [finding] = judge(old, new).blocking
    assert finding.repair == "mcpver convert find.timeout_seconds --to timeout_ms --scale 1000"
    project = record_releases(tmp_path, old)
    project.ok(*finding.repair.split()[1:])
    assert_refused(project.run("convert", "find.other", "--scale", "2"), "has no parameter other")


def test_audit_repairs_a_rule_on_a_tool_that_only_a_profile_has(tmp_path):
    erase = PURGE | {"name": "erase"}
    project = record_releases(
        tmp_path, server([FIND], admin=[FIND, PURGE]), server([FIND], admin=[FIND, erase])
    )
    project.ok("rename", "purge", "erase", "--since", "2.0.0")
    settings = write(tmp_path / ".claude/settings.json", {"permissions": {"deny": ["mcp__parcels__purge"]}})
    project.run("audit", ".", "--from", "release:1.0.0", "--to", "release:2.0.0", "--fix")
    assert "mcp__parcels__erase" in settings.read_text()


def make_random_contract(rng):
    definitions = [tool(name, text) for name in "abcd" for text in ("One.", "Two.")]
    tools = rng.sample([*definitions, "no tool"], rng.randrange(6))
    return Contract(tools=tuple(tools), prompts=(), instructions=rng.choice([None, "", "Ask."]))


@pytest.mark.parametrize("seed", range(30))
def test_a_release_keeps_every_profile_whole(seed, tmp_path):
    rng = random.Random(seed)
    contract = unite_profiles(make_random_contract(rng), {name: make_random_contract(rng) for name in "zyx"})
    store = ReleaseStore(tmp_path)
    write_together(store.file_of(Release(STAMP, contract)))
    read = store.read(STAMP).contract
    assert list(read.profiles) == list(contract.profiles)
    for name, profile in contract.profiles.items():
        for key in ("tools", "instructions"):
            assert as_document(read.profiles[name]).get(key) == as_document(profile).get(key)


def test_a_release_holds_each_definition_once(tmp_path):
    contract = server([FIND, CANCEL], admin=[FIND, CANCEL, PURGE], owner=[PURGE], same=[FIND, CANCEL])
    [(path, data)] = ReleaseStore(tmp_path).file_of(Release(STAMP, contract)).items()
    document = json.loads(data)
    assert document["profiles"] == {
        "admin": {"names": {"tools": ["cancel", "find", "purge"]}, "definitions": {"tools": [PURGE]}},
        "owner": {"names": {"tools": ["purge"]}},
        "same": {},
    }
    del document["profiles"]["admin"]["definitions"]
    write(path, document)
    with pytest.raises(McpverError, match="damaged profile admin"):
        ReleaseStore(tmp_path).read(STAMP)


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ("[profile.default]", "is the default profile"),
        ('[profile."a b"]', "letters, digits and hyphens"),
        ("[profile.safe]\nonly_readonly = true", "did you mean only_read_only"),
        ('[profile.safe]\nargs = "--safe"', "profile.safe.args"),
    ],
)
def test_a_mistake_in_a_profile_is_refused(table, problem, tmp_path):
    with pytest.raises(McpverError, match=problem):
        parse_config(tmp_path / "mcpver.toml", f'[server]\nname = "parcels"\n{table}\n')


def test_a_profile_adds_to_the_settings_of_the_server(monkeypatch):
    monkeypatch.setenv("ADMIN_TOKEN", "abc")
    profile = ProfileConfig(headers={"Authorization": "Bearer ${ADMIN_TOKEN}"})
    settings = SourceSettings(headers={"authorization": "Bearer user", "x-region": "eu"})
    url = Source("url", "http://127.0.0.1/mcp")
    _, applied = apply_profile(profile, url, settings, with_credentials=True)
    assert applied.headers == {"authorization": "Bearer abc", "x-region": "eu"}
    with pytest.raises(McpverError, match="only the configured server"):
        apply_profile(profile, url, settings, with_credentials=False)


@pytest.mark.parametrize(
    ("profile", "source", "problem"),
    [
        (
            ProfileConfig(env={"MODE": "safe"}),
            Source("url", "http://127.0.0.1/mcp"),
            "give the profile headers",
        ),
        (ProfileConfig(headers={"Mode": "safe"}), Source("cmd", "server"), "give the profile env or args"),
        (ProfileConfig(args=("--safe",)), Source("file", "tools.json"), "only a contract"),
    ],
)
def test_a_profile_that_cannot_reach_the_server_is_refused(profile, source, problem):
    with pytest.raises(McpverError, match=problem):
        apply_profile(profile, source, SourceSettings(), with_credentials=True)


def test_a_server_that_cannot_run_twice_is_read_in_turn(tmp_path):
    project = Project(tmp_path)
    script = write(tmp_path / "eras.json", {"legacy": {"tools": [FIND]}})
    command = json.dumps([sys.executable, str(SERVERS / "by_client.py"), str(script)])
    project.config.write_text(f'[server]\nname = "parcels"\ncommand = {command}\n[profile.a]\nargs = ["a"]\n')
    project.ok("release", "1.0.0")
    assert project.recorded("1.0.0")["profiles"] == {"a": {}}


class ProfiledProject(Project):
    """Its server is of the official SDK, and has three profiles."""

    def __init__(self, folder, **tools):
        super().__init__(folder)
        self.serve(**tools)
        command = json.dumps([sys.executable, str(SERVERS / "profiled.py"), "tools.json"])
        self.config.write_text(
            f'[server]\nname = "parcels"\ncommand = {command}\n\n'
            '[profile.read-only]\nenv = { READ_ONLY = "true" }\nonly_read_only = true\n\n'
            '[profile.admin]\nargs = ["--admin"]\n'
        )

    def serve(self, **tools):
        write(self.folder / "tools.json", tools)

    def summarise_blocking(self, *words):
        return [(f["rule"], f["name"], f["profiles"]) for f in self.blocking(*words)]


@pytest.mark.slow
def test_three_profiles_from_the_first_release_to_the_notes(tmp_path):
    project = ProfiledProject(tmp_path, find="", quote="", cancel="writes leaks", purge="writes admin")
    assert project.summarise_blocking("release", "1.0.0") == [("tool-not-read-only", "cancel", ["read-only"])]
    project.serve(find="", quote="", cancel="writes", purge="writes admin")
    project.ok("release", "1.0.0")

    project.serve(find="", cancel="writes", erase="writes admin")
    project.ok("rename", "purge", "erase", "--mode", "listed")
    assert project.summarise_blocking() == [
        ("tool-removed", "quote", ["default", "admin", "read-only"]),
        ("text-edited", "purge", ["admin"]),
    ]
    project.ok("approve", "--all", "--reason", "Nobody asks for quotes")
    project.ok("release", "2.0.0")
    recorded = project.recorded("2.0.0")
    assert [approval["name"] for approval in recorded["approvals"]] == ["purge", "quote"]
    assert recorded["toolVersions"]["erase"]["version"] == "2.0.0"
    assert re.search(r"\| (probably )?`erase` \|.*\| profile admin \|", project.ok("notes"))
    assert "erase" in project.ok("history")
    project.ok("deprecate", "erase")
    differences = project.json("diff", "release:2.0.0/read-only", "release:2.0.0/admin")["findings"]
    assert [finding["name"] for finding in differences] == ["cancel", "erase"]
    assert "only the default is read" in project.run("diff", "release:1.0.0", "release:2.0.0").stderr
    assert_refused(project.run("snapshot", "release:2.0.0/owner"), "default, admin, read-only")


def test_lint_covers_every_profile_and_allows_no_tool_that_writes_in_any():
    lookup = tool("get_parcel", "Show a parcel.", record(id=STRING), **READS)
    lease = tool("get_lease", "Take a lease. Then call purge_all.", record(id=STRING))
    assert lint_contract(server([lookup]), "parcels", LintConfig()).allow_rules
    result = lint_contract(server([lookup], admin=[lookup, lease]), "parcels", LintConfig())
    assert [(f.rule, f.profiles) for f in result.comparison.findings] == [
        ("stale-reference", ("admin",)),
        ("permission-boundary", ()),
    ]
    assert not result.allow_rules
    writing = lookup | {"annotations": {}}
    assert not lint_contract(server([lookup], admin=[writing]), "parcels", LintConfig()).allow_rules


@pytest.mark.slow
def test_lint_reads_every_profile_of_a_project(tmp_path):
    project = ProfiledProject(tmp_path, find="", **{"purge all": "writes admin"})
    findings = project.json("lint")["findings"]
    assert {tuple(f["profiles"]) for f in findings if f["name"] == "purge all"} == {("admin",)}


@pytest.mark.slow
def test_replay_runs_each_call_once_in_a_profile_that_had_its_tool(tmp_path):
    project = ProfiledProject(tmp_path, find="", audit="admin")
    project.ok("release", "1.0.0")
    calls = [
        {
            "tool": name,
            "arguments": {"parcel_id": "P1"},
            "result": {"content": [{"type": "text", "text": f"{name} P1"}]},
        }
        for name in ("find", "audit")
    ]
    (tmp_path / "calls.jsonl").write_text("".join(f"{json.dumps(call)}\n" for call in calls))
    project.add('[replay]\ntranscripts = ["calls.jsonl"]')
    report = project.ok("replay")
    assert "2 of 2 calls executed" in report
    assert "default (0), read-only (0), admin (2)" in report
    project.serve(find="", audit="admin fails")
    assert [(f["rule"], f["name"]) for f in project.blocking()] == [("call-fails", "audit")]


def test_a_call_that_its_profile_lost_is_not_passed_by_another():
    deep = FIND | {"inputSchema": record(query=STRING, depth=INTEGER)}
    old = server([FIND, QUOTE], admin=[deep, QUOTE, PURGE])
    new = server([FIND], admin=[deep, QUOTE, PURGE, CANCEL])
    planner = ProfilePlanner(
        {
            name: CallPlanner(
                new.profiles[name], old.profiles[name], None, ReplayConfig(), applies_migrations=False
            )
            for name in new.profiles
        }
    )

    def route(name, **arguments):
        plan = planner.plan(RecordedCall(name=name, arguments=arguments, line=1))
        return plan.profile, plan.refusal

    assert route("find", query="a") == ("default", "")
    assert route("find", depth=2) == route("purge", account="a") == route("cancel", id="a") == ("admin", "")
    assert route("quote") == ("default", "the tool is not listed")


@pytest.mark.slow
def test_every_profile_is_checked_as_it_ships(tmp_path):
    project = ProfiledProject(tmp_path, find="", purge="admin")
    project.ok("release", "1.0.0")
    project.edit("[server]", '[server]\nmanifest = "manifest.json"\nenv = { MANIFEST = "manifest.json" }')
    project.ok("deprecate", "purge")
    project.ok("manifest", "-o", "manifest.json")
    assert "\nAs it ships, the server serves the declared migrations" in project.ok("check")
    project.edit('args = ["--admin"]', 'args = ["--admin"]\nenv = { MANIFEST = "" }')
    assert project.summarise_blocking() == [("runtime-missing", "parcels", ["admin"])]


def test_a_deprecation_names_the_profiles_that_list_its_tool():
    contract = server([FIND], admin=[FIND, PURGE])
    verdict = judge(contract, contract, deprecate=[{"tool": "purge", "sunset": "2099-01-01"}])
    assert [(f.name, f.profiles) for f in verdict.comparison.findings] == [("purge", ("admin",))]


def test_profiles_that_follow_init_join_its_release(tmp_path):
    project = Project(tmp_path)
    project.ok("init", "--version", "1.0.0", "--", *scripted(tools=[FIND]))
    before = project.recorded("1.0.0")
    project.add('[profile.admin]\nenv = { ADMIN = "true" }')
    assert "add it there: mcpver release 1.0.0" in " ".join(project.ok("check").split())
    project.ok("release", "1.0.0", "--dry-run")
    assert project.recorded("1.0.0") == before
    project.today = "2027-02-01"
    assert "Added profile admin to 1.0.0" in project.ok("release", "1.0.0")
    assert project.recorded("1.0.0") == before | {"profiles": {"admin": {}}}
    assert "no changes since 1.0.0" in project.ok("check")
    assert_refused(project.run("release", "1.0.0"), "never overwritten")


def test_a_release_takes_no_profile_once_the_server_has_changed(tmp_path):
    project = Project.started(tmp_path, FIND, QUOTE)
    project.edit('source = "tools.json"', f"command = {json.dumps(scripted(tools=[FIND]))}")
    project.add('[profile.admin]\nenv = { ADMIN = "true" }')
    before = project.files()
    assert_refused(project.run("release", "1.0.0"), "nothing else has changed")
    assert project.files() == before


GREETING_SERVER = """
import json, os, sys
from scripted import serve

[path] = sys.argv[1:]
[tool] = json.load(open(path))["tools"]
serve({"tools": [tool | {"description": os.environ.get("GREETING", "")}]})
"""


@pytest.mark.slow
def test_a_profile_keeps_its_secret_and_is_named_when_it_fails(tmp_path):
    secret = "sk-Zq81LmX0pR7vT3bN5cW9"
    project = Project(tmp_path)
    script = write(tmp_path / "script.json", {"tools": [FIND]})
    (tmp_path / "server.py").write_text(GREETING_SERVER)
    project.config.write_text(
        f'[server]\nname = "parcels"\ncommand = {json.dumps([sys.executable, "server.py", str(script)])}\n'
        f"env = {{ PYTHONPATH = {json.dumps(str(SERVERS))} }}\n"
        '[profile.admin]\nenv = { GREETING = "Use ${ADMIN_TOKEN}" }\n'
    )
    assert_refused(project.run("release", "1.0.0"), "profile admin:", "ADMIN_TOKEN")
    project.ok("release", "1.0.0", "--shipped", START, ADMIN_TOKEN=secret)
    [recorded] = project.recorded("1.0.0")["profiles"]["admin"]["definitions"]["tools"]
    assert recorded["description"].startswith("Use ")
    assert not any(secret.encode() in data for data in project.files().values())
    project.add('[profile.broken]\nargs = ["--unknown"]')
    assert_refused(project.run("check", ADMIN_TOKEN=secret), "profile broken:", "too many values")
