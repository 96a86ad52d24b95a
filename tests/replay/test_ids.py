"""Ids are carried from results into later calls, and what depends on a skipped write proves nothing."""

import pytest
from helpers.build import tool
from helpers.replaying import both, failure, reader, replayed, text

OK = text("ok")


def carried(old, new, arguments, source="create_order", user="get_order"):
    return replayed([(source, {}, old, new), (user, arguments, OK, OK)])[1][-1][1]


@pytest.mark.parametrize(
    ("old", "new", "recorded", "sent"),
    [
        (both({"id": "ord_1"}), both({"id": "ord_9"}), {"order": "ord_1"}, {"order": "ord_9"}),
        (
            text({"o": {"id": "abc"}}),
            text({"o": {"id": "xyz"}}),
            {"id": "abc", "q": "abc"},
            {"id": "xyz", "q": "abc"},
        ),
        (both({"id": 1}), both({"id": 7}), {"order_id": 1, "limit": 1}, {"order_id": 7, "limit": 1}),
        (both({"id": 1}), both({"id": 7}), {"id": "1", "customer_id": 1}, {"id": "7", "customer_id": 1}),
        (both({"id": 48211}), both({"id": 7}), {"parent_id": 48211}, {"parent_id": 7}),
        (both({"id": "o-17"}), both({"id": "o-99"}), {"f": {"ids": ["o-17"]}}, {"f": {"ids": ["o-99"]}}),
        (both({"id": "o-17"}), both({"id": "o-99"}), {"path": "/orders/o-17/x"}, {"path": "/orders/o-99/x"}),
        (text("Created order PX-17."), text("Created order PX-99."), {"id": "PX-17"}, {"id": "PX-99"}),
        (text("Created order 17."), text("Created order 99."), {"id": 17}, {"id": 99}),
        (both({"result": 1}), both({"result": 7}), {"id": 1}, {"id": 7}),
        (text("Made it: abcdef."), text("Made it: uvwxyz."), {"id": "abcdef"}, {"id": "uvwxyz"}),
        (both({"url": "/o/ab-17"}), both({"url": "/o/cd-99"}), {"order": "ab-17"}, {"order": "cd-99"}),
        (both({"note": "250 g"}), both({"note": "300 g"}), {"id": 250}, {"id": 250}),
        (both({"nextCursor": "ab=="}), both({"nextCursor": "cd=="}), {"cursor": "ab=="}, {"cursor": "cd=="}),
        (
            both({"due": "2027-01-01"}),
            both({"due": "2027-02-02"}),
            {"day": "2027-01-01"},
            {"day": "2027-01-01"},
        ),
    ],
)
def test_an_id_is_carried(old, new, recorded, sent):
    assert carried(old, new, recorded) == sent


def test_small_numbers_of_different_things_stay_apart():
    calls = [
        ("create_order", {}, both({"id": 1}), both({"id": 5})),
        ("create_customer", {}, both({"id": 1}), both({"id": 8})),
        ("link", {"order_id": 1, "customerId": 1}, OK, OK),
        ("get_order", {"id": 1}, OK, OK),
    ]
    assert [arguments for _, arguments in replayed(calls)[1][2:]] == [
        {"order_id": 5, "customerId": 8},
        {"id": 5},
    ]


@pytest.mark.parametrize("arguments", [{"id": 1001}, {"customer_id": 1001}])
def test_the_id_of_one_thing_never_stands_for_another(arguments):
    assert carried(both({"id": 1001}), both({"id": 2007}), arguments, user="delete_customer") == arguments


@pytest.mark.parametrize("item", [lambda n, name: {"id": n, "name": name}, lambda n, _: n])
def test_a_list_does_not_undo_what_a_creation_showed(item):
    calls = [("create_task", {}, both({"id": n}), both({"id": n + 1})) for n in (1, 2)]
    old, new = (both({"ids": [item(n, "a"), item(n + 1, "b")]}) for n in (1, 2))
    calls += [("list_tasks", {}, old, new), ("delete_task", {"id": 2}, OK, OK)]
    assert replayed(calls)[1][-1] == ("delete_task", {"id": 3})


def test_other_people_in_the_same_places_are_not_the_same():
    old, new = (
        both({"x": [{"id": f"{n}-1", "name": n} for n in names]})
        for names in (("ann", "bob"), ("zed", "yan"))
    )
    assert carried(old, new, {"id": "ann-1"}) == {"id": "ann-1"}


def listed(*pairs):
    return both({"orders": [{"id": key, "item": item, "size": len(item)} for key, item in pairs]})


@pytest.mark.parametrize(
    ("now", "sent"),
    [
        (listed(("b-2", "ink"), ("a-1", "paper")), "a-1"),
        (listed(("c-3", "glue"), ("b-2", "ink")), "a-1"),
        (listed(("y-8", "ink"), ("x-7", "paper")), "x-7"),
        (listed(("x-7", "tape"), ("y-8", "string")), "a-1"),
    ],
)
def test_an_item_of_a_list_is_carried_only_to_the_same_record(now, sent):
    assert carried(listed(("a-1", "paper"), ("b-2", "ink")), now, {"id": "a-1"}) == {"id": sent}


TOOLS = [tool("write"), reader("read")]


def after_a_write(*reads, arguments=None, result=None):
    write = ("write", arguments or {"owner": "acme"}, result or both({"id": "o-17", "owner": "acme"}), None)
    findings, sent, ledger = replayed([write, *(("read", *read) for read in reads)], TOOLS)
    assert {name for name, _ in sent} == {"read"}
    return [finding.rule for finding in findings], sum(
        counts.total() for counts in ledger.inconclusive.values()
    )


def test_what_a_skipped_write_made_may_be_missing():
    assert after_a_write(({"id": "o-17"}, OK, failure())) == ([], 1)
    assert after_a_write(({"owner": "acme"}, OK, failure("No such owner"))) == ([], 1)
    assert after_a_write(({"owner": "acme"}, failure(), OK)) == ([], 1)
    assert after_a_write(({"owner": "acme"}, both({"n": 1, "owned_by": "x"}), both({"n": 1}))) == ([], 0)
    assert after_a_write(({"owner": "acme"}, both({"status": "paid"}), both({"status": "open"}))) == ([], 0)


def test_a_skipped_write_does_not_hide_a_break():
    assert after_a_write(({"id": "o-18"}, OK, failure("Not found"))) == (["call-fails"], 0)
    assert after_a_write(({"owner": "acme"}, OK, failure("division by zero"))) == (["call-fails"], 0)
    assert after_a_write(({"owner": "acme"}, both({"n": 1}), both({"n": "1"}))) == (["result-retyped"], 0)
    assert after_a_write(({"owner": "acme"}, both({"n": 1, "city": "x"}), both({"n": 1}))) == (
        ["result-field-gone"],
        0,
    )
    assert after_a_write(({"owner": "acme"}, OK, failure("object has no attribute x"))) == (["call-fails"], 0)
    reads = [({"owner": "acme", "page": n}, both({"n": n, "m": 1}), both({"n": n})) for n in range(3)]
    assert after_a_write(*reads) == (["result-field-gone"], 0)


def test_one_failure_is_not_reported_again_by_the_calls_that_needed_its_id():
    calls = [("open", {}, both({"id": "o-17"}), failure()), ("get", {"id": "o-17"}, OK, failure())]
    assert [(finding.rule, finding.name) for finding in replayed(calls)[0]] == [("call-fails", "open")]
