"""The deprecation notice in `structuredContent`, which must never make a client refuse a result."""

import json

import jsonschema
import pytest
from helpers.build import STRING, tool
from helpers.clients import StdioClient, proxy
from helpers.official_clients import CLIENTS, results_of
from helpers.project import Project
from helpers.running import scripted

from mcpver.protocol.output_notice import has_room_for_notice
from mcpver.rewrite.notices import add_to_result, build_name_notice

OPEN = {"type": "object", "properties": {"status": STRING}}
CLOSED = OPEN | {"additionalProperties": False}
SENT = {"status": "sent"}


def behind_reference(schema):
    return {"type": "object", "$ref": "#/$defs/Out", "$defs": {"Out": schema}}


WITH_ROOM = [
    OPEN,
    OPEN | {"additionalProperties": {}},
    OPEN | {"unevaluatedProperties": True, "patternProperties": {"^x-": False}},
    behind_reference(OPEN),
    {"type": "object", "allOf": [OPEN, {"required": ["status"]}]},
]
WITHOUT_ROOM = [
    CLOSED,
    {"type": "object"},
    OPEN | {"additionalProperties": {"enum": ["a"]}},
    OPEN | {"unevaluatedProperties": False},
    OPEN | {"propertyNames": {"pattern": "^[a-z]"}},
    OPEN | {"maxProperties": 1},
    OPEN | {"patternProperties": {"^_": {"type": "integer"}}},
    OPEN | {"const": SENT},
    OPEN | {"not": {"minProperties": 2}},
    OPEN | {"dependentSchemas": {"status": CLOSED}},
    OPEN | {"anyOf": [CLOSED]},
    OPEN | {"allOf": [behind_reference(CLOSED)], "$defs": {"Out": CLOSED}},
    {"type": "object", "properties": {"_deprecated": {"type": "boolean"}}},
    behind_reference(CLOSED),
]


@pytest.mark.parametrize("schema", WITH_ROOM)
def test_schemas_with_room(schema):
    assert has_room_for_notice(schema)
    jsonschema.validate(SENT | {"_deprecated": "Deprecated"}, schema)


@pytest.mark.parametrize(
    "schema",
    [*WITHOUT_ROOM, None, OPEN | {"$ref": "other.json"}, behind_reference(OPEN | {"$ref": "#/$defs/Out"})],
)
def test_schemas_without_room(schema):
    assert not has_room_for_notice(schema)


@pytest.mark.parametrize("structured", [{"_deprecated": False}, [1], "text", None])
def test_only_an_object_without_the_key_gets_the_notice(structured):
    result = add_to_result(
        "tool", {"structuredContent": structured}, [build_name_notice("a", "b", None)], has_room=True
    )
    assert result["structuredContent"] == structured


def server_with(*tools):
    result = {"content": [], "structuredContent": SENT}
    return scripted(tools=list(tools), replies={"tools/call": {"result": result}})


def returning(name, schema):
    return tool(name, **({"outputSchema": schema} if schema else {}))


@pytest.fixture(scope="module")
def renamed(tmp_path_factory):
    """A proxy with an alias for each pair of an old and a current schema, and whether it gets the notice."""
    pairs = [(schema, schema, True) for schema in WITH_ROOM]
    pairs += [(OPEN, schema, False) for schema in WITHOUT_ROOM] + [(CLOSED, OPEN, False), (None, OPEN, False)]
    old = [returning(f"old_{number}", pair[0]) for number, pair in enumerate(pairs)]
    new = [returning(f"new_{number}", pair[1]) for number, pair in enumerate(pairs)]
    project = Project.started(tmp_path_factory.mktemp("renamed"), *old)
    for number in range(len(pairs)):
        project.add(f'[[rename]]\nfrom = "old_{number}"\nto = "new_{number}"\nmode = "listed"\n')
    command = proxy("--config", project.folder / "mcpver.toml", "--", *server_with(*new))
    return command, {f"old_{number}": pair[2] for number, pair in enumerate(pairs)}


@pytest.mark.parametrize("client", CLIENTS)
def test_official_clients_accept_every_result(client, renamed):
    command, expected = renamed
    results = results_of(client, [(name, {}) for name in expected], *command)
    assert ["_deprecated" in result["structuredContent"] for result in results] == list(expected.values())


def test_a_caller_who_has_not_listed_gets_the_same(renamed):
    command, expected = renamed
    with StdioClient(command) as client:
        notice = "Deprecated: old_0 will be removed. Use new_0 instead."
        assert client.open().call("old_0")["structuredContent"] == SENT | {"_deprecated": notice}
        assert {
            name: "_deprecated" in client.call(name)["structuredContent"] for name in expected
        } == expected
        assert client.call("new_0")["structuredContent"] == SENT


def test_a_deprecated_tool_needs_room_in_every_release(tmp_path):
    tools = [returning("always_open", OPEN), returning("once_closed", OPEN)]
    project = Project.started(tmp_path, tools[0], returning("once_closed", CLOSED))
    project.serve(*tools)
    for name in ("always_open", "once_closed"):
        project.ok("deprecate", name, "--sunset", "2099-01-01")
    project.run("approve", "--all", "--reason", "Planned")
    project.ok("release", "2.0.0")
    manifest = json.loads(project.ok("manifest"))
    (tmp_path / "new.json").write_text(json.dumps(manifest))
    assert manifest.pop("open_outputs") == ["always_open"]
    (tmp_path / "earlier.json").write_text(json.dumps(manifest))
    for flags, expected in [
        (("--manifest", "new.json"), [True, False]),
        (("--config", "mcpver.toml"), [True, False]),
        (("--manifest", "earlier.json"), [False, False]),
    ]:
        with StdioClient(proxy(*flags, "--", *server_with(*tools)), cwd=tmp_path) as client:
            results = [client.call(name)["structuredContent"] for name in ("always_open", "once_closed")]
            assert ["_deprecated" in result for result in results] == expected
    # A manifest that was written without the key is not out of date.
    config = tmp_path / "mcpver.toml"
    config.write_text(config.read_text().replace("[server]\n", '[server]\nmanifest = "earlier.json"\n'))
    assert "manifest-stale" not in project.ok("check", "--format", "json")
