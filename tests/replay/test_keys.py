"""Which object keys a replay shows without --show-values."""

import pytest
from helpers.build import INTEGER, closed, record
from helpers.replaying import both, reader, replayed


def find(*calls, tools=None, reveal=None):
    """A call is (arguments, recorded value, new value)."""
    rows = [("t", arguments, both(old), both(new)) for arguments, old, new in calls]
    return replayed(rows, tools, reveal=reveal)[0]


LOST = ({"owed": {"ada": 1, "bob": 2}}, {"owed": {"bob": 2}})
PATHS = {
    "one call": ([({}, *LOST)], "/*/*"),
    "the same call twice": ([({}, *LOST)] * 2, "/*/*"),
    "different calls": ([({"n": 1}, *LOST), ({"n": 2}, *LOST)], "/owed/ada"),
    "only the holder recurs": ([({"n": 1}, *LOST), ({"n": 2}, *[{"owed": {"bob": 1}}] * 2)], "/owed/*"),
    "records of a list": (
        [({}, {"x": [{"a": 1, "b": 1}, {"a": 2, "b": 2}]}, {"x": [{"a": 1}, {"a": 2}]})],
        "/*/*/b",
    ),
    "one name in two maps": (
        [({}, {"owed": {"ada": 1}, "paid": {"ada": 1}}, {"owed": {}, "paid": {"ada": 1}})],
        "/*/*",
    ),
}


@pytest.mark.parametrize(("calls", "path"), PATHS.values(), ids=PATHS)
def test_a_key_is_shown_if_it_recurs(calls, path):
    assert [finding.path for finding in find(*calls)] == [path]


def test_a_key_is_shown_if_a_definition_declares_it():
    tools = [reader(outputSchema=record(owed={"type": "object"}))]
    assert [finding.message for finding in find(({}, *LOST), tools=tools)] == ["result.owed.*: is gone"]


def test_a_key_that_a_schema_refuses_is_hidden_too():
    tools = [reader(schema=record(scores=closed(total=INTEGER)), outputSchema=closed(total=INTEGER))]
    found = find(({"scores": {"ada": 1}}, {"bob": 1}, {"bob": 1}), tools=tools)
    assert {finding.place for finding in found} == {"scores.*", "result.*"}


def test_hiding_a_key_keeps_the_fingerprint():
    [hidden], [shown] = find(({}, *LOST)), find(({}, *LOST), reveal=lambda value: value)
    assert (hidden.fingerprint, shown.path) == (shown.fingerprint, "/owed/ada")
