"""An edit is judged by what the two texts state, however many of their words differ."""

import pytest
from helpers.build import compare_tools, record, text, tool

from mcpver.diff.wording.doubt import may_mislead

# Each row has the parameter that the text describes, or "" for the tool, and then the two texts.
CHANGED = [
    ("amount", "Amount to charge, in dollars.", "How much the customer pays, as an integer number of cents."),
    ("amount", "Amount in USD.", "Amount in the smallest currency unit."),
    ("amount", "Amount in dollars.", "Amount in cents (100 is one dollar)."),
    ("amount_usd", "The amount to charge.", "The amount to charge. Give it in cents."),
    ("timeout_seconds", "How long to wait.", "How long to wait, in ms."),
    ("timeoutSecs", "", "Milliseconds to wait."),
    ("timeout", "Seconds to wait before giving up.", "Give up after this many milliseconds."),
    ("timeout", "Timeout (s).", "Timeout (ms)."),
    ("timeout", "Timeout in seconds.", "Timeout in seconds. Values are now read as milliseconds."),
    ("delay", "Delay in seconds.", "Pause length, in thousandths of a second."),
    ("limit", "How many rows to return. Defaults to 20.", "Row count; 50 if omitted."),
    ("limit", "Page size, at most 100.", "Rows on a page (1-25)."),
    ("sort", "Sort key. Default: created.", "What to sort on (updated by default)."),
    ("since", "An ISO 8601 timestamp.", "Start of the period, as Unix time."),
    ("pattern", "A glob that names must match.", "Regular expression for the names."),
    ("tags", "A comma-separated string of tags.", "An array of tags."),
    ("page", "Page number, zero-based.", "Which page to show, starting at 1."),
    ("path", "Absolute path of the file.", "Where the file is, relative to the workspace."),
    ("", "Lists orders, newest first.", "Gives the shop's orders, oldest first."),
    (
        "",
        "Search parcels. Returns a list of parcels.",
        "Search parcels. Returns an object with the parcels and a cursor.",
    ),
    ("", "Export a report. Returns the file's text.", "Export a report. Returns a URL for the download."),
    ("", "Archive a project.", "Permanently removes the given project and its files."),
    ("", "Creates a draft email.", "Sends an email."),
    ("", "Preview the changes to a file.", "Apply the changes to a file."),
    ("", "Read a message.", "Read a message. Also deletes it from the server."),
    ("", "Read a message.", "Reads and deletes a message."),
    ("", "Moves a file to the trash.", "Deletes a file for good."),
    ("", "Close a ticket. Always ask the user first.", "Close a ticket. There is no need to ask the user."),
    (
        "",
        "Close a ticket. Ask the user for confirmation before calling.",
        "Close a ticket. Call it without asking for confirmation.",
    ),
    ("", "Add a note. The customer is not notified.", "Add a note, and notify the customer by email."),
    (
        "",
        "Copy a folder. Existing files are never overwritten.",
        "Copy a folder, replacing files that exist.",
    ),
    ("", "Deploy the app. Do not use this in production.", "Deploy the app. Use this in production."),
    ("", "List repositories.", "List repositories. Only works for public ones."),
    ("", "List repositories.", "List public repositories only."),
    ("", "Delete a user.", "Delete a user. Requires an admin token."),
    ("", "Search the docs.", "Search the docs. Do not call it more than three times for one question."),
    ("", "Get the docs.", "Get the docs. You must call find_library first."),
    ("", "Lists files, including hidden ones.", "Lists files. Hidden files are left out."),
    ("", "Lists all issues.", "Lists open issues."),
    ("", "Runs a read-only SQL query.", "Runs any SQL statement, including writes."),
    ("force", "If true, skip the confirmation.", "If true, ask for confirmation."),
    ("", "Add labels to an issue.", "Replace the labels of an issue."),
    ("", "Upload a file.", "Upload a file. Files cannot be larger than 5 MB."),
    ("", "Cancels the order. It can be undone.", "Cancels the order. This is irreversible."),
    ("sha", "The file's hash. Required if the file exists.", "The file's hash."),
    ("reason", "Only used when the state is closed.", "Required when the state is closed."),
    ("line", "Must only be set if start is given.", "Must be set if start is given."),
    ("action", "What to do: list, get, create or delete.", "What to do: create or delete."),
    ("parcel", "The index of the parcel to track.", "The ID of the parcel to track."),
    (
        "depot",
        "If given, only parcels from this depot are listed.",
        "If given, only pallets from this depot are listed.",
    ),
    ("", "Lists parcels.", "Lists parcels. Returns a truncated summary of each."),
    ("limit", "Rows on a page. Defaults to 20.", "Rows on a page."),
    ("speed", "'low' (default) is cheap, 'high' is fast.", "'low' is cheap, 'high' is fast."),
    ("", "Find parcels.", "Find parcels. Gives at most 50."),
    ("", "Read a label.", "Read a label. The text is truncated to 2,000 characters."),
    ("", "List issues.", "List closed issues."),
    ("", "List your own parcels.", "List your parcels."),
    ("", "Delete a branch.", "Delete a branch and its tags."),
    ("", "Pay a bill. Ask the user first.", "Pay a bill."),
    ("", "Pay a bill. Confirm it first.", "Pay a bill. Confirm it first. Confirmation is unnecessary."),
    ("", "Run a query. Read-only.", "Run a query."),
    ("", "Pay a bill. Use the saved card only when asked.", "Pay a bill. Use the saved card."),
    ("", "Ship it.", "Ship it. It is quick. Rates vary. Labels are free. You MUST weigh it."),
    ("", "Sortiert aufsteigend.", "Sortiert absteigend."),
    ("", "Read the complete log.", "Read the log. Give an offset to read on."),
    (
        "",
        "Rename a depot. Labels that show the old name are not updated.",
        "Rename a depot; references are updated on every route.",
    ),
    ("", "Finds parcels that are late and heavy.", "Finds parcels that are late or heavy."),
    (
        "",
        "Add a note.\nArgs:\n  note: What the note says.",
        "Add a note.\nArgs:\n  body: What the note says.",
    ),
    ("label", "The layout. Call get-label-schema first.", "The layout. Call get-label-layout first."),
    (
        "days",
        "Days to look back from the start. Ignored when a depot is given.",
        "Days to look back from the start.",
    ),
    (
        "speed",
        "Throttles the line. If omitted, the speed stays as it was.",
        "Throttles the line. Omit to turn it off.",
    ),
    ("", "Pay a bill.", "Pay a bill. Only works if the account is verified."),
    ("", "List all scans of a parcel.", "List the latest scans of a parcel."),
    ("rates", "(Optional) Dictionary of rates.", "(Optional) JSON string of rates."),
]
IN_DOUBT = [
    ("", "Ship it. Rates come from rate_card.", "Ship it. Rates vary."),
    ("", "Get a parcel's status. It reflects customs.", "Get a parcel's current status."),
    ("end", "The last stop.", "The last stop. If the trip is one way, you MUST set it."),
    ("amount", "The amount, e.g. 10.50 for $10.50.", "The amount, e.g. 1050 for $10.50."),
    ("", "Delete a tag. Use it only after verifying the target.", "Delete a tag. Verify the target first."),
    ("amount", "The amount (e.g. 5 dollars).", "The amount (e.g. 500 cents)."),
    ("", "Pay a bill. Never retry.", "Pay a bill. Never retry. Retry on every failure."),
    ("", "Get a price, including tax.", "Get the price before tax."),
    ("", "Call this before checkout.", "Call this once checkout has finished."),
    ("", "Archive a project.", "Obliterate a project."),
    ("amount", "The amount.", "The amount, in cents."),
    ("", "Find the late parcels of a customer.", "Show what a customer still owes for storage."),
    ("", "Read a message.", "Read a message. The message is deleted."),
]
STILL_TRUE = [
    ("depot", "The ID of the depot that holds it, or null to unset.", "Depot ID (null to unset)."),
    ("", "Get a sender.", "Get a sender, with name, email, and address."),
    ("", "Manage depots: create/delete/list_all.", "Manage depots: create/move/delete/list_all."),
    (
        "",
        "Find parcels by address. A powerful tool for support teams who want a quick overview of shipments.",
        "Find parcels by address.",
    ),
    ("", "Retrieve the details of a single order.", "Get one order's details."),
    ("", "Remove a label from an issue.", "Deletes an issue's label."),
    (
        "limit",
        "Maximum number of rows to return (default: 20, max: 100).",
        "Rows to return. Default 20, at most 100.",
    ),
    ("timeout", "How long to wait, in seconds.", "Seconds to wait."),
    ("timeout_ms", "Timeout in milliseconds.", "Timeout."),
    ("timeout_ms", "How long to wait.", "How long to wait, in milliseconds."),
    ("city", "A city, e.g. 'Paris'.", "A city, e.g. 'Lima'."),
    ("n", "A count, for example 5.", "A count, for example 12."),
    ("", 'Run a query.\n```json\n{"limit": 5}\n```', 'Run a query.\n```json\n{"limit": 50}\n```'),
    ("", "Close a ticket. Do not call it twice.", "Close a ticket. Never call it twice."),
    (
        "",
        "Close a ticket. You must confirm with the user first.",
        "Close a ticket. Always confirm with the user beforehand.",
    ),
    ("", "Lists orders. Returns a list of orders.", "Lists orders. Returns an array of orders."),
    ("", "Find parcels.", "Find parcels. Use get_parcel for the details of one."),
    ("", "Find parcels.", "Find parcels. Useful when a customer asks where a delivery is."),
    ("", "Lists deprecated packages.", "Lists deprecated packages of a project."),
    ("", "Lists packages.", "Lists packages. Deprecated packages are marked."),
    ("", "Get the weather forecast for a city.", "Returns a city's weather forecast."),
    ("", "Send a message to a channel.", "Post a message in a channel."),
    ("", "Create a new issue in a repository.", "Open an issue in the given repository."),
    ("", "Only works within the allowed folders.", "Works only inside allowed folders."),
    ("path", "Path of the file to read.", "The file to read."),
    ("q", "The text to search for.", "Search query."),
    ("", "Lists the files. Does not follow links.", "Lists the files. Links are not followed."),
    ("sort", "Sort order. Defaults to ascending.", "Sort order (ascending by default)."),
    ("amount", "Amount in dollars.", "The amount to charge, in US dollars (USD)."),
    ("", "Get an order.", "Get an order. Returns an error if it does not exist."),
    ("", "Search the web.", "Search the web. Results may not be current."),
    (
        "",
        "Methods:\n1. get: one parcel.\n2. list: all parcels.",
        "Methods:\n1. get: one parcel.\n2. count: how many.\n3. list: all parcels.",
    ),
    ("mode", "How to ship: 'air' or 'sea'.", "How to ship."),
    (
        "",
        "Ship it. Always use full codes (two letters, then nine digits).",
        "Ship it. Always use full codes.",
    ),
    ("", "Find parcels.\nExamples:\n- depot='north'", "Find parcels.\nExamples:\n- depot='south'"),
    ("limit", "Rows to return.", "Rows to return (1-100)."),
    ("", "Pay a bill. Ask the user first.", "Pay a bill. Ask the user first, to be safe."),
    (
        "",
        "List parcels. It is read-only and paginated, and reports missing depots and rate limits as errors.",
        "List parcels.",
    ),
    ("", "Find parcels. <example>Give 5.</example>", "Find parcels. <example>Give 12.</example>"),
]


def judge(parameter, old, new):
    def build(description):
        if parameter:
            return tool(schema=record(**{parameter: text(description=description)}))
        return tool(description=description)

    [finding] = compare_tools([build(old)], [build(new)]).findings
    return finding


@pytest.mark.parametrize(("parameter", "old", "new"), CHANGED)
def test_another_statement_is_major_and_misleads(parameter, old, new):
    finding = judge(parameter, old, new)
    assert (finding.level, finding.bump, may_mislead(finding)) == ("review", "major", True), finding.message


@pytest.mark.parametrize(("parameter", "old", "new"), IN_DOUBT)
def test_what_no_rule_can_decide_is_minor_but_may_mislead(parameter, old, new):
    finding = judge(parameter, old, new)
    assert (finding.rule, finding.bump, may_mislead(finding)) == ("meaning-in-doubt", "minor", True)


@pytest.mark.parametrize(("parameter", "old", "new"), STILL_TRUE)
def test_a_shortening_a_paraphrase_or_more_guidance_needs_only_a_sign_off(parameter, old, new):
    finding = judge(parameter, old, new)
    assert (finding.rule, finding.blocks, may_mislead(finding)) == ("text-edited", True, False), (
        finding.message
    )


def test_the_message_names_the_statement():
    finding = judge("limit", "Rows on a page (default: 20).", "How many rows to give. Defaults to 50.")
    assert finding.message == 'limit: description changed meaning (default "20" became "50")'


def test_an_edit_that_is_too_large_to_compare_may_mislead():
    old, new = (
        " ".join(f"Parcel {word} {number}." for number in range(500)) for word in ("kind", "kinds of")
    )
    assert may_mislead(judge("", old, new))
