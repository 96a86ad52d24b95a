"""Guesses at what became of tools, prompts and parameters."""

import pytest
from helpers.build import BOOLEAN, INTEGER, STRING, array, compare_tools, record, rules, schema_findings, tool

import mcpver


def about(description, schema=STRING):
    return {**schema, "description": description}


NEIGHBOURS = [
    tool("list_depots", "List the depots of a region.", record(region=STRING)),
    tool("print_label", "Print the shipping label of a parcel.", record("parcel_id", parcel_id=STRING)),
]


def successors(old, new):
    comparison = compare_tools([*NEIGHBOURS, *old], [*NEIGHBOURS, *new])
    return {rename.old: (rename.new, rename.merge, rename.constants) for rename in comparison.renames}


def test_name_description_and_parameters_may_all_change():
    old = tool(
        "get_invoice", "Get an invoice of a customer by its number.", record("no", no=about("Invoice number"))
    )
    new = tool(
        "invoice_lookup",
        "Look up a customer's invoice, with its line items.",
        record("invoice_number", invoice_number=about("The number of the invoice"), with_items=BOOLEAN),
    )
    comparison = compare_tools([*NEIGHBOURS, old], [*NEIGHBOURS, new])
    [rename] = comparison.renames
    assert (rename.old, rename.new, rename.params) == (
        "get_invoice",
        "invoice_lookup",
        {"no": "invoice_number"},
    )
    assert (rename.declared, rename.confidence < 1) == (False, True)
    assert {finding.name for finding in comparison.findings} == {"get_invoice"}
    assert "probably renamed to invoice_lookup" in [finding.message for finding in comparison.findings]
    assert {"parameter-renamed", "parameter-added"} <= set(rules(comparison))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (("delete_user", "Delete a user by ID."), ("create_user", "Create a user with an ID.")),
        (("get_user", "Get a user by ID."), ("get_order", "Get an order by ID.")),
        (
            ("enable_alerts", "Enable the alerts of an account."),
            ("disable_alerts", "Disable the alerts of an account."),
        ),
        (
            ("get_cpu_usage", "Get the current CPU usage of a host."),
            ("get_disk_usage", "Get the current disk usage of a host."),
        ),
        (("get_issue", "Get an issue."), ("get_issue_comments", "Get the comments of an issue.")),
        (("archive_channel", "Archive a channel."), ("rename_channel", "Rename a channel.")),
        (("send_email", "Send an email."), ("get_weather", "Get the weather forecast.")),
    ],
)
def test_siblings_and_strangers_are_no_renames(old, new):
    assert successors(*([tool(*words, record("id", id=STRING))] for words in (old, new))) == {}


def test_a_merge_keeps_the_constant_and_only_the_real_breaks():
    old = [
        tool("get_order", "Get an order.", record("id", id=STRING)),
        tool("list_order_items", "List the items of an order.", record("id", id=STRING, page=INTEGER)),
    ]
    method = {"enum": ["get", "get_items", "get_refunds"]}
    new = tool(
        "order_read",
        "Read an order, its items or its refunds.",
        record("id", "method", id=STRING, method=method),
    )
    assert successors(old, [new]) == {
        "get_order": ("order_read", True, {"method": "get"}),
        "list_order_items": ("order_read", True, {"method": "get_items"}),
    }
    assert rules(compare_tools(old, [new])) == ["parameter-removed", "tool-merged", "tool-merged"]


def test_a_merge_into_a_tool_that_was_already_there():
    def manage(*actions):
        return tool("manage_alarm", "Manage an alarm.", record("action", action={"enum": list(actions)}))

    old = [manage("mute", "test"), tool("delete_alarm", "Delete an alarm.")]
    assert successors(old, [manage("mute", "test", "delete")]) == {
        "delete_alarm": ("manage_alarm", True, {"action": "delete"})
    }


def test_a_merge_with_no_enum():
    old = [
        tool(f"get_user_by_{key}", f"Get a user by {key}.", record(key, **{key: STRING}))
        for key in ("id", "email")
    ]
    new = tool("get_user", "Get a user by id or email.", record(id=STRING, email=STRING))
    assert successors(old, [new]) == {entry["name"]: ("get_user", True, {}) for entry in old}


def test_a_tool_that_stayed_learns_what_another_did():
    old = [tool("print_label_pdf", "Print a label as PDF.", record("parcel_id", parcel_id=STRING))]
    grown = {**NEIGHBOURS[1], "inputSchema": record("parcel_id", parcel_id=STRING, as_pdf=BOOLEAN)}
    [rename] = compare_tools([*NEIGHBOURS, *old], [NEIGHBOURS[0], grown]).renames
    assert (rename.old, rename.new, rename.merge) == ("print_label_pdf", "print_label", True)


def test_a_noun_that_changes_across_a_family():
    def family(noun, *verbs):
        parameters = {"create": "owner title colour", "update": "title icon archived", "delete": f"{noun}_id"}
        return [
            tool(
                f"{verb}_{noun}",
                f"{verb} a {noun}.",
                record(**dict.fromkeys(parameters[verb].split(), STRING)),
            )
            for verb in verbs
        ]

    verbs = ("create", "update", "delete")
    found = successors(family("board", *verbs), family("space", *verbs))
    assert found == {f"{verb}_board": (f"{verb}_space", False, {}) for verb in verbs}
    assert successors(family("board", "create", "delete"), family("space", "create", "delete")) == {}


def test_a_deprecated_tool_names_its_successor():
    old = tool("quote", "Deprecated: use print_label instead.")
    assert successors([old], []) == {"quote": ("print_label", False, {})}


def test_a_sibling_names_the_successor():
    def version(name, description):
        return [tool(name, description), tool("book", f"Book a slot. Call {name} first.")]

    found = successors(
        version("free_slots", "What is free."), version("query_calendar", "Searches the calendar.")
    )
    assert found == {"free_slots": ("query_calendar", False, {})}


def test_a_large_server_with_every_tool_renamed():
    old = [tool(f"get_report_{i}", f"Get report {i} of the archive.", record(id=STRING)) for i in range(300)]
    comparison = compare_tools(old, [{**entry, "name": f"acme_{entry['name']}"} for entry in old])
    assert {(rename.old, rename.new) for rename in comparison.renames} == {
        (t["name"], f"acme_{t['name']}") for t in old
    }


@pytest.mark.parametrize(
    ("old", "new", "renamed"),
    [
        (("pageSize", INTEGER), ("page_size", INTEGER), True),
        (("q", STRING), ("query", STRING), True),
        (("repo", STRING), ("repository", STRING), True),
        (
            ("limit", about("Maximum number of results", INTEGER)),
            ("top", about("Maximum number of results to return", INTEGER)),
            True,
        ),
        (("order", {"enum": ["asc", "desc"]}), ("direction", {"enum": ["asc", "desc"]}), True),
        (("per_page", INTEGER), ("page_size", INTEGER), True),
        (("include_comments", BOOLEAN), ("include_attachments", BOOLEAN), False),
        (("verbose", BOOLEAN), ("limit", INTEGER), False),
        (("colour", about("Colour of the box")), ("locale", about("Language for messages")), False),
        (
            ("min_price", about("Minimum price", INTEGER)),
            ("max_price", about("Maximum price", INTEGER)),
            False,
        ),
        (("user_id", about("The ID of the user")), ("team_id", about("The ID of the team")), False),
    ],
)
def test_optional_parameters(old, new, renamed):
    found = rules(schema_findings(record(**dict([old])), record(**dict([new]))))
    assert ("parameter-renamed" in found, "parameter-removed" in found) == (renamed, not renamed)


def test_a_nested_rename_in_a_tool_that_kept_its_name():
    old, new = (
        tool(schema=record(rows=array(record(name, **{name: STRING})))) for name in ("cellId", "cell_id")
    )
    comparison = compare_tools([old], [new])
    [rename], [finding] = comparison.renames, comparison.findings
    assert (rename.old, rename.new, rename.params) == ("t", "t", {"rows[].cellId": "rows[].cell_id"})
    assert (finding.path, finding.witness.value) == ("/rows/*/cellId", {"rows": [{"cellId": "a1"}]})


def test_a_renamed_parameter_is_compared_with_its_successor():
    old = record(timeout=about("How long to wait, in seconds.", INTEGER))
    new = record("timeout_ms", timeout_ms=about("How long to wait, in milliseconds.", INTEGER))
    assert rules(schema_findings(old, new)) == ["meaning-changed", "parameter-renamed", "parameter-required"]


def test_a_renamed_prompt_with_a_renamed_argument():
    def contract(name, argument):
        prompt = {
            "name": name,
            "description": "Review a change.",
            "arguments": [{"name": argument, "required": True}],
        }
        return mcpver.Contract(tools=(), prompts=(prompt,))

    [rename] = mcpver.compare(contract("review", "fileName"), contract("code_review", "file_name")).renames
    assert (rename.kind, rename.new, rename.params) == ("prompt", "code_review", {"fileName": "file_name"})


def test_a_value_that_spells_an_old_name_selects_that_tool():
    names = ["list_workflows", "list_workflow_runs"]
    merged = tool("actions_list", "List workflows and runs.", record("method", method={"enum": names}))
    old = mcpver.Contract(tools=tuple(tool(name, "List workflows.") for name in names))
    renames = mcpver.compare(old, mcpver.Contract(tools=(merged,))).renames
    assert {rename.old: rename.constants["method"] for rename in renames} == {name: name for name in names}
