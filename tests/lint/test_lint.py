"""lint: what it says, and what it keeps quiet about. test_rules has one example of each rule."""

import json
from fnmatch import fnmatchcase

import pytest
from helpers.build import BOOLEAN, INTEGER, STRING, array, closed, record, rules, tool
from helpers.project import GET, TRACK, Project, aliased
from helpers.running import assert_refused, cli, write

import mcpver
from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import lint_contract


def lint(*tools, **settings):
    return lint_contract(mcpver.Contract(tools=tools), "shop", LintConfig(**settings))


def marked(readers, writers=""):
    hints = {**dict.fromkeys(readers.split(), True), **dict.fromkeys(writers.split(), False)}
    return [tool(name, annotations={"readOnlyHint": hint}) for name, hint in hints.items()]


@pytest.mark.parametrize(
    "quiet",
    [
        tool("find", schema=record(query=STRING, limit={**INTEGER, "description": "Defaults to 20."})),
        tool("find", schema=record("dry_run", dry_run=BOOLEAN)),
        tool("update_issue", schema=record(state={"enum": ["open", "closed"]})),
        tool("get_a", "Use get_id for this, set MAX_GET_SIZE, or use read_only mode.", record(get_id=STRING)),
        tool("get_a", "Lists deprecated packages."),
        tool("get_a", "Deprecated APIs are listed by this tool."),
        tool("get_a", outputSchema=record(result=record(rows=array(STRING)))),
    ],
)
def test_what_is_no_finding(quiet):
    assert rules(lint(quiet).comparison) == []


@pytest.mark.parametrize(
    ("client", "definition", "words"),
    [
        ("anthropic", tool("a", schema=record(**{"page[key]": STRING})), "parameter name"),
        ("anthropic", tool("a" * 54), "mcp__shop__"),
        ("openai", tool("a" * 65), "more than 64"),
        ("gemini", tool("1st"), "starts with a letter"),
        ("vscode", tool("a", schema=record(tags={"type": "array"})), "without items"),
        ("cursor", tool("a" * 56), "above 59"),
        ("anthropic-strict", tool("a", schema=closed(a={"$ref": "#"})), "recursive"),
        ("openai-strict", tool("a", schema=closed(a=STRING)), "must be required"),
        ("gemini-parameters", tool("a", schema=record(a={"const": 1})), "may not use const"),
    ],
)
def test_each_client_profile(client, definition, words):
    [finding] = lint(definition, clients=(client,)).comparison.findings
    assert (words in finding.message, client in finding.message) == (True, True)
    assert lint(tool("a", schema=closed("a", a=STRING)), clients=(client,)).comparison.findings == ()


@pytest.mark.parametrize(
    ("readers", "writers", "globs"),
    [
        ("get_user get_order list_orders search", "create_order", "get_* list_* search"),
        ("shop_get_user shop_get_cart shop_list_orders", "shop_pay", "shop_get_* shop_list_*"),
        ("getUser getCart", "createUser", "get*"),
        ("stats_daily stats_weekly", "reset", "stats_*"),
    ],
)
def test_the_smallest_allow_rules(readers, writers, globs):
    linted = lint(*marked(readers, writers))
    assert linted.allow_rules["Claude Code"] == [f"mcp__shop__{glob}" for glob in globs.split()]
    names = f"{readers} {writers}".split()
    assert [
        name for name in names if any(fnmatchcase(name, glob) for glob in globs.split())
    ] == readers.split()


@pytest.mark.parametrize(
    ("readers", "writers", "proposals"),
    [
        ("get_user get_user_name", "get_or_create_user", {"get_or_create_user": "create_user"}),
        ("delete_preview", "create_job", {"delete_preview": "get_delete_preview"}),
        ("get_a", "Get_b", {"Get_b": "run_get_b"}),
        ("issue_read", "issue_write", {"issue_read": "get_issue"}),
        ("list_jobs", "list_and_purge_jobs", {"list_and_purge_jobs": "purge_jobs"}),
    ],
)
def test_tools_in_the_way_get_names_that_would_do(readers, writers, proposals):
    linted = lint(*marked(readers, writers))
    [finding] = linted.comparison.findings
    assert (finding.message.rpartition(": ")[2], linted.allow_rules) == (
        ", ".join(f"{a} → {b}" for a, b in proposals.items()),
        {},
    )
    renamed = [
        {**entry, "name": proposals.get(entry["name"], entry["name"])} for entry in marked(readers, writers)
    ]
    assert lint(*renamed).allow_rules


def test_a_project_knows_its_former_names_and_its_settings(tmp_path):
    project = aliased(tmp_path)
    project.serve({**TRACK, "description": "Faster than get_parcel."})
    assert project.run("lint").returncode == 1
    project.add('[lint]\ndisable = ["stale-reference"]')
    project.ok("lint")
    assert_refused(project.run("lint", "--disable", "stale-refrence"), "did you mean stale-reference?")
    assert_refused(project.run("lint", "--client", "claude"), "choose among")


def test_a_declared_deprecation_settles_a_twin(tmp_path):
    project = Project.started(tmp_path, GET, {**GET, "name": "get_parcel_v2"})
    assert [finding["rule"] for finding in project.json("lint")["findings"]] == ["versioned-twin"]
    project.ok("deprecate", "get_parcel", "--replacement", "get_parcel_v2")
    assert project.json("lint")["findings"] == []


def test_broken_definitions_are_findings(tmp_path):
    tools = [
        tool("a"),
        tool("a", "Two."),
        "junk",
        tool("b", schema=7, outputSchema={"enum": 3}, description=[1]),
    ]
    result = cli(
        "lint", write(tmp_path / "t.json", tools), "--format", "json", "--client", "anthropic-strict,vscode"
    )
    assert {f["rule"] for f in json.loads(result.stdout)["findings"]} >= {
        "definition-invalid",
        "schema-invalid",
    }


@pytest.mark.parametrize(
    "text",
    [
        "You must call 'resolve-id' first.",
        "Use the `track_parcel` tool.",
        "Prefer this over assign_to_issue.",
    ],
)
def test_a_reference_to_a_tool_that_is_not_there(text):
    assert rules(lint(tool("query-docs", text)).comparison) == ["stale-reference"]


def test_versions_of_a_protocol_are_no_twins():
    assert rules(lint(*map(tool, ["get_ip_v4", "get_ip_v6", "v1_quote", "v2_quote"])).comparison) == [
        "versioned-twin"
    ]


def test_a_name_never_becomes_a_glob_and_is_spelt_as_the_client_does():
    assert lint(*marked("*", "delete_all")).allow_rules == {}
    assert lint(*marked("get.a", "set.a")).allow_rules["Claude Code"] == ["mcp__shop__get_*"]
