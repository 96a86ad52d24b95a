"""The limit on nesting counts lists and objects, and nothing inside a string."""

import json

import pytest

from mcpver.support.json_value import MAX_NESTING, TooDeepError, parse_json

TRICKY_STRINGS = ["]]}}", "[[{{", "\\", '"]', '\\"[', "", "\ud83d]"]


def nested(depth, text):
    value = text
    for level in range(depth):
        value = [text, value] if level % 2 else {text: value, "other": text}
    return value


@pytest.mark.parametrize("text", TRICKY_STRINGS, ids=ascii)
def test_the_limit_is_exact(text):
    wide = [nested(MAX_NESTING - 1, text), [], {}]
    assert parse_json(json.dumps(wide)) == wide
    with pytest.raises(TooDeepError):
        parse_json(json.dumps(nested(MAX_NESTING + 1, text)))
