"""Over random schemas and conversions: a call is valid or refused, and a result is valid or an error."""

import random

import pytest
from helpers.build import INTEGER, NUMBER, STRING, accepts, array, closed, count, tool
from helpers.serving import LocalProxy, manifest_of

# The old schema and values of it, the new schema and values of it, and the operation between them.
CHANGES = [
    (STRING, ["a"], STRING, ["b"], {}),
    (NUMBER, [19.99, 0.001], count(maximum=5_000), [1999], {"scale": 100}),
    (INTEGER, [3, 90], count(maximum=5_000), [300, 150], {"scale": 100}),
    (array(STRING), [["a", "b"], ["a,b"], []], STRING, ["a,b", ""], {"cast": "join"}),
    (INTEGER, [7], STRING, ["7", "seven"], {"cast": "string"}),
    (STRING, ["a"], array(STRING), [["a"], ["a", "b"]], {"cast": "to-list"}),
    (closed(k=INTEGER), [{"k": 1}], STRING, ['{"k":1}', '{"k":"x"}', "{"], {"cast": "to-json"}),
    (
        {"enum": ["a", "b"]},
        ["a", "b"],
        {"enum": ["A", "C"]},
        ["A", "C"],
        {"values": [{"from": "a", "to": "A"}]},
    ),
]


class RandomChange:
    """Two schemas of an object whose members are converted, renamed and nested in lists at random."""

    def __init__(self, chance, prefix="", depth=2):
        self.old, self.new, self.conversions, self._members = closed(), closed(), [], []
        for old_name in chance.sample("abc", chance.randint(1, 3)):
            new_name = chance.choice([old_name, f"{old_name}_new"])
            entry = {"to": new_name} if new_name != old_name else {}
            if depth and chance.random() < 0.4:
                inner = RandomChange(chance, f"{prefix}{old_name}[].", depth - 1)
                old, new, values = array(inner.old), array(inner.new), inner
                self.conversions += inner.conversions
            else:
                old, old_values, new, new_values, operation = chance.choice(CHANGES)
                values = {"old": old_values, "new": new_values}
                entry |= operation
            if entry:
                self.conversions.append((prefix + old_name, entry))
            self.old["properties"][old_name], self.new["properties"][new_name] = old, new
            self._members.append(({"old": old_name, "new": new_name}, values))

    def sample(self, chance, side):
        value = {}
        for names, values in chance.sample(self._members, chance.randint(1, len(self._members))):
            is_list = isinstance(values, RandomChange)
            value[names[side]] = [values.sample(chance, side)] if is_list else chance.choice(values[side])
        return value


@pytest.mark.parametrize("pin", [None, "1.0.0"])
def test_calls_and_results_are_valid_or_refused(pin):
    served = converted = 0
    for seed in range(60):
        chance = random.Random(seed)
        change = RandomChange(chance)
        old = tool("old", "", change.old, outputSchema=change.old)
        new = tool("new", "", change.new, outputSchema=change.new)
        conversions = [
            {"tool": "old", side: path, **entry}
            for path, entry in change.conversions
            for side in ("param", "result")
        ]
        rename = {"from": "old", "to": "new", "mode": "listed"}
        proxy = LocalProxy(manifest_of([old], [new], rename=[rename], convert=conversions), [new], pin=pin)
        for _ in range(5):
            proxy.received.clear()
            proxy.result = {"content": [], "structuredContent": change.sample(chance, "new")}
            result = proxy.call("old", **change.sample(chance, "old"))
            for call in proxy.received:
                served += 1
                assert accepts(change.new, call["arguments"]), seed
            if not result.get("isError"):
                converted += 1
                assert accepts(change.old, result["structuredContent"]), seed
    # Both the refusals and the successes were met.
    assert 50 < converted < served < 300
