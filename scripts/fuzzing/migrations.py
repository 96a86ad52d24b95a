"""Field paths, and the steps that convert values and schemas."""

import json
from contextlib import suppress

from helpers.random_schemas import random_root
from helpers.random_steps import NAMES, random_arguments, random_step, value_for

from fuzzing.mutation import ODD_VALUES, PIECES, bent, try_text
from mcpver import McpverError
from mcpver.migrations.steps.step import CannotConvertError
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE, format_path, parse_path
from mcpver.support.json_value import as_object, encode_json, parse_json_exactly


def paths(chance):
    def check(text):
        try:
            path = parse_path(text)
        except McpverError:
            return
        assert path, text
        assert parse_path(format_path(path)) == path, text

    try_text(chance, chance.choice(["fields[].ref", 'a.*."b.c"[0]', '[]."\\u00e9\\""']), check)
    path = tuple(chance.choices([*PIECES, "", EACH_ITEM, EACH_VALUE, 7], k=chance.randint(1, 4)))
    assert parse_path(format_path(path)) == path, path


def steps(chance):
    places = []
    step = random_step(chance, places)

    def check(arguments):
        # A step only ever gets what the proxy has read.
        try:
            arguments = parse_json_exactly(json.dumps(arguments).encode())
        except ValueError:
            return
        before = encode_json(arguments)
        with suppress(CannotConvertError):
            converted = step.apply(arguments)
            json.loads(encode_json(converted))
            encode_json(step.inverse().apply(converted))
        assert encode_json(arguments) == before, f"{step} changed its input"

    def check_value(value):
        for part in reversed(places[-1]):
            value = (
                {part: value} if isinstance(part, str) else {"k": value} if part == EACH_VALUE else [value]
            )
        check(value)

    check({"": None} | as_object(bent(chance, random_arguments(chance, places))))
    check_value(chance.choice(ODD_VALUES))
    value = value_for(chance, step)
    check_value(value)
    if isinstance(value, str):
        try_text(chance, value, check_value)
    schema = {"type": "object", "properties": dict.fromkeys(NAMES, random_root(chance))}
    encode_json(step.convert_schema(chance.choice([schema, as_object(bent(chance, schema))])))
