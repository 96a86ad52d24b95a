"""The migration tables of mcpver.toml: what is refused, and that every form of them stays editable."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from mcpver.config.editing import with_migrations
from mcpver.config.reading import parse_config
from mcpver.migrations.declarations import Conversion, Removal, ValueChange
from mcpver.support.errors import McpverError

SERVER = '[server]\nname = "parcels"\n'
CONVERT = '[[convert]]\ntool = "search"\n'
PARAM = f'{CONVERT}param = "a"\n'
RENAME = '[[rename]]\nmode = "error"\n'
BRANCH = f'{RENAME}from = "a"\nto = "b"\n'


def parse(text):
    return parse_config(Path("mcpver.toml"), text)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (f'{PARAM}cast = "join"\nscale = 2', ":7: convert.scale: an entry has one operation"),
        (f"{CONVERT}drop = true", ":3: convert: give exactly one of param and result"),
        (f'{PARAM}result = "a"\ndrop = true', ":3: convert: give exactly one of param and result"),
        (f"{PARAM}values = []\ndrop = false", ":3: convert: it does nothing"),
        (f'{PARAM}to = "a"', ":6: convert.to: it is the old path"),
        (f'{PARAM}cast = "string"\nseparator = ";"', ":7: convert.separator: it belongs with the cast join"),
        (f'{PARAM}scale = 2\nunit = "ms"', ":7: convert.unit: it belongs with the cast to-unix"),
        (f'{PARAM}cast = "join"\nseparator = ""', ":7: convert.separator: it is empty"),
        (f'{PARAM}cast = "text"', ":6: convert.cast: invalid enum value 'text'; write \"boolean\" or"),
        *(
            (f"{PARAM}scale = {bad}", ":6: convert.scale: it must be a finite")
            for bad in (0, -1, "inf", "nan")
        ),
        (f'{PARAM}scale = "2"', ":6: convert.scale: a value of type str does not fit; write a number"),
        (
            f"{PARAM}values = [\n{{from = 1, to = 2}},\n{{from = 1.0}},\n]",
            ":8: convert.values: 1.0 is replaced twice",
        ),
        (
            f"{PARAM}values = {{a = 1}}",
            ":6: convert.values: a value of type object does not fit; write a list",
        ),
        (f"{PARAM}values = [{{to = 1}}]", ":6: convert.values: from is missing; add it, as any value"),
        (
            f'{CONVERT}result = "a"\nvalues = [{{from = 1, to = 3}}, {{from = 2, to = 3}}]',
            "1 and 2 become the same",
        ),
        (f'{CONVERT}result = "a"\nvalues = [{{from = 1}}, {{from = 2}}]', "1 and 2 become the same"),
        (f'{CONVERT}result = "a"\nkind = "prompt"\nscale = 2', ":5: convert.result: a prompt has no"),
        (f'{PARAM}drop = true\nto = "b"', ":7: convert.to: a value that is dropped"),
        (f'{CONVERT}param = "a..b"\ndrop = true', ':5: convert.param: "a..b" is not a path'),
        (f'{CONVERT}param = ""\ndrop = true', ':5: convert.param: "" is not a path'),
        (f'{CONVERT}param = "[].a"\ndrop = true', ":5: convert.param: arguments are an object"),
        (f'{CONVERT}param = "a[]"\ndefault = 1', ":6: convert.default: it needs a path that ends in a name"),
        (f'{PARAM}to = "items[].a"', ":6: convert.to: a cannot move to items[].a"),
        (f'{CONVERT}param = "items[].a"\nto = "item.a"', "would enter or leave a list"),
        (
            f'{CONVERT}param = "a[].x"\ncopy = "b[].x"',
            ":6: convert.copy: both paths must be in the same item",
        ),
        (f'{PARAM}copy = "a"', ":6: convert.copy: a value cannot be copied from itself"),
        (f"{PARAM}scale = 2\n{PARAM}scale = 3", ":7: convert: search.a has the same operation twice"),
        (
            f"{PARAM}default = 2027-06-01",
            ':6: convert.default: JSON has no dates or times; write it in quotes, as "2027-06-01"',
        ),
        (f"{PARAM}values = [{{from = 1, to = [12:00:00]}}]", ":6: convert.values: JSON has no dates"),
        (f"{PARAM}default = nan", ":6: convert.default: JSON has no nan"),
        (f"{PARAM}default = null", ":6: not valid TOML (Invalid value); TOML has no null"),
        (f'{PARAM}drop = true\nsunset = "soon"', ":7: convert.sunset:"),
        (
            f"{BRANCH}when = {{x = 1}}\n{BRANCH}when = {{y = 1}}",
            ":12: rename.when: a call of a could match both",
        ),
        (
            f"{BRANCH}when = {{x = 1, y = 2}}\n{BRANCH}when = {{y = 2, x = 1}}",
            ":8: rename: a is declared twice",
        ),
        (f"{BRANCH}when = {{x = 2027-06-01}}", ":7: rename.when: JSON has no dates"),
        (f'{BRANCH}when = {{"x[].y" = 1}}', ":7: rename.when: x[].y is inside a list"),
        (f'{BRANCH}family = "*"', ":7: rename.family: unknown key"),
        (f'{RENAME}from = "*"\nto = "b"', ":3: rename: a family has one *"),
        (f'{RENAME}from = "*_*"\nto = "*.*"', ":3: rename: a family has one *"),
        (f'{BRANCH}[[remove]]\ntool = "a"', ":7: remove: a is declared both removed and renamed"),
    ],
)
def test_an_entry_that_cannot_apply_is_refused_with_its_line(tables, message):
    with pytest.raises(McpverError) as refusal:
        parse(f"{SERVER}{tables}\n")
    assert message in refusal.value.message


@pytest.mark.parametrize(
    "tables",
    [
        f"{PARAM}default = false\n{PARAM}scale = 0.5",
        f'{PARAM}scale = 2\n{CONVERT}result = "a"\nscale = 2',
        f"{PARAM}values = [{{from = 1, to = 0}}, {{from = true, to = 0}}]",
        f'{CONVERT}param = "items[].a"\nto = "b"\n{CONVERT}param = "items[].c"\ncopy = "items[].a"',
        f'{CONVERT}param = "*"\nto = "arguments.*"',
        f"{BRANCH}when = {{x = 1}}\n{BRANCH}when = {{x = 2, y = 1}}\n{BRANCH}",
    ],
)
def test_entries_that_may_stand_together(tables):
    assert len(list(parse(f"{SERVER}{tables}\n").config.entries())) == tables.count("[[")


LINT = "# About lint.\n[lint]\ndisable = []\n"
INLINE = '{ tool = "search", param = "a", values = [{ from = 1, to = [2] }] }'
FORMS = {
    "inline": f"convert = [\n  # Why.\n  {INLINE},\n]\n{SERVER}{LINT}",
    "several lines": f"{SERVER}{PARAM}# Why.\nvalues = [\n  {{ from = 1, to = [\n[2]\n] }},\n]\n{LINT}",
    "sub-tables": f"{SERVER}{PARAM}# Why.\n[[convert.values]]\nfrom = 1\nto = 2\n[[convert.values]]\nfrom = 3\n{LINT}",
    "CRLF": f"{SERVER}{PARAM}# Why.\nvalues = [{{ from = 1, to = 2 }}]\n{LINT}".replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("edit", ["retire", "other values", "other operation", "delete"])
def test_each_form_of_an_entry_can_be_edited(form, edit):
    file = parse(FORMS[form])
    [old] = file.config.convert
    new, superseded = {
        "retire": (replace(old, retired=True), []),
        "other values": (replace(old, values=(ValueChange(True, 2),), to="b"), []),
        "other operation": (Conversion("search", "a", cast="string"), [old]),
        "delete": (Removal("other"), [old]),
    }[edit]
    edited = with_migrations(file, [new], superseded)
    assert list(parse(edited.text).config.entries()) == [new]
    assert "# Why." in edited.text
    assert LINT in edited.text.replace("\r\n", "\n")
