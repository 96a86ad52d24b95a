"""Field paths, as people write them and as JSON Pointers."""

import random

import pytest

from mcpver.support.errors import McpverError
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, format_path, parse_path, path_as_pointer


@pytest.mark.parametrize(
    ("text", "path", "pointer"),
    [
        ("id", ("id",), "/id"),
        ("fields[].ref", ("fields", EACH_ITEM, "ref"), "/fields/*/ref"),
        ("labels.*.colour", ("labels", EACH_VALUE, "colour"), "/labels/*/colour"),
        ("range[1]", ("range", 1), "/range/1"),
        ("[].id", (EACH_ITEM, "id"), "/*/id"),
        ('filter."user.name"', ("filter", "user.name"), "/filter/user.name"),
        ('"ids[]"[]', ("ids[]", EACH_ITEM), "/ids[]/*"),
        ("content/type", ("content/type",), "/content~1type"),
    ],
)
def test_the_forms_of_a_path(text, path, pointer):
    assert (parse_path(text), format_path(path), path_as_pointer(path)) == (path, text, pointer)


@pytest.mark.parametrize("text", ["", ".a", "a.", "a..b", "a[", "a[x]", '"a', '"a"b', '"\\q"'])
def test_what_is_no_path_is_refused(text):
    with pytest.raises(McpverError, match="is not a path"):
        parse_path(text)


def test_every_path_can_be_written_and_read_back():
    chance = random.Random(1)
    for _ in range(2_000):
        names = ["".join(chance.choices('a.*[]"\\ é\n0', k=chance.randrange(4))) for _ in range(4)]
        path = tuple(chance.choices([*names, EACH_ITEM, EACH_VALUE, 3], k=chance.randint(1, 4)))
        assert parse_path(format_path(path)) == path
