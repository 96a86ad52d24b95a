"""The comparison of schemas."""

import json
import re
from contextlib import suppress

from helpers.build import compare_tools, is_true_witness, tool
from helpers.random_schemas import edited, random_root, slots
from jsonschema import Draft202012Validator
from jsonschema.exceptions import UnknownType

from fuzzing.mutation import ODD_VALUES

KEYWORDS = [*Draft202012Validator.VALIDATORS, "default", "description", "$id", "$schema", "$defs", "nullable"]


def schemas(chance):
    old = random_root(chance)
    new = edited(chance, old)
    places = [holder[key] for root in (old, new) for holder, key in slots(root)]
    for place in chance.choices([old, new, *places], k=chance.randint(1, 3)):
        value = chance.choice([*ODD_VALUES, *chance.choices([{"$ref": "#"}, random_root(chance), 2], k=12)])
        place[chance.choice([*KEYWORDS, *place])] = json.loads(json.dumps(value))
    side = chance.choice(["inputSchema", "outputSchema"])
    before, after = ([{**tool(), side: schema}] for schema in (old, new))
    for finding in compare_tools(before, after).findings:
        # The second validator has limits of its own, such as numbers beyond a double.
        with suppress(ArithmeticError, RecursionError, re.error, TypeError, AttributeError, UnknownType):
            assert not finding.witness or is_true_witness(finding, old, new), f"false witness: {finding}"
    assert not compare_tools(after, json.loads(json.dumps(after))).findings, "a schema differs from itself"
