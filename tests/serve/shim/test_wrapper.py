"""The shim's transport wrapper: it answers as the proxy does, and keeps nothing that it should not."""

import json
import os
import shutil
import subprocess

import pytest
from helpers.build import INTEGER, NUMBER, STRING, array, closed, record, tool
from helpers.running import SERVERS
from helpers.serving import LocalProxy, manifest_of
from helpers.shimmed import SUM, SUM_CONVERSIONS, SUM_RENAME, TOTAL
from msgspec.structs import replace

from mcpver.migrations.declarations import Migrations
from mcpver.protocol.contract import Contract
from mcpver.serve.shim.generate import generate_shim

HOSTILE = "`${x}` ' \" \\ */ /*: T */ /*:: U */ \u2028 \u2029 </script> <!-- \n\n\x00 😀 __proto__"
MODERN = {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}
MANIFEST_URI = "mcp://shop/version-manifest"
TREE = {**closed(name=STRING, children=array({"$ref": "#"})), "patternProperties": {"^x-": {}}}
EITHER = record(item={"anyOf": [closed("a", a=STRING), record("b", b=STRING)]})
REGION = {"type": "string", "x-mcp-header": "Region"}
OPEN = record(n=INTEGER)


def prompt(name, argument):
    return {"name": name, "description": "Greets.", "arguments": [{"name": argument, "required": True}]}


KEPT = [tool("plain"), tool("legacy", "x" * 1020, outputSchema=OPEN), tool("gone")]
OLD_TOOLS = [
    *KEPT,
    SUM,
    tool("get", HOSTILE, record("id", id=STRING), title="Get", outputSchema=OPEN),
    tool("__proto__", "", {"type": "object", "properties": {"__proto__": STRING}}),
    tool("hard"),
    tool("manage", "", record("action", action={"enum": ["add", "drop"]})),
    tool("tree", outputSchema=TREE),
    tool("either", outputSchema=EITHER),
    tool("search", "", record(q=STRING, old=STRING, seconds=NUMBER)),
    tool("locate", "", record(region=REGION)),
    tool("textual"),
]
NEW_TOOLS = [
    *KEPT,
    TOTAL,
    tool("fetch", "New.", record("key", key=STRING), outputSchema=OPEN, annotations={"title": "fetch it"}),
    tool("constructor", "", record(value=STRING)),
    tool("soft"),
    tool("add", annotations={"readOnlyHint": False, "destructiveHint": False}),
    tool("drop", annotations={"readOnlyHint": False, "destructiveHint": True}),
    tool("forest", outputSchema={"type": "object"}),
    tool("neither", outputSchema={"type": "object"}),
    tool("search", "", record(query=STRING, new=STRING, ms=NUMBER)),
    tool("place", "", record(zone=REGION)),
    tool("worded"),
]
NEW_PROMPTS = [prompt("greet", "person")]
MANIFEST = manifest_of(
    Contract(tools=tuple(OLD_TOOLS), prompts=(prompt("hello", "who"),)),
    Contract(tools=tuple(NEW_TOOLS), prompts=tuple(NEW_PROMPTS)),
    rename=[
        SUM_RENAME,
        {"from": "get", "to": "fetch", "mode": "listed", "params": {"id": "key"}, "sunset": "2099-01-01"},
        {"from": "__proto__", "to": "constructor", "mode": "listed", "params": {"__proto__": "value"}},
        {"from": "hard", "to": "soft", "mode": "error"},
        {"from": "manage", "to": "add", "mode": "listed", "when": {"action": "add"}},
        {"from": "manage", "to": "drop", "mode": "listed", "when": {"action": "drop"}},
        {"from": "tree", "to": "forest", "mode": "forward"},
        {"from": "either", "to": "neither", "mode": "forward"},
        {"from": "locate", "to": "place", "mode": "listed", "params": {"region": "zone"}},
        {"from": "textual", "to": "worded", "mode": "forward"},
        {"from": "hello", "to": "greet", "mode": "listed", "kind": "prompt", "params": {"who": "person"}},
    ],
    rename_param=[
        {"tool": "search", "from": "q", "to": "query"},
        {"tool": "search", "from": "old", "to": "new", "retired": True},
    ],
    deprecate=[{"tool": "legacy", "replacement": "fetch"}, {"tool": "gone", "retired": True}],
    convert=[
        *SUM_CONVERSIONS,
        {"tool": "search", "param": "seconds", "to": "ms", "scale": 1000},
        {"tool": "textual", "result": "count", "to": "total"},
    ],
)


def text(value, **options):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value, **options)}


def call(name, arguments=None, result=None, **params):
    given = {} if arguments is None else {"arguments": arguments}
    return "tools/call", {"name": name, **given, **params}, result or {"content": [text("Done.")]}


def structured(value, *content):
    return {"content": list(content or [text(value)]), "structuredContent": value}


def complete(name, argument):
    params = {"ref": {"type": "ref/prompt", "name": name}, "argument": {"name": argument, "value": "A"}}
    return "completion/complete", params, {"completion": {"values": []}}


EXCHANGES = [
    ("initialize", {}, {"capabilities": {"tools": {}}}),
    ("resources/list", {}, {"resources": []}),
    ("resources/templates/list", {}, {"resourceTemplates": []}),
    ("initialize", {}, {"capabilities": {"resources": {}}}),
    ("resources/list", {}, {"resources": [{"uri": "a:b", "name": "b"}], "tag": "1"}),
    ("resources/list", {"cursor": "2"}, {"resources": []}),
    ("resources/read", {"uri": MANIFEST_URI, "_meta": MODERN}, {}),
    ("resources/read", {"uri": "a:b"}, {"contents": []}),
    ("tools/list", {}, {}),
    ("prompts/list", {}, {}),
    ("prompts/get", {"name": "hello", "arguments": {"who": "Ann"}}, {"messages": []}),
    ("prompts/get", {"name": "hello", "arguments": {"who": "Ann", "person": "Bo"}}, {}),
    complete("hello", "who"),
    complete("greet", "person"),
    *(call(name) for name in ("plain", "unknown", "toString", "hard", "gone", "manage")),
    call("hard", _meta=MODERN),
    call("legacy", {}, structured({"n": 1})),
    call("get", {"id": HOSTILE}, structured({"n": 1})),
    call("get", {"id": "1"}, {"content": [text("No.")], "isError": True}),
    call("get", {"id": "1"}, {"resultType": "input_required", "requestState": "s"}),
    call("get", ["id"]),
    call("__proto__", {"__proto__": "x"}),
    call("manage", {"action": "drop"}),
    *(call("search", arguments) for arguments in ({"q": "a"}, {"query": "a"}, {"old": ""}, {"seconds": 1.5})),
    call("sum", {"price": 19.99, "skus": ["a", "b"]}, structured({"cents": 3998, "new": 1})),
    call("sum", {}, structured({"cents": 5}, text({"cents": 5}, indent=2), text("5"), text("Words."))),
    call("sum", {}, {"content": [text({"cents": 5})]}),
    call("sum", {}, structured({"cents": "many"})),
    call("sum", {}, {"content": [text("Words.")]}),
    call("tree", {}, structured({"name": "a", "x-y": 1, "age": 1, "children": [{"name": "b", "age": 2}]})),
    call("either", {}, structured({"item": {"b": "", "c": 1}})),
    call("textual", {}, {"content": [text({"total": 2}), text("Words.")]}),
    call("textual", {}, {"content": [text("Words.")]}),
    call("textual", {}, {"task": {"taskId": "7"}}),
    ("tasks/get", {"taskId": "7"}, {"status": "completed", "result": {"content": [text({"total": 2})]}}),
    ("tasks/result", {"taskId": "7"}, {"content": [text({"total": 2})]}),
    ("tasks/result", {"taskId": "8"}, {"content": [text({"total": 2})]}),
]
PRELUDE = """
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { withMigrations } from "./shim.mjs";
import { Rig, settle } from "./shim_rig.mjs";
const given = JSON.parse(readFileSync(0, "utf8"));
const get = { name: "get", arguments: { id: "secret" } };
const done = { content: [], structuredContent: {} };
const serve = ({ method }) => ({ result: method === "tools/list" ? { tools: given.tools } : done });
"""


def run_script(folder, script, *, manifest=MANIFEST, env=None, **given):
    (folder / "shim.mjs").write_text(generate_shim(manifest, "shim.mjs"))
    (folder / "script.mjs").write_text(PRELUDE + script)
    shutil.copy(SERVERS / "shim_rig.mjs", folder)
    run = subprocess.run(
        ["node", "--expose-gc", folder / "script.mjs"],
        input=json.dumps({"tools": NEW_TOOLS} | given),
        capture_output=True,
        encoding="utf-8",
        env=os.environ | (env or {}),
        timeout=120,
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def without_first_release(manifest):
    latest = manifest_of(Contract(tools=tuple(NEW_TOOLS), prompts=tuple(NEW_PROMPTS))).history["1.0.0"]
    return replace(manifest, history={"2.0.0": latest})


def with_only(name):
    """Keeps the migrations of one name, so that the file lacks the lines which only the others need."""
    kept = [migration for migration in MANIFEST.migrations.entries() if migration.key.name == name]
    return replace(MANIFEST, migrations=Migrations.of(kept))


def read_manifest_text(reply):
    for resource in reply.get("result", {}).get("contents", []):
        resource["text"] = json.loads(resource["text"])
    return reply


@pytest.mark.parametrize(
    ("manifest", "tools"),
    [
        pytest.param(MANIFEST, NEW_TOOLS, id="all tools"),
        pytest.param(without_first_release(MANIFEST), NEW_TOOLS, id="no old definitions"),
        pytest.param(MANIFEST, [one for one in NEW_TOOLS if one["name"] not in ("fetch", "add")], id="fewer"),
        pytest.param(MANIFEST, [*NEW_TOOLS, tool("get"), tool("hard"), tool("extra")], id="old names"),
        pytest.param(manifest_of(NEW_TOOLS), NEW_TOOLS, id="no migrations"),
        *(
            pytest.param(with_only(name), NEW_TOOLS, id=f"only {name}", marks=pytest.mark.slow)
            for name in sorted({migration.key.name for migration in MANIFEST.migrations.entries()})
        ),
    ],
)
def test_each_message_is_what_the_proxy_gives(tmp_path, manifest, tools):
    proxy = LocalProxy(manifest, tools, NEW_PROMPTS)
    script = """
    let result;
    const rig = new Rig(withMigrations, ({ method }) => ({ result: given.lists[method] ?? result }));
    for (const [method, params, own] of given.exchanges) {
      result = own;
      rig.received.length = 0;
      const reply = await rig.request(method, params);
      const forwarded = rig.received.filter(({ id }) => id === 1).map((message) => message.params);
      console.log(JSON.stringify([reply, forwarded]));
    }
    """
    lines = run_script(tmp_path, script, manifest=manifest, lists=proxy.lists, exchanges=EXCHANGES)

    for (method, params, result), line in zip(EXCHANGES, lines.strip().split("\n"), strict=True):
        proxy.result, proxy.received = result, []
        expected = json.loads(proxy.exchange(method, params) or json.dumps({"result": result}))
        reply, forwarded = json.loads(line)
        assert read_manifest_text(reply) == {"jsonrpc": "2.0", "id": 1} | read_manifest_text(expected), params
        # The proxy spares a server without resources the request for their list.
        assert forwarded == proxy.received or method.startswith("resources/"), params


def test_pages_on_separate_transports_list_each_alias_once(tmp_path):
    script = """
    const paged = ({ params }) => {
      const index = Number(params.cursor ?? 0);
      const nextCursor = index + 1 < given.tools.length ? String(index + 1) : undefined;
      return { result: { tools: [given.tools[index]], nextCursor } };
    };
    let cursor;
    do {
      const { result } = await new Rig(withMigrations, paged).request("tools/list", { cursor });
      for (const { name } of result.tools) console.log(name);
      cursor = result.nextCursor;
    } while (cursor);
    """
    assert run_script(tmp_path, script).split() == list(LocalProxy(MANIFEST, NEW_TOOLS).tools())


def test_the_list_is_read_once_for_each_caller_and_change_and_calls_keep_their_order(tmp_path):
    script = """
    const rig = new Rig(withMigrations, serve);
    rig.post(1, "tools/call", get);
    rig.post(2, "tools/call", { name: "plain" });
    rig.post(3, "tools/call", get);
    await settle();
    assert.deepEqual(rig.received.map(({ params }) => params.name), [undefined, "fetch", "plain", "fetch"]);
    assert.deepEqual(rig.sent.map(({ id }) => id), [1, 2, 3]);

    rig.received.length = 0;
    await rig.transport.send({ jsonrpc: "2.0", method: "notifications/tools/list_changed" });
    await rig.request("tools/call", get);
    await rig.request("tools/call", get, { authInfo: { token: "another" } });
    assert.deepEqual(rig.methods, ["tools/list", "tools/call", "tools/list", "tools/call"]);
    """
    run_script(tmp_path, script)


def test_a_caller_who_may_not_list_can_call_and_gets_no_manifest(tmp_path):
    script = """
    const error = { code: -32001, message: "Forbidden" };
    const rig = new Rig(withMigrations, (request) => request.method === "tools/list" ? { error } : serve(request));
    assert.match((await rig.request("tools/call", get)).result.content[0].text, /Use fetch/);
    assert.deepEqual((await rig.request("resources/read", { uri: given.uri })).error, error);

    const endless = new Rig(withMigrations, () => ({ result: { tools: [], nextCursor: "again" } }));
    assert.match((await endless.request("resources/read", { uri: given.uri })).error.message, /never ends/);
    """
    run_script(tmp_path, script, uri=MANIFEST_URI)


def test_a_cancelled_call_that_waits_for_the_list_never_runs(tmp_path):
    script = """
    const rig = new Rig(withMigrations, (request) => request.method === "tools/list" ? undefined : serve(request));
    rig.post(1, "tools/call", get);
    rig.post(2, "tools/call", { name: "plain" });
    const [{ id }] = rig.received;
    await rig.transport.send({ method: "notifications/message" }, { relatedRequestId: id });
    assert.deepEqual(rig.sendOptions, [{ relatedRequestId: 1 }]);

    rig.post(undefined, "notifications/cancelled", { requestId: 1 });
    await rig.transport.send({ id, result: { tools: [] } });
    await settle();
    assert.deepEqual(rig.received.slice(1).map(({ params }) => params.requestId ?? params.name), [id, 1, "plain"]);
    assert.deepEqual(rig.sent.map((message) => message.id), [undefined, 2]);
    """
    run_script(tmp_path, script)


@pytest.mark.parametrize(
    "ending", ['rig.post(undefined, "notifications/cancelled", { requestId: 1 })', "rig.transport.onclose()"]
)
@pytest.mark.parametrize("unanswered", ["tools/list", "tools/call"])
def test_nothing_is_kept_of_a_request_that_ended(tmp_path, unanswered, ending):
    script = """
    const rig = new Rig(withMigrations, (request) => request.method === given.unanswered ? undefined : serve(request));
    const watched = new WeakRef({});
    const isKept = async () => {
      await settle();
      rig.received.length = 0;
      gc();
      return watched.deref() !== undefined;
    };
    rig.post(1, "tools/call", { name: "get", arguments: watched.deref() });
    assert.equal(await isKept(), true);
    ENDING;
    assert.equal(await isKept(), false);
    assert.deepEqual(rig.sent, []);
    """
    run_script(tmp_path, script.replace("ENDING", ending), unanswered=unanswered)


def test_on_use_hears_of_deprecated_use_without_values_and_cannot_break_a_call(tmp_path):
    script = """
    const uses = [];
    const rig = new Rig((transport) => withMigrations(transport, { onUse: (use) => uses.push(use) }), serve);
    await rig.request("initialize", { clientInfo: { name: "desk\\n" + "x".repeat(99) } });
    await rig.request("tools/call", get, { authInfo: { token: "secret", clientId: "acme" } });
    await rig.request("tools/call", { ...get, requestState: "later round" });
    await rig.request("tools/call", { ...get, _meta: { "mcpver/replayed": true } });
    for (const name of ["plain", "search", "hard"]) await rig.request("tools/call", { name });
    await rig.request("tools/call", { name: "search", arguments: { q: "secret" } });
    console.log(JSON.stringify(uses));

    for (const onUse of [() => assert.fail("thrown"), () => Promise.reject(new Error("rejected"))]) {
      const failing = new Rig((transport) => withMigrations(transport, { onUse }), serve);
      assert.match((await failing.request("tools/call", get)).result.content[0].text, /Use fetch/);
    }
    """
    use = {"kind": "tool", "oldParameters": [], "refused": False, "client": "desk?" + "x" * 59, "caller": ""}
    assert json.loads(run_script(tmp_path, script)) == [
        use | {"name": "get", "target": "fetch", "oldName": "get", "caller": "acme"},
        use | {"name": "hard", "target": "soft", "oldName": "hard", "refused": True},
        use | {"name": "search", "target": "search", "oldName": "", "oldParameters": ["q"]},
    ]


def test_the_headers_of_an_old_call_must_repeat_its_arguments(tmp_path):
    script = """
    const rig = new Rig(withMigrations, serve);
    const errorOf = async (region, header) => {
      const headers = new Headers(header ? { "Mcp-Param-Region": header } : {});
      const params = { name: "locate", arguments: { region }, _meta: given.meta };
      return (await rig.request("tools/call", params, { request: { headers } })).error?.code;
    };
    assert.equal(await errorOf("eu", "eu"), undefined);
    assert.equal(await errorOf("é", "=?base64?w6k=?="), undefined);
    assert.equal(await errorOf(undefined, undefined), undefined);
    assert.equal(await errorOf("eu", "us"), -32020);
    assert.equal(await errorOf("eu", undefined), -32020);
    assert.equal(await errorOf(undefined, "eu"), -32020);
    """
    run_script(tmp_path, script, meta=MODERN)


def test_a_large_integer_in_a_text_is_never_rounded(tmp_path):
    script = """
    const content = [{ type: "text", text: '{"total": 2, "id": 9007199254740993}' }];
    const answer = (request) => (request.method === "tools/list" ? serve(request) : { result: { content } });
    const rig = new Rig(withMigrations, answer);
    const { result } = await rig.request("tools/call", { name: "textual" });
    assert.equal(result.isError, true);
    assert.match(result.content[0].text, /did run.*cannot hold exactly/);
    """
    run_script(tmp_path, script)


def test_wrapping_twice_converts_once_and_needs_no_process(tmp_path):
    script = """
    const saved = process;
    delete globalThis.process;
    const rig = new Rig((transport) => withMigrations(withMigrations(transport)), serve);
    globalThis.process = saved;
    await rig.request("tools/call", get);
    assert.deepEqual(rig.methods, ["tools/list", "tools/call"]);
    assert.throws(() => withMigrations({}), /takes a transport or a server/);
    """
    run_script(tmp_path, script)


@pytest.mark.parametrize(("value", "name"), [("1", "get"), ("0", "fetch"), ("", "fetch")])
def test_a_bare_server_gets_the_call_as_it_was_sent(tmp_path, value, name):
    script = """
    const rig = new Rig(withMigrations, serve);
    await rig.request("tools/call", get);
    console.log(rig.received.at(-1).params.name);
    """
    assert run_script(tmp_path, script, env={"MCPVER_BARE": value}).strip() == name
