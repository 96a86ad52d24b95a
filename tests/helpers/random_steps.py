"""Seeded random plans, put together from every kind of step with no regard to a schema, and awkward values."""

from fractions import Fraction

from mcpver.migrations.declarations import Conversion
from mcpver.migrations.plan import Branch, Plan, PlannedStep, StepSource
from mcpver.migrations.steps.list_casts import FromList, Join, Split, ToList
from mcpver.migrations.steps.moves import Move, MoveValues, Nest, Unnest
from mcpver.migrations.steps.replace_values import Replacement, ReplaceValues
from mcpver.migrations.steps.scalar_casts import CastScalar, FromJson, ToJson
from mcpver.migrations.steps.scale import Scale
from mcpver.migrations.steps.select import SelectBranch
from mcpver.migrations.steps.supply import CopyValue, DropValue, FixValue, SupplyDefault
from mcpver.migrations.steps.time_casts import FromUnix, ToUnix
from mcpver.migrations.steps.value_editing import ABSENT, JSON_TYPES
from mcpver.support.field_path import EACH_ITEM, EACH_VALUE
from mcpver.support.json_value import normalise_numbers

NAMES = ["a", "a", "b", "k", "ss", "__proto__", "constructor", "toString", "length"]
# The Kelvin sign, the long s and both sharp ones are other spellings of the names above.
OTHER_KEYS = ["A", "\u212a", "\u017fs", "ß", "ẞ", "__PROTO__", "", "a.b"]
DECLARED = [None, True, 0, 1, 1.5, "", "a", "1", "toString", [], [1], {}, {"__proto__": {"a": 1}}]
FACTORS = ["100", "1000", "0.001", "60", "1024", "2.54", "1e-9", "1e15"]
NUMBERS = [0, 1, -1, 19.99, 1.005, 0.1 + 0.2, 1e-6, 1.5e-7, 5e-324, 2**53 - 1, -(2**53), 2**53 + 2]
TIMESTAMPS = [86_400, -86_400_000, -0.0005, -1e-6, -62_135_596_800, -62_135_596_801, 253_402_300_800]
TEXTS = [
    *["", " ", "a", "a,b", "a, b", ",", "true", "false", "True", "null", "toString", "__proto__"],
    *[
        "7",
        "7\n",
        " 7",
        "007",
        "+7",
        "-0",
        "7.0",
        "1.50",
        "1e3",
        "1E-7",
        ".5",
        "0x10",
        "٣",
        "NaN",
        "Infinity",
    ],
    *["9007199254740991", "9007199254740993", "0.10000000000000000001", "1e999", "1e-999", "0e999"],
    *['{"__proto__":{"a":1}}', '{"a":1,"a":2}', ' [1.50, "\\"[1e999"] ', "[9007199254740993]", "[1,]"],
    *["\ufeff1", '"\\ud800é"', "\ud800é", "😀\u2028\x7f\x00\n\\", "[" * 201 + "]" * 201],
]
MIGRATIONS = [Conversion(tool="t", param=name) for name in "wxyz"]


def random_number(chance):
    if chance.random() < 0.4:
        return chance.choice(NUMBERS + TIMESTAMPS)
    digits = chance.randrange(10 ** chance.randint(1, 16)) * chance.choice([1, 1, -1])
    return normalise_numbers(digits / 10 ** chance.choice([0, 0, 1, 2, 3, 6, 7, 12]))


def random_time(chance):
    parts = [
        ["2027", "2024", "1900", "1969", "0001", "0099", "9999", "0000"],
        ["-01-01", "-06-15", "-12-31", "-12-31", "-02-29", "-04-31", "-13-01", "-01-00"],
        ["", "T00:00:00", "T23:59:59", "t12:30:01", " 12:30:01", "T12:30", "T24:00:00", "T23:59:60"],
        ["", "", "", ".5", ".000", ".123", ".1230", ".0000001"],
        ["", "Z", "Z", "z", "+02:00", "-0530", "+23:59", "-00:00", "+24:00", "+00:60"],
    ]
    return "".join(chance.choice(choices) for choices in parts[: chance.choice([2, 5, 5, 5])])


def awkward_value(chance, depth=2):
    """Gives a value that Node reads as Python does: it has no 7.0, and no integer that would be rounded."""
    kind = chance.choice(["number", "text", "time", "declared", *(["list", "object"] if depth else [])])
    if kind == "list":
        return [awkward_value(chance, depth - 1) for _ in range(chance.choice([0, 1, 1, 2]))]
    if kind == "object":
        return random_object(chance, depth - 1)
    if kind == "number":
        return random_number(chance)
    return random_time(chance) if kind == "time" else chance.choice(TEXTS if kind == "text" else DECLARED)


def random_object(chance, depth):
    names = chance.sample(NAMES + OTHER_KEYS, chance.randint(0, 3))
    return {name: awkward_value(chance, depth) for name in names}


def random_names(chance):
    return tuple(chance.choices(NAMES, k=chance.choice([1, 1, 1, 2])))


def random_scope(chance):
    return chance.choice([(), (), (), (chance.choice(NAMES), chance.choice([EACH_ITEM, EACH_VALUE, 0]))])


def random_value_step(chance, path):
    types = frozenset(chance.sample(sorted(JSON_TYPES), 4)) if chance.random() < 0.2 else None
    separator, unit = chance.choice([",", ", ", "aa", "."]), chance.choice(["s", "ms"])
    factor, flag = Fraction(chance.choice(FACTORS)) ** chance.choice([1, -1]), chance.random() < 0.4
    choices = [
        *(CastScalar(path, types, target=to, source=to) for to in ("string", "number", "integer", "boolean")),
        Scale(path, types, factor=factor, to_integer=flag),
        ToJson(path, types),
        FromJson(path, types),
        ToList(path, types, wraps_lists=flag),
        FromList(path, types),
        Join(path, types, separator=separator),
        Split(path, types, separator=separator),
        ToUnix(path, types, unit=unit),
        FromUnix(path, types, unit=unit, is_date=flag),
    ]
    return chance.choice(choices)


def value_for(chance, step):
    """Gives a value of the kind that the step converts."""
    if isinstance(step, ToUnix):
        return random_time(chance)
    if isinstance(step, Scale | FromUnix):
        return random_number(chance)
    if isinstance(step, Join | FromList):
        return [awkward_value(chance, 0) for _ in range(chance.randint(0, 2))]
    if isinstance(step, CastScalar | FromJson | Split):
        return chance.choice([chance.choice(TEXTS), random_number(chance), str(random_number(chance))])
    return awkward_value(chance)


def random_step(chance, paths):
    """Adds to `paths` the places that the step reads or writes."""
    scope, names, other = random_scope(chance), random_names(chance), random_names(chance)
    path, declared = scope + names, chance.choice(DECLARED)
    if chance.random() < 0.55:
        paths.append(scope if scope and chance.random() < 0.3 else path)
        return random_value_step(chance, paths[-1])
    paths += [scope + other, path]
    unless = chance.choice([None, scope + random_names(chance)])
    sides = [chance.choice([*DECLARED, ABSENT, ABSENT]) for _ in range(6)]
    choices = [
        MoveValues(scope, (Move(names, other, overwrites=chance.random() < 0.3),)),
        MoveValues(scope, (Move(names, other), Move(other, names))),
        Nest(names),
        Unnest(names),
        SupplyDefault(path, unless, default=declared),
        CopyValue(path, unless, source=scope + other),
        DropValue(path),
        FixValue(path, declared),
        ReplaceValues(path, replacements=tuple(map(Replacement, sides[:3], sides[3:]))),
    ]
    return chance.choice(choices)


def random_planned_step(chance, paths):
    step = random_step(chance, paths)
    sources = tuple(StepSource(one, chance.choice([None, paths[-1]])) for one in chance.sample(MIGRATIONS, 2))
    return PlannedStep(step, sources, shows_age=chance.random() < 0.5, is_pin_only=chance.random() < 0.15)


def random_plan(chance):
    """Gives a plan, and the paths at which a call or a result should have values to meet its steps."""
    paths, branches = [], []
    is_split = chance.random() < 0.2
    for target in "uv" if is_split else "u":
        steps = [random_planned_step(chance, paths) for _ in range(chance.randint(1, 3))]
        result_steps = tuple(PlannedStep(planned.step.inverse(), ()) for planned in reversed(steps))
        if is_split:
            paths.append(random_names(chance))
            select = SelectBranch(paths[-1], chance.choice(DECLARED), is_default=chance.random() < 0.6)
            steps.insert(chance.randint(0, 1), PlannedStep(select, ()))
        branches.append(Branch(target=target, steps=tuple(steps), result_steps=result_steps))
    return Plan("tool", "t", tuple(branches)), paths


def random_arguments(chance, paths):
    arguments = random_object(chance, 1)
    for path in paths:
        if chance.random() < 0.7:
            arguments = with_value_at(chance, arguments, path)
    return arguments


def with_value_at(chance, holder, path):
    if not path:
        return awkward_value(chance)
    if path[0] in (EACH_ITEM, 0):
        return [with_value_at(chance, None, path[1:]) for _ in range(chance.randint(1, 2))]
    members = holder if isinstance(holder, dict) else random_object(chance, 0)
    name = chance.choice(NAMES) if path[0] == EACH_VALUE else path[0]
    return members | {name: with_value_at(chance, members.get(name), path[1:])}
