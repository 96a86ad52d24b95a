"""A typo, an addition, or a change of meaning."""

import random

import pytest
from helpers.build import compare_tools, tool

from mcpver.diff.wording.alignment import word_diff

CASES = {
    "meaning-changed": [
        ("The price in dollars.", "The price in cents."),
        ("This does follow links.", "This does not follow links."),
        ("It doesn't send a receipt.", "It does send a receipt."),
        ("Never overwrites a file.", "Overwrites a file."),
        ("Size limit in kB.", "Size limit in KiB."),
        ("Size limit in MB.", "Size limit in Mb."),
        ("Wait up to 30s.", "Wait up to 30ms."),
        ("Timeout for the request in seconds.", "Timeout for the request."),
        ("Returns up to 100 rows.", "Returns up to 10 rows."),
        ("Waits 1.5 seconds.", "Waits 15 seconds."),
        ("Use -1 for no limit.", "Use 1 for no limit."),
        ("Must be < 10.", "Must be <= 10."),
        ("Pages start at zero.", "Pages start at one."),
        ("Rows in ascending order.", "Rows in descending order."),
        ("The end date, inclusive.", "The end date, exclusive."),
        ("Lists the archived boards.", "Lists the unarchived boards."),
        ("Encrypt the file.", "Decrypt the file."),
        ("A time in UTC.", "A time in local time."),
        ("A date as DD/MM/YYYY.", "A date as MM/DD/YYYY."),
        ("Call get_token first.", "Call get_tokens first."),
        ("Pass the userId.", "Pass the userID."),
        ("Use 'open' or 'closed'.", "Use 'OPEN' or 'closed'."),
        ("Copies from source to destination.", "Copies from destination to source."),
        ("Matches all of the tags.", "Matches any of the tags."),
        ("删除文件。", "不删除文件。"),
        ("金额单位为元。", "金额单位为分。"),
        ("The branch (default: master).", "The branch (default: main)."),
        ("Sort by: created, updated, comments", "Sort by: created, updated"),
        ("The name of the project.", "The ID of the project."),
        ("Converts dollars to cents.", "Converts cents to dollars."),
        ("Converts Markdown to HTML. Slow.", "Converts HTML to Markdown. Rather slow."),
        ("A point as latitude, longitude.", "A point as longitude, latitude."),
        ("Default 10, at most 100.", "Default 100, at most 10."),
        ("Keeps rows where age < limit.", "Keeps rows where age > limit."),
        ("True if a == b.", "True if a != b."),
        ("Rows with a score ≥ the floor.", "Rows with a score ≤ the floor."),
        ("A date as YYYY-MM-DD.", "A date as YYYY/MM/DD."),
        ("A time as HH:mm.", "A time as hh:mm."),
        ("A day, such as 2025-01-15.", "A day, such as 2025/01/15."),
        ("Use * as a wildcard.", "Use % as a wildcard."),
        ("A channel, as #name.", "A channel, as @name."),
        ("Files go to /data.", "Files go to ./data."),
        ("It is safe to retry.", "It is unsafe to retry."),
        ("Copies it, preserving links.", "Copies it, ignoring links."),
        ("Weeks start on Monday.", "Weeks start on Sunday."),
        ("Returns the current rate. Do not cache the result.", "Returns the current rate."),
        ("Uses the depot if provided.", "Uses the depot if not provided."),
    ],
    "text-rewritten": [
        ("Find the parcels that a customer sent.", "Search shipments by route or depot."),
        ("Find parcels.", ""),
        ("Search the web", "Query the internal knowledge base for matching documents"),
    ],
    "text-edited": [
        ("Find parcels.", "Find parcels. Does not include returns."),
        ("Delete a file.", "Delete a file, but not its backups."),
        ("The timeout.", "The timeout in seconds."),
        ("Get the status of a parcel.", "Fetch the status of a parcel."),
        ("One of 'red', 'green' or 'blue'.", "One of 'blue', 'red' or 'green'."),
        ("A kind, e.g. 'Pod', 'Job'.", "A kind, e.g. 'Pod'."),
        ("Gives the width and height.", "Gives the height and width."),
        ("Sorts ascending or descending.", "Sorts descending or ascending."),
        ("Lists parcels. Needs a login.", "Needs a login. Lists parcels."),
        ("Fails if no user is found.", "Fails if the user is not found."),
        ("Uses the home depot.", "Uses the home depot if omitted."),
        ("Uses the home depot if not provided.", "Uses the home depot when omitted."),
    ],
    "text-corrected": [
        ("Recieve teh mesage", "Receive the message."),
        ("find parcels", "Find parcels."),
        ("It does nto retry.", "It does not retry."),
        ("Whether to retry.", "Whether or not to retry."),
        ("A date as yyyy-mm-dd.", "A date as YYYY-MM-DD."),
        ("Files go to /data.", "Files go to `/data`."),
        ("Options:\n* fast\n* slow", "Options:\n- fast\n- slow"),
        ("Send an e-mail to to the sender.", "Send an email to the sender."),
        ("Gives 1,000 rows in 5 ms.", "Gives 1000 rows in 5 milliseconds."),
        ("It does not retry.", "It doesn't retry."),
        ("The colour of a label.", "The color of a label."),
        ("Wait 5 secnods.", "Wait 5 seconds."),
        ("Pass the user_id.", "Pass the `user_id`."),
    ],
    "metadata-changed": [
        ("Find\n    parcels. ", "Find parcels."),
        ("", "Find parcels."),
        ("A café.", "A cafe\u0301."),
    ],
}


@pytest.mark.parametrize(
    ("rule", "old", "new"), [(rule, *pair) for rule, pairs in CASES.items() for pair in pairs]
)
def test_descriptions(rule, old, new):
    [finding] = compare_tools([tool("t", old)], [tool("t", new)]).findings
    assert finding.rule == rule, finding.message


def test_one_word_in_a_long_text_is_found_and_named():
    old = "Lists the orders of a shop. " * 300 + "Amounts are in dollars. " + "Sorted by date. " * 300
    [finding] = compare_tools([tool("t", old)], [tool("t", old.replace("dollars", "cents"))]).findings
    assert finding.message == 'description changed meaning ("dollars" became "cents")'
    assert [piece for piece in finding.word_diff if piece[0] != "same"] == [
        ("removed", " dollars"),
        ("added", " cents"),
    ]


def test_a_word_diff_holds_both_texts():
    chance = random.Random(0)
    for _ in range(300):
        old, new = (
            " ".join(chance.choices(["a", "to", "parcel,", "(b)", "x.y", "end."], k=chance.randint(0, 12)))
            for _ in "on"
        )
        pieces = word_diff(old, new)
        assert "".join(text for operation, text in pieces if operation != "removed") == new
        assert "".join(text for operation, text in pieces if operation != "added").replace(
            " ", ""
        ) == old.replace(" ", "")
