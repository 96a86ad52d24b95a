"""`mcpver accept --keep-names` for the parameters of a tool that kept its own name."""

import asyncio
import json
import os
import sys

import mcp
import pytest
from helpers.build import INTEGER, STRING, record, text, tool
from helpers.desk import REFUND, REFUND_ORDER
from helpers.guarding import LocalGuard, is_held, lock_server, write_lock
from helpers.reviewing import Reviewer
from helpers.running import MCPVER, QUIET, SERVERS

from mcpver.lock.acceptance import ReviewDecision, apply_decisions
from mcpver.lock.offer import Offer
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues
from mcpver.lock.review.settled import list_settled_names
from mcpver.support.errors import McpverError

LOCAL = LocalValues(set)
ELEMENT = text(description="The element's reference from the snapshot.")
BUTTON = text(description="The mouse button to press.")


def click(element="ref", button="button", name="click"):
    return tool(name, "Click on a page.", record(element, **{element: ELEMENT, button: BUTTON}))


def decide(locked, action, *definitions, kind="tool"):
    offered = {one["name"]: [one] for one in definitions}
    offer = Offer(version=f"{locked.version}.1", definitions={kind: offered})
    pending = review_offer(locked, offer, LOCAL)
    decisions = [ReviewDecision(change, action) for change in pending]
    return apply_decisions(locked, offer, LOCAL, pending, decisions).after


@pytest.fixture
def serve(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return lambda locked, *tools, **lists: LocalGuard(
        write_lock(tmp_path / "mcpver.lock", locked), list(tools), **lists
    )


@pytest.fixture
def kept():
    return decide(lock_server([click()]), "keep-names", click("target"))


def test_the_old_parameter_is_listed_and_the_new_one_refused(kept, serve):
    guard = serve(kept, click("target"))
    assert guard.tools() == {"click": click()}
    assert guard.outcome("click", ref="e1", button="left") == {"target": "e1", "button": "left"}
    for arguments in ({"target": "e1"}, {"ref": "e1", "target": "e2"}, {"ref": "e1", "Target": "e2"}):
        assert guard.call("click", **arguments)["isError"]
    guard.offer(click("selector"))
    assert is_held(guard.tools()["click"])


@pytest.mark.parametrize("action", ["accept", "keep-names"])
@pytest.mark.parametrize(
    ("later", "sent"),
    [
        (click("target") | {"title": "Click"}, {"target": "e1", "button": "left"}),
        (click("selector"), {"selector": "e1", "button": "left"}),
        (click("target", "mouse_button"), {"target": "e1", "mouse_button": "left"}),
        (click("target", name="click_element"), {"target": "e1", "button": "left"}),
        (click("selector", name="click_element"), {"selector": "e1", "button": "left"}),
    ],
)
def test_it_follows_what_is_accepted_later(kept, serve, action, later, sent):
    guard = serve(decide(kept, action, later), later)
    assert guard.tools() == {"click": click()}
    assert guard.outcome("click", ref="e1", button="left") == sent
    assert guard.received[-1]["name"] == later["name"]


def test_it_ends_when_the_server_goes_back_or_drops_the_tool(kept):
    assert decide(kept, "accept", click()).kept_names == {}
    assert decide(kept, "accept").kept_names == {}


def test_a_denial_wins(kept, serve):
    offer = Offer(version=kept.version, definitions={"tool": {"click": [click("target")]}})
    for item in list_settled_names(kept, offer):
        if item.kind == "tool":
            update = apply_decisions(kept, offer, LOCAL, [], [ReviewDecision(item, "deny")])
            assert update.outcomes == {("tool", "click"): "denied"}
            assert serve(update.after, click("target")).tools() == {}


def test_a_kept_tool_name_keeps_a_parameter_only_when_asked(serve):
    locked = decide(lock_server([click()]), "keep-names", click(name="click_element"))
    later = click("target", name="click_element")
    assert serve(decide(locked, "accept", later), later).tools() == {"click": click("target")}
    locked = decide(locked, "keep-names", later)
    assert serve(locked, later).outcome("click", ref="e1") == {"target": "e1"}
    back = click("target")
    assert serve(decide(locked, "accept", back), back).outcome("click", ref="e1") == {"target": "e1"}


def test_a_member_follows_the_parameter_around_it(serve):
    def fill(outer, inner):
        items = {"type": "array", "description": "The fields.", "items": record(inner, **{inner: ELEMENT})}
        return tool("fill", "Fill in a form.", record(outer, **{outer: items}))

    locked = lock_server([fill("fields", "ref")])
    for outer, inner in (("fields", "target"), ("form_fields", "target"), ("form_fields", "ref")):
        locked = decide(locked, "keep-names", fill(outer, inner))
        guard = serve(locked, fill(outer, inner))
        assert guard.outcome("fill", fields=[{"ref": "e1"}]) == {outer: [{inner: "e1"}]}
        assert guard.call("fill", fields=[{"target": "e1"}])["isError"]


def test_a_default_is_sent_if_the_new_parameter_is_required(serve):
    button = BUTTON | {"default": "left"}
    old = tool("click", "Click on a page.", record(button=button))
    new = old | {"inputSchema": record("mouse_button", mouse_button=button)}
    guard = serve(decide(lock_server([old]), "keep-names", new), new)
    assert guard.outcome("click") == {"mouse_button": "left"}


def test_a_prompt_keeps_an_argument(serve):
    old, new = (
        {"name": "rate", "arguments": [{"name": name, "description": "The product.", "required": True}]}
        for name in ("product", "product_id")
    )
    guard = serve(decide(lock_server(prompts=[old]), "keep-names", new, kind="prompt"), prompts=[new])
    assert guard.request("prompts/list") == {"prompts": [old]}
    guard.request("prompts/get", name="rate", arguments={"product": "7"})
    assert guard.received == [{"name": "rate", "arguments": {"product_id": "7"}}]


def test_it_is_not_kept_if_old_calls_may_not_work(kept):
    stricter = click("target")
    stricter["inputSchema"] = record("target", "pin", target=ELEMENT, button=BUTTON, pin=INTEGER)
    with pytest.raises(McpverError, match="may not work with its new definition: pin"):
        decide(lock_server([click()]), "keep-names", stricter)
    with pytest.raises(McpverError, match="first give up the old name click"):
        decide(kept, "accept", stricter)


@pytest.mark.parametrize("value", [INTEGER, STRING, {"type": "array", "items": INTEGER}])
@pytest.mark.parametrize("names", [("timeout_seconds", "timeout_ms"), ("timeout", "timeout_ms")])
def test_a_parameter_whose_unit_may_have_changed_is_not_followed(value, names):
    described = value | {"description": "How long to wait."}
    old, new = (tool("wait", "Wait for a page.", record(name, **{name: described})) for name in names)
    with pytest.raises(McpverError, match="may not work"):
        decide(lock_server([old]), "keep-names", new)


@pytest.mark.slow
def test_the_official_client_uses_the_old_names_over_stdio(tmp_path):
    user = Reviewer(tmp_path, [click(), REFUND])
    launch = [sys.executable, str(SERVERS / "echoing.py"), str(tmp_path / "script.json")]
    user.lock.unlink()
    user.configure(".mcp.json", shop=launch)
    assert user.mcpver("lock", "--connect").returncode == 0
    guard = ["guard", "--lock", str(user.lock), "--server", "shop", "--", *launch]
    user.configure(".mcp.json", shop=["mcpver", *guard])
    user.offer(click("target"), REFUND_ORDER)
    user.accept(*user.fingerprints().values(), "--keep-names")

    async def use(*calls):
        program, *arguments = map(str, [*MCPVER, *guard])
        environment = {**os.environ, **QUIET, **user.env}
        server = mcp.StdioServerParameters(command=program, args=arguments, env=environment)
        async with mcp.Client(server) as client:
            tools = (await client.list_tools()).tools
            results = [await client.call_tool(*call) for call in calls]
        listed = {one.name: set(one.input_schema["properties"]) for one in tools}
        return listed, [None if one.is_error else json.loads(one.content[0].text) for one in results]

    old_calls = ["click", {"ref": "e1"}], ["refund", {"order": "7"}]
    new_calls = ["click", {"target": "e1"}], ["refund_order", {"order": "7"}]
    listed, echoed = asyncio.run(use(*old_calls, *new_calls))
    assert listed == {"click": {"ref", "button"}, "refund": {"order"}}
    assert echoed == [*new_calls, None, None]

    [server] = user.status("-v")["servers"]
    user.accept(*(one["fingerprint"] for one in server["settled"] if one["successors"]))
    listed, echoed = asyncio.run(use(*new_calls))
    assert listed == {"click": {"target", "button"}, "refund_order": {"order"}}
    assert echoed == list(new_calls)
