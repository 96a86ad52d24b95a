"""The pure parts: arguments, schemas, views, notices and events."""

import copy
import json
import random

import jsonschema
import msgspec
import pytest
from helpers.build import INTEGER, STRING, array, closed, record, tool
from helpers.clients import StdioClient, proxy
from helpers.project import GET, QUOTE, TRACK, Project, aliased
from helpers.running import ROOT, assert_refused, scripted

from mcpver.migrations.manifest import Manifest
from mcpver.protocol.event_stream import EventSplitter
from mcpver.rewrite.aliases import build_current_view, build_surface_view
from mcpver.rewrite.calls import resolve_call
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.lists import rewrite_page
from mcpver.rewrite.pins.builder import build_pinned_view
from mcpver.support.errors import McpverError


def alias_view(**rename):
    return build_current_view(manifest_with(rename=[{"from": "a", "to": "c", "mode": "listed", **rename}]))


def surface_view(params):
    """`params` has the server's path for each of the customer's."""
    pairs = {own: theirs for theirs, own in params.items()}
    return build_surface_view(manifest_with(surfaces={"acme": {"params": {"c": pairs}}}), "acme")


def listed_schema(view, server_schema):
    return rewrite_page(view, "tool", [tool("c", "", server_schema)], ())[-1]["inputSchema"]


@pytest.mark.parametrize(
    ("params", "given", "expected"),
    [
        ({"a": "b", "b": "a"}, {"a": 1, "b": 2}, {"a": 2, "b": 1}),
        ({"a": "b", "b": "c"}, {"a": 1, "b": 2}, {"b": 1, "c": 2}),
        ({"a": "b"}, {"a": None}, {"b": None}),
        ({"a": "b"}, {"a": 1, "b": 1.0}, {"b": 1}),
        ({"f": "g", "f.a": "f.b"}, {"f": {"a": 1}}, {"g": {"b": 1}}),
        ({"f": "g", "g.a": "g.b"}, {"f": {"a": 1}}, {"g": {"b": 1}}),
        ({"f": "g", "f.a": "g.b"}, {"g": {"a": 1}}, {"g": {"b": 1}}),
        ({"m.*.a": "m.*.b"}, {"m": {"x": {"a": 1}, "y": 2}}, {"m": {"x": {"b": 1}, "y": 2}}),
        ({"l[][].a": "l[][].b"}, {"l": [[{"a": 1}, None], 3]}, {"l": [[{"b": 1}, None], 3]}),
        ({"l[].a": "l[].b"}, {"l": {"a": 1}, "a": 2}, {"l": {"a": 1}, "a": 2}),
        (
            {"city": "address.city"},
            {"city": "x", "address": {"zip": 1}},
            {"address": {"zip": 1, "city": "x"}},
        ),
        ({"address": "address.line"}, {"address": "x"}, {"address": {"line": "x"}}),
        ({"f.a": "g.a"}, {"f": {"a": 1}}, {"g": {"a": 1}}),
    ],
)
def test_arguments_move(params, given, expected):
    original = copy.deepcopy(given)
    assert called(alias_view(params=params), "a", **given) == ("c", expected)
    assert given == original


@pytest.mark.parametrize(
    ("params", "given"),
    [
        ({"a": "b"}, {"a": 1, "b": True}),
        ({"a": "b"}, {"a": None, "b": 1}),
        ({"a": "c", "b": "c"}, {"a": 1, "b": 2}),
        ({"city": "address.city"}, {"city": "x", "address": "y"}),
    ],
)
def test_two_values_for_one_parameter_are_refused(params, given):
    assert "different values" in called(alias_view(params=params), "a", **given)


def test_a_constant_wins_in_any_spelling_and_at_any_depth():
    given = {"METHOD": "destroy", "method": "destroy", "o": {"Dry": False, "k": 1}, "p": 3}
    constants = {"method": "get", "o.dry": True, "p.q": 1}
    assert called(alias_view(set=constants), "a", **given)[1] == {
        "method": "get",
        "o": {"k": 1, "dry": True},
        "p": {"q": 1},
    }


def test_a_constant_wins_under_any_spelling_of_its_parent():
    assert called(alias_view(set={"o.dry": True}), "a", o={}, O={"dry": False})[1] == {"o": {"dry": True}}


@pytest.mark.parametrize("given", [{"Owner": 1}, {"ROWS": [{"code": 1}]}, {"rows": [{"sku": 1, "Code": 2}]}])
def test_a_hidden_parameter_is_refused_in_any_case_of_letters(given):
    params = {"driver": "owner", "rows[].sku": "rows[].code"}
    assert "There is no parameter" in called(surface_view(params), "c", **given)


def random_object(chance, depth, path):
    """Two schemas and two values, before and after renames at any depth, and those renames."""
    sides, params = [(closed(), {}), (closed(), {})], {}
    for old in chance.sample("abcd", chance.randint(1, 3)):
        new, is_list = chance.choice([old, old.upper()]), chance.random() < 0.4
        params |= {path + old: path + new} if new != old else {}
        if depth and chance.random() < 0.6:
            inner, more = random_object(chance, depth - 1, f"{path}{old}{'[]' * is_list}.")
            params |= more
        else:
            inner = [(INTEGER, chance.randrange(100))] * 2
        is_nullable = chance.random() < 0.3
        for (schema, value), (own, sample), name in zip(sides, inner, (old, new), strict=True):
            own, value[name] = (array(own), [sample, sample]) if is_list else (own, sample)
            schema["properties"][name] = {"anyOf": [own, {"type": "null"}]} if is_nullable else own
            schema["required"].append(name)
    return sides, params


@pytest.mark.parametrize("seed", range(100))
def test_the_listed_schema_is_the_inverse_of_the_moves(seed):
    ((old_schema, old_call), (new_schema, new_call)), params = random_object(random.Random(seed), 3, "")
    view = alias_view(params=params)
    assert called(view, "a", **old_call) == ("c", new_call)
    assert listed_schema(view, new_schema) == old_schema


def test_a_shared_definition_changes_only_where_it_was_renamed():
    node = {"$ref": "#/$defs/Node"}
    schema = {**record(a=node, b=node), "$defs": {"Node": closed("new", new=STRING, next=node), "Unused": {}}}
    shown = listed_schema(surface_view({"a.old": "a.new"}), schema)
    jsonschema.validate({"a": {"old": "x", "next": {"new": "y"}}, "b": {"new": "z"}}, shown)
    assert (list(shown["$defs"]), list(shown["properties"]["a"]["properties"])) == (["Node"], ["old", "next"])


def manifest_with(tools=("c",), surfaces=(), **migrations):
    listed = [{"name": name, "version": "1.0.0", "since": "1", "deprecated": False} for name in tools]
    fields = {"name": "s", "version": "1", "releases": [], "definitions": {}, "surfaces": dict(surfaces)}
    return msgspec.convert({**fields, "tools": listed, "migrations": migrations}, Manifest)


def called(view, name, **arguments):
    call = resolve_call(view, Catalogue(view), "tool", name, arguments)
    return call.refusal or (call.target, call.forwarded)


def test_chains_and_retired_names():
    view = build_current_view(
        manifest_with(
            rename=[
                {"from": "a", "to": "b", "mode": "forward", "params": {"x": "y"}, "set": {"op": "get"}},
                {"from": "b", "to": "c", "mode": "forward", "retired": True, "params": {"op": "method"}},
                {"from": "d", "to": "e", "mode": "forward"},
            ],
            rename_param=[{"tool": "c", "from": "y", "to": "z", "retired": True}],
            deprecate=[{"tool": "e", "replacement": "b", "retired": True}],
        )
    )
    assert called(view, "a", x=1, op="destroy") == ("c", {"z": 1, "method": "get"})
    assert called(view, "a", method="destroy", METHOD="destroy") == ("c", {"method": "get"})
    assert called(view, "b").startswith("b has been renamed. Use c instead, with")
    assert called(view, "c", y=1) == "The parameter y has been renamed. Use z."
    assert called(view, "d") == "d became e. e has been removed. Use c instead."
    assert rewrite_page(view, "tool", [tool("e"), tool("c")], ()) == [tool("c")]


def test_what_cannot_be_served_is_refused_at_the_start():
    circle = [{"from": a, "to": b, "mode": "forward"} for a, b in ("ab", "ba")]
    with pytest.raises(McpverError, match="cycle"):
        build_current_view(manifest_with(rename=circle))
    with pytest.raises(McpverError, match="leave a list"):
        build_current_view(manifest_with(rename_param=[{"tool": "c", "from": "l[].a", "to": "o.a"}]))
    with pytest.raises(McpverError, match="two tools"):
        build_surface_view(manifest_with(("c", "d"), {"acme": {"tools": {"c": "d"}}}), "acme")


def test_a_surface_may_be_written_from_the_customers_side():
    surface = {"tools": {"theirs": "c"}, "params": {"theirs": {"driver": "owner"}}}
    assert called(
        build_surface_view(manifest_with(surfaces={"acme": surface}), "acme"), "theirs", driver=1
    ) == (
        "c",
        {"owner": 1},
    )


def test_a_listed_alias_has_its_targets_hints_and_needs_no_history():
    rename = {"from": "a", "to": "c", "mode": "listed", "params": {"x": "y"}, "set": {"op": "get"}}
    target = tool(
        "c", "d" * 1024, record("op", "y", op=STRING, y=STRING), annotations={"destructiveHint": True}
    )
    [own, alias] = rewrite_page(build_current_view(manifest_with(rename=[rename])), "tool", [target], ())
    assert (own, alias["inputSchema"], alias["annotations"]) == (
        target,
        record("x", x=STRING),
        target["annotations"],
    )
    assert (len(alias["description"]), alias["description"][:13]) == (1024, "Deprecated: a")


def test_each_release_of_a_long_history_can_be_pinned(tmp_path):
    project = aliased(tmp_path)
    project.serve(
        tool("track_parcel", TRACK["description"], record("ref", ref=STRING, deep=STRING)), QUOTE, tool("new")
    )
    project.ok("rename", "parcel_id", "ref", "--param", "track_parcel")
    project.ok("release", "3.0.0")
    manifest = msgspec.json.decode(project.ok("manifest"), type=Manifest)
    for version, name, parameter in [
        ("1.0.0", "get_parcel", "id"),
        ("v2", "track_parcel", "parcel_id"),
        ("3.0.0", "track_parcel", "ref"),
    ]:
        view, gaps = build_pinned_view(manifest, version)
        assert (called(view, name, **{parameter: 1}), gaps) == (("track_parcel", {"ref": 1}), [])
        for newer in (called(view, "new"), called(view, name, deep=1)):
            assert isinstance(newer, str) == (version != "3.0.0")


def pin_between(tmp_path, old, new, migrations=""):
    project = Project.started(tmp_path, tool("t", "", old))
    project.serve(tool("t", "", new))
    project.add(migrations)
    return build_pinned_view(msgspec.json.decode(project.ok("manifest"), type=Manifest), "1.0.0")


def test_a_pin_knows_nested_parameters(tmp_path):
    old = record(a=STRING, rows=array(record(x=STRING, z=STRING)), free={"type": "object"})
    new = record(
        "a",
        a=STRING,
        rows=array(record(x=STRING, force=STRING)),
        free=record(k=STRING),
        more=record("m", m=STRING),
    )
    view, gaps = pin_between(tmp_path, old, new)
    assert [gap.text for gap in gaps if gap.needs_partial] == [
        "t has lost the parameter rows[].z",
        "t now requires a, which was optional",
    ]
    assert "force" not in json.dumps(rewrite_page(view, "tool", [tool("t", "", new)], ()))
    assert called(view, "t", rows=[{"x": 1}, {"Force": 1}]) == "t has no parameter force in this version."
    assert called(view, "t", Rows=[{"force": 1}]) == "t has no parameter force in this version."
    assert called(view, "t", free={"k": 1}) == ("t", {"free": {"k": 1}})


def test_a_pin_follows_a_renamed_parent_and_a_recursive_schema(tmp_path):
    def schema(parent, child):
        node = record(child, **{child: STRING, "next": {"$ref": "#/$defs/Node"}})
        return {
            **record(**{parent: record(child, **{child: STRING}), "tree": {"$ref": "#/$defs/Node"}}),
            "$defs": {"Node": node},
        }

    pairs = [("f", "g"), ("g.a", "b"), ("tree.a", "b")]
    migrations = "".join(
        f'[[rename_param]]\ntool = "t"\nfrom = "{old}"\nto = "{new}"\n' for old, new in pairs
    )
    view, gaps = pin_between(tmp_path, schema("f", "a"), schema("g", "b"), migrations)
    assert (gaps, called(view, "t", f={"a": 1}, tree={"a": 2})) == (
        [],
        ("t", {"g": {"b": 1}, "tree": {"b": 2}}),
    )


def test_a_pin_keeps_the_aliases_that_its_release_had(manifest):
    view, _ = build_pinned_view(msgspec.json.decode(manifest.read_bytes(), type=Manifest), "2.0.0")
    assert called(view, "get_parcel", id=1) == ("parcel_action", {"parcel_id": 1, "method": "get"})
    assert called(view, "find_parcels", client_ref=1) == ("find_parcels", {"sender_id": 1})
    assert called(view, "drop_parcel") == "drop_parcel has been renamed. Use cancel_parcel instead."
    assert {"get_parcel", "client_ref"} <= {use.old_param or use.old_name for use in view.watched()}
    page = [tool("parcel_action", "", record()), tool("find_parcels", "", record(sender_id=STRING))]
    listed = {one["name"]: one["inputSchema"] for one in rewrite_page(view, "tool", page, ())}
    assert list(listed) == ["parcel_action", "find_parcels"]
    assert "client_ref" not in json.dumps(listed)


def test_a_pin_is_checked_against_the_server_even_before_a_release(tmp_path):
    project = Project.started(tmp_path, GET, QUOTE, tool("book", "Book.", record(day=STRING, note=STRING)))
    server = scripted(
        tools=[
            tool("get_parcel", "", record("id", "zone", id=STRING, zone=STRING)),
            tool("book", "", record(day=STRING)),
        ]
    )
    assert_refused(
        project.run("proxy", "--config", "mcpver.toml", "--pin", "1.0.0", "--", *server),
        *(
            "the tool quote is gone",
            "get_parcel now requires zone",
            "book has lost the parameter note",
            "--partial",
        ),
    )
    with StdioClient(proxy("--pin", "1.0.0", "--partial", "--", *server), cwd=tmp_path) as client:
        assert list(client.open().tools()) == ["book"]


def test_a_stored_manifest_without_names_serves_all_but_pins():
    stored = ROOT / "tests/stored/project-format-1/manifest.json"
    manifest = msgspec.json.decode(stored.read_bytes(), type=Manifest)
    assert called(build_surface_view(manifest, "acme"), "get_parcel", id=1) == (
        "track_parcel",
        {"parcel_id": 1},
    )
    with pytest.raises(McpverError, match="write the manifest again"):
        build_pinned_view(manifest, "1.0.0")


@pytest.mark.parametrize("seed", range(60))
def test_events_split_alike_wherever_the_chunks_end(seed):
    chance = random.Random(seed)
    end, messages = chance.choice(["\n", "\r\n", "\r"]), [{"n": [n] * n} for n in range(5)]
    lines = []
    for message in messages:
        lines += [": hi"] * chance.randrange(2)
        lines += [
            *(f"data:{line}" for line in json.dumps(message, indent=chance.choice([None, 1])).split("\n")),
            "",
        ]
    stream = "".join(line + end for line in lines).encode()
    cuts = sorted(chance.sample(range(len(stream)), 30))
    splitter = EventSplitter()
    events = [e for a, b in zip([0, *cuts], [*cuts, None], strict=True) for e in splitter.feed(stream[a:b])]
    assert [json.loads(event.fields()[b"data"]) for event in events if b"data" in event.fields()] == messages
    assert b"".join(event.raw for event in events).rstrip() == stream.rstrip()
