"""What the comparison of results finds, and what it lets pass."""

import random
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from helpers.build import INTEGER, STRING, record
from helpers.replaying import both, compared, failure, reader, replayed, text

GONE, RETYPED = "result-field-gone", "result-retyped"
VALUES, DATES, SCALE = "values-replaced", "date-format-changed", "scale-changed"
PAGE, ORDER = "page-size-changed", "order-changed"


def each(key, *values):
    return [{key: value} for value in values]


def rows(*numbers):
    return [{"id": f"R-{n:04}", "title": "abcdefghijklmnopqrstuvwxyz"[n * 7 % 26]} for n in numbers]


def page(count, **more):
    return {"items": rows(*range(count)), **more}


CAUGHT = {
    "a field": ([{"a": 1, "b": 2}], [{"a": 1}], GONE, "/b"),
    "a field, beside new data": ([{"a": 1, "b": 2}], [{"a": 7}], GONE, "/b"),
    "an object, without its members": ([{"a": {"b": 1, "c": 2}}], [{}], GONE, "/a"),
    "a field of each item": ([{"x": [{"a": 1, "b": 2}]}], [{"x": [{"a": 1}]}], GONE, "/x/*/b"),
    "an optional field": ([{"a": 1}, {"a": 2, "b": 2}], [{"a": 1}, {"a": 2}], GONE, "/b"),
    "a field that is now null": (each("b", "x", "y"), each("b", None, None), GONE, "/b"),
    "a null that is now left out": ([{"a": 1, "b": None}], [{"a": 1}], GONE, "/b"),
    "a field, from some results": (
        [{"a": 1, "b": 0}, {"a": 2, "b": 1}],
        [{"a": 1}, {"a": 2, "b": 1}],
        GONE,
        "/b",
    ),
    "a field of a map's records": (
        [{"x": {"a@b.c": {"n": 1, "m": 2}}}],
        [{"x": {"d@e.f": {"n": 1}}}],
        GONE,
        "/x/*/m",
    ),
    "a number as text": (each("a", 1), each("a", "1"), RETYPED, "/a"),
    "an id as a number": (each("id", "17"), each("id", 17), RETYPED, "/id"),
    "a date as a Unix time": (each("due", "2027-01-05"), each("due", 1799107200), RETYPED, "/due"),
    "a list as an object": (each("a", [1]), each("a", {"items": [1]}), RETYPED, "/a"),
    "a boolean as a number": (each("a", True), each("a", 1), RETYPED, "/a"),
    "one status": (each("status", "sent"), each("status", "moving"), VALUES, "/status"),
    "one status of three": (each("state", "a", "b", "c"), each("state", "a", "x", "c"), VALUES, "/state"),
    "two that trade places": (
        each("status", "open", "shut"),
        each("status", "shut", "open"),
        VALUES,
        "/status",
    ),
    "a flag turned over": (each("ok", *[True, False] * 2), each("ok", *[False, True] * 2), VALUES, "/ok"),
    "numeric codes": (each("statusCode", 1, 2), each("statusCode", 10, 30), VALUES, "/statusCode"),
    "capitals": (each("colour", "dark_red"), each("colour", "DarkRed"), VALUES, "/colour"),
    "few values under any name": (each("hue", *"abab"), each("hue", *"xyxy"), VALUES, "/hue"),
    "a date as a timestamp": (each("d", "2027-01-05"), each("d", "2027-01-05T00:00:00Z"), DATES, "/d"),
    "a zone lost": (each("at", "2027-01-05T10:00:00Z"), each("at", "2027-02-09T11:00:00"), DATES, "/at"),
    "slashes": (each("d", "2027-01-05"), each("d", "01/05/2027"), DATES, "/d"),
    "a month by name": (each("d", "2027-01-05"), each("d", "Tue, 05 Jan 2027 10:00:00 GMT"), DATES, "/d"),
    "no date at all": (each("d", "2027-01-05"), each("d", "in two days"), DATES, "/d"),
    "day and month": (each("d", "25/01/2027"), each("d", "01/25/2027"), DATES, "/d"),
    "day and month, both low": (each("d", "03/04/2027"), each("d", "04/03/2027"), DATES, "/d"),
    "milliseconds": (each("ts", 1799107200), each("ts", 1799107999123), DATES, "/ts"),
    "cents": (each("price", 12.34), each("price", 1234), SCALE, "/price"),
    "whole dollars": (each("price", 1250, 9999), each("price", 12, 99), SCALE, "/price"),
    "pounds": (each("weight", 2, 5.5), each("weight", 4.41, 12.13), SCALE, "/weight"),
    "cents as text": (each("price", "12.34"), each("price", "1234"), SCALE, "/price"),
    "cents, of new data": (each("sum", 3, 9, 4, 7, 5), each("sum", 810, 220, 930, 150, 640), SCALE, "/sum"),
    "cents as text, in a list": (each("p", ["1.50", "2.25"]), each("p", ["150", "225"]), SCALE, "/p/*"),
    "the sign": (each("sum", [1, 5, 3]), each("sum", [-1, -5, -3]), SCALE, "/sum/*"),
    "a folded status": (
        each("status", "sent", "done", "done"),
        each("status", *["sent"] * 3),
        VALUES,
        "/status",
    ),
    "a slightly larger page": ([page(10)] * 3, [page(12)] * 3, PAGE, "/items"),
    "a smaller page": ([page(20)], [page(10)], PAGE, "/items"),
    "a larger page": ([page(10)], [page(25)], PAGE, "/items"),
    "a page of odd size": ([page(3, has_more=True)], [page(4, has_more=True)], PAGE, "/items"),
    "a page that says its total": ([page(7, total=7)], [page(6, total=7)], PAGE, "/items"),
    "a list that is always empty": ([page(2), page(3), page(1)], [page(0)] * 3, "result-emptied", "/items"),
    "reversed": (each("x", rows(1, 2, 3)), each("x", rows(3, 2, 1)), ORDER, "/x"),
    "reversed, with no key": (each("x", [5, 1, 9, 2]), each("x", [2, 9, 1, 5]), ORDER, "/x"),
    "the other end": (each("x", rows(1, 2, 3, 4, 5)), each("x", rows(29, 28, 27, 26, 25)), ORDER, "/x"),
    "another key": (each("x", rows(1, 3, 4)), each("x", rows(4, 1, 3)), ORDER, "/x"),
    "two dates": (
        each("x", ["2027-01-01", "2027-02-01"]),
        each("x", ["2027-02-01", "2027-01-01"]),
        ORDER,
        "/x",
    ),
}
QUIET = {
    "ids and times": (
        [{"id": "a1b2", "at": "2027-01-05T10:00:00.123Z", "n": 1799107200}],
        [{"id": "zz99", "at": "2027-03-09T11:00:00+00:00", "n": 1799307200}],
    ),
    "an added field": ([{"a": 1}], [{"a": 1, "b": 2}]),
    "a whole number and a fraction": (each("a", 12), each("a", 12.5)),
    "a null that is filled": (each("a", None), each("a", "x")),
    "a field of another state": (
        [{"n": 1}, {"n": 2, "eta": "x"}],
        [{"n": 1}, {"n": 3}],
    ),
    "an assignee that left": ([{"n": 1, "owner": "ada"}], [{"n": 2, "owner": None}]),
    "one value that was cleared": (each("owner", "ada"), each("owner", None)),
    "a parcel that arrived": ([{"status": "sent", "eta": "x"}], [{"status": "delivered"}]),
    "a tally": (each("by_status", {"open": 1, "shut": 2}), each("by_status", {"shut": 3})),
    "a map by proper names": (each("owed", {"Ada": 1, "Bob": "x"}), each("owed", {"Bob": "x"})),
    "numbers that are ids": (each("id", "1"), each("id", "100")),
    "the last page": ([{"n": [1, 2], "next_cursor": "c"}], [{"n": [1, 7]}]),
    "a map by id": ([{"x": {"PX-1": 1}}], [{"x": {"PX-2": 1}}]),
    "a map by name": ([{"x": {n: {"age": 1} for n in ("ada", "bob", "eve")}}], [{"x": {"ada": {"age": 1}}}]),
    "a field of several types": (each("v", 1, "a"), each("v", "b", 2)),
    "a record that moved on": (each("status", "sent", "delivered"), each("status", "delivered", "delivered")),
    "records that all moved on": (each("status", "new", "sent"), each("status", "sent", "delivered")),
    "a new status": (each("status", "a", "a"), each("status", "a", "b")),
    "other names": (each("name", *"abab"), each("name", *"xyxy")),
    "another host": (each("host", *"aaaa"), each("host", *"bbbb")),
    "a flag that was set": (each("done", *[False] * 5), each("done", *[True] * 5)),
    "a day above twelve": (each("d", "03/04/2027"), each("d", "25/06/2027")),
    "a count that grew": (each("view_count", 1), each("view_count", 100)),
    "prices that rose": (each("price", 10, 20, 30, 40), each("price", 11, 22, 33, 44)),
    "one value that doubled": (each("price", 10), each("price", 20)),
    "a slower run": (each("latency_ms", 1, 2, 3, 4, 5), each("latency_ms", 170, 260, 410, 190, 880)),
    "a list that grew": ([page(5)], [page(6)]),
    "a list that grew much": ([page(3)], [page(9)]),
    "a list that lost one": ([page(6)], [page(5)]),
    "one empty list": ([page(4)], [page(0)]),
    "a newer record on top": (each("x", rows(4, 3, 2, 1)), each("x", rows(5, 4, 3, 2))),
    "a list in no order": (each("x", [5, 1, 9, 2]), each("x", [2, 5, 9, 1])),
    "two that swapped": (each("x", ["a", "b"]), each("x", ["b", "a"])),
    "a redacted value": (each("tokens", "[redacted]"), each("tokens", 5)),
}


@pytest.mark.parametrize("wrap", [both, text, lambda value: {"structuredContent": value}])
@pytest.mark.parametrize(("old", "new", "rule", "path"), CAUGHT.values(), ids=CAUGHT)
def test_one_change_is_one_finding(old, new, rule, path, wrap):
    assert compared(old, new, wrap=wrap) == [(rule, path)]
    assert compared(old, old, wrap=wrap) == compared(new, new, wrap=wrap) == []


@pytest.mark.parametrize(("old", "new"), QUIET.values(), ids=QUIET)
def test_data_that_moved_on_is_no_finding(old, new):
    assert compared(old, new) == []


def test_a_list_as_one_block_for_each_item():
    def as_the_python_sdk(items):
        return {**text(*items), "structuredContent": {"result": items}}

    assert compared([rows(1)], [rows(1, 2)], wrap=as_the_python_sdk) == []
    assert compared([rows(1, 2, 3)], [rows(3, 2, 1)], wrap=as_the_python_sdk) == [(ORDER, "/result")]
    assert compared([rows(*range(20))], [rows(*range(10))], wrap=lambda items: text(*items)) == [(PAGE, "")]


def test_json_in_a_wrapped_string():
    def wrapped(value):
        return {**text(value), "structuredContent": {"result": text(value)["content"][0]["text"]}}

    assert compared([{"a": 1, "b": 2}], [{"a": 1}], wrap=wrapped) == [(GONE, "/b")]


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("PX-17 is due on 2027-01-05.", "PX-99 is due on 2027-01-05T00:00:00Z.", [DATES]),
        ("It costs $12.50 today.", "It costs $1250 today.", [SCALE]),
        ("a\nb\nc\nd", "d\nc\nb\na", [ORDER]),
        ({"a": 1}, "Parcel 1 is on its way to its destination.", [RETYPED]),
        ({"a": 1}, "No parcels found.", []),
        ("PX-17 is due on 2027-01-05.", "PX-99 is due on 2027-02-06.", []),
        ('Found one:\n{"a": 1, "b": 2}', 'Found one:\n{"a": 1}', [GONE]),
        ('```json\n[{"a": 1, "b": 2}]\n```', '```json\n[{"a": 1}]\n```', [GONE]),
        ('{"a": 1}\n{"a": 2}', '{"a": "1"}\n{"a": "2"}', [RETYPED]),
        ({"a": 1}, '```json\n{"a": 1}\n```', ["result-not-json"]),
        ([{"a": 1}], 'Found one: [{"a": 1}]', ["result-not-json"]),
        ({"a": 1}, '{"a": 1}\n\nAnything else?', ["result-not-json"]),
        ([1, 2], "```json\n[1, 2]\n```", [RETYPED]),
        ('```json\n{"a": 1}\n```', '```json\n{"a": 2}\n```', []),
        ('```json\n{"a": 1}\n```', {"a": 1}, []),
        ("It is on its way.", "Error: the database is down", ["call-fails"]),
        ({"a": 1}, {"error": "down"}, ["call-fails"]),
        ("Error: no such parcel", "Error: unknown parcel", []),
        ("Hello.", "Good morning.", []),
    ],
)
def test_prose(old, new, found):
    assert [rule for rule, _ in compared([old], [new], wrap=text)] == found


def test_prose_in_a_block_of_its_own_may_follow_the_json_but_not_precede_it():
    for now, rules in ((text("Found:", {"a": 1}), ["result-not-json"]), (text({"a": 1}, "Found."), [])):
        assert [finding.rule for finding in replayed([("t", {}, text({"a": 1}), now)])[0]] == rules


@pytest.mark.parametrize("mode", ["structural", "exact"])
def test_a_proxys_notice_is_no_field_of_the_server(mode):
    notice = "Deprecated: old will be removed. Deprecated: the parameter n is supported until 2027-06-01."
    marked = {"a": 1, "_deprecated": notice}
    plain, aliased = both({"a": 1}), {**text({"a": 1}), "structuredContent": marked}
    for old, new in ((plain, aliased), (aliased, plain)):
        assert replayed([("t", {}, old, new)], diff_mode=mode)[0] == ()
    assert replayed([("t", {}, text(marked), plain)], is_rendered=True, diff_mode=mode)[0] == ()


def test_results_that_ran_dry():
    assert compared(["a.txt", {"a": 1}], ["No matches found", ""], wrap=text) == [("result-emptied", "")]
    assert compared(["a.txt", "b.txt", "c.txt"], ["No matches found", "", "c.txt"], wrap=text) == []


@pytest.mark.parametrize(("mode", "found"), [("structural", []), ("exact", [("result-differs", "/owed/*")])])
def test_the_keys_of_a_declared_map_are_data(mode, found):
    tools = [
        reader("find_things", outputSchema=record(owed={"type": "object", "additionalProperties": INTEGER}))
    ]
    old, new = each("owed", {"ada": 1, "bob": 2}), each("owed", {"bob": 2})
    assert compared(old, new, tools=tools, diff_mode=mode) == found


def test_a_lost_view():
    picture = {"type": "image", "data": "AA==", "mimeType": "image/png"}
    for old, new, rule in (
        (both({"a": 1}), text({"a": 1}), "structured-content-missing"),
        (both({"a": 1}), {"structuredContent": {"a": 1}}, GONE),
        ({"content": [*text("x")["content"], picture]}, text("x"), GONE),
    ):
        assert [finding.rule for finding in replayed([("t", {}, old, new)])[0]] == [rule]
    assert replayed([("t", {}, text({"a": 1}), both({"a": 1}))])[0] == ()


def test_a_move_within_a_declared_enum_needs_more_evidence():
    tools = [reader("find_things", outputSchema=record(status={"enum": ["sent", "delivered"]}))]
    for count, found in ((2, []), (6, [(VALUES, "/status")])):
        assert (
            compared(each("status", *["sent"] * count), each("status", *["delivered"] * count), tools=tools)
            == found
        )


def test_calls_that_ask_for_a_size_or_an_order_are_judged_apart():
    calls = [
        ("list", {"limit": 50}, both(page(50)), both(page(50))),
        ("list", {}, both(page(20)), both(page(10))),
        ("list", {"limit": 30}, both(page(10)), both(page(30))),
    ]
    assert [f.message for f in replayed(calls)[0]] == ["result.items: page size changed from 20 to 10"]
    assert replayed(calls[::2])[0] == ()
    up, down = both({"x": rows(1, 2, 3)}), both({"x": rows(3, 2, 1)})
    calls = [("list", {"sort": "up"}, up, up), ("list", {"sort": "down"}, down, down), ("list", {}, down, up)]
    assert [f.rule for f in replayed(calls)[0]] == [ORDER]


def test_the_output_schema():
    tools = [reader(outputSchema=record("a", a=INTEGER, m={"additionalProperties": STRING}))]

    def found(old, new):
        return [finding.message for finding in replayed([("t", {}, old, new)], tools)[0]]

    assert found(both({"a": 1}), both({"a": "1"})) == ["result.a: type changed from number to string"]
    assert found(both({"a": 1}), both({"a": 1, "m": {"ada": 1}})) == [
        "result.m.*: must be of type string, against the output schema"
    ]
    assert found(text({"a": 1}), text({"a": 1})) == ["has an output schema, and no structuredContent"]
    assert found(failure(), failure("other words")) == []


def test_an_error_that_was_passing_trouble_may_succeed():
    for message, rules in (("No such parcel", ["call-now-succeeds"]), ("Rate limit exceeded", [])):
        assert [f.rule for f in replayed([("t", {}, failure(message), text("ok"))])[0]] == rules


@pytest.mark.parametrize(
    ("shown", "now"),
    [
        ({"a": 1}, {**text("One."), "structuredContent": {"a": 1}}),
        ({"result": [1, 2]}, {**text("1", "2"), "structuredContent": {"result": [1, 2]}}),
        ({"result": '{"a": 1}'}, {**text({"a": 1}), "structuredContent": {"result": '{"a": 1}'}}),
        ([{"a": 1}, {"a": 2}], text({"a": 1}, {"a": 2})),
        ('{"a": 1}\n{"a": 2}', text({"a": 1}, {"a": 2})),
        ('{"a": 1}\nDeprecated: old is supported until 2027-06-01. Use t instead.', text({"a": 1})),
    ],
)
def test_what_a_client_rendered_meets_the_same_part_of_the_result(shown, now):
    for mode in ("structural", "exact"):
        assert replayed([("t", {}, text(shown), now)], is_rendered=True, diff_mode=mode)[0] == ()


OLD = {"id": "a", "n": 1, "items": [{"id": "b", "at": 1}], "meta": {"took": 3}}
NEW = {"id": "x", "n": 1.0, "items": [{"id": "y", "at": 2}], "meta": {"took": 4}}
ALL = {"/id", "/items/*/id", "/items/*/at", "/meta/took"}


@pytest.mark.parametrize("wrap", [both, text])
@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        ("id", {"/id", "/items/*/id"}),
        ("**/id", {"/id", "/items/*/id"}),
        ("$..id", {"/id", "/items/*/id"}),
        ("/id", {"/id"}),
        ("$.id", {"/id"}),
        ("result.id", {"/id"}),
        ("items[].id", {"/items/*/id"}),
        ("items.id", {"/items/*/id"}),
        ("$.items[*].at", {"/items/*/at"}),
        ("/items/0/at", {"/items/*/at"}),
        ("/structuredContent/meta", {"/meta/took"}),
        ("find_*:meta.took", {"/meta/took"}),
        ("find_things/meta/took", {"/meta/took"}),
        ("other:id", set()),
    ],
)
def test_exact_with_ignore_paths(pattern, ignored, wrap):
    found = compared([OLD], [NEW], wrap=wrap, diff_mode="exact", ignore=(pattern,))
    assert {path for _, path in found} == ALL - ignored


def test_ignore_also_quiets_the_structural_comparison():
    assert compared([{"a": 1, "b": 2}], [{"a": 1}], ignore=("b",)) == []


def shop(seed, change=None):
    """A day of calls on a shop whose ids, times and counters are new in each run."""
    noise, fixed = random.Random(), random.Random(seed)
    noise.seed(f"{seed}{change}")
    start = datetime(2027, 1, 1, tzinfo=UTC) + timedelta(seconds=noise.randrange(10**6))
    results = []
    for _ in range(fixed.randint(1, 6)):
        orders = [
            {
                "id": str(uuid.UUID(int=noise.getrandbits(128))),
                "status": fixed.choice(["open", "paid", "shipped"]),
                "total": fixed.randint(100, 9999) / 100,
                "created": (start - timedelta(hours=n, microseconds=noise.randrange(2))).isoformat(),
                "views": noise.randrange(1000),
                "city": fixed.choice(["Oslo", "Lima", "Pune"]),
            }
            for n in range(fixed.randint(10, 30))
        ]
        for order in orders:
            order["status"] = f"is_{order['status']}" if change == VALUES else order["status"]
            order["total"] = round(order["total"] * 100) if change == SCALE else order["total"]
            order["created"] = order["created"][:10] if change == DATES else order["created"]
            order.pop("city") if change == GONE else None
        orders = orders[::-1] if change == ORDER else orders
        results.append({"orders": orders[: 5 if change == PAGE else 10], "took_ms": noise.expovariate(0.1)})
    return results


@pytest.mark.parametrize("change", ["nothing", VALUES, SCALE, DATES, GONE, ORDER, PAGE])
def test_random_shops(change):
    for seed in range(40):
        found = [rule for rule, _ in compared(shop(seed), shop(seed, change))]
        assert found == ([] if change == "nothing" else [change]), seed
