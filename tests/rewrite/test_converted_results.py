"""Results on their way back to an old caller."""

import json

import pytest
from helpers.build import INTEGER, NUMBER, STRING, accepts, array, closed, record, tool
from helpers.serving import LocalProxy, manifest_of

OLD_OUTPUT = closed("rows", rows=array(closed("price", price=NUMBER, id=NUMBER)))
NEW_OUTPUT = record(
    "rows", rows=array(record("cents", cents=INTEGER, id=NUMBER, stock=INTEGER)), page=INTEGER
)
TO_CENTS = {"tool": "list", "result": "rows[].price", "to": "rows[].cents", "scale": 100}
NEW = {"rows": [{"cents": 1999, "stock": 2}], "page": 1}
OLD = {"rows": [{"price": 19.99}]}


def serving(old_output=OLD_OUTPUT, new_output=NEW_OUTPUT, convert=(TO_CENTS,), pin="1.0.0", mode="listed"):
    old, new = (
        tool(name, "", record(), **({"outputSchema": schema} if schema else {}))
        for name, schema in (("list", old_output), ("browse", new_output))
    )
    manifest = manifest_of(
        [old], [new], rename=[{"from": "list", "to": "browse", "mode": mode}], convert=convert
    )
    return LocalProxy(manifest, [new], pin=pin)


def text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value, indent=2)}


def returned(proxy, result):
    proxy.result = result
    return proxy.call("list")


def assert_did_run(result, cause):
    assert result["isError"]
    assert "structuredContent" not in result
    assert "did run" in result["content"][0]["text"]
    assert cause in result["content"][0]["text"]


@pytest.mark.parametrize("options", [{}, {"pin": None}, {"pin": None, "mode": "forward"}])
def test_the_structured_content_and_the_text_that_repeats_it_are_converted(options):
    proxy = serving(**options)
    result = returned(proxy, {"content": [text("One row."), text(NEW)], "structuredContent": NEW})
    assert (result["structuredContent"], result["content"][:2]) == (OLD, [text("One row."), text(OLD)])
    assert accepts(OLD_OUTPUT, result["structuredContent"])
    if "mode" not in options:
        assert proxy.tools()["list"]["outputSchema"] == OLD_OUTPUT


def test_numbers_stay_exact_and_are_checked_all_the_same():
    proxy = serving()
    proxy.result = (
        b'{"structuredContent":{"rows":[{"cents":123456789012345678901,"id":0.10000000000000000001}]}}'
    )
    reply = proxy.exchange("tools/call", {"name": "list"})
    assert b'"price":1234567890123456789.01' in reply
    assert b'"id":0.10000000000000000001' in reply
    assert_did_run(
        returned(proxy, b'{"structuredContent":{"rows":[{"id":0.10000000000000000001}]}}'), "price"
    )


def test_a_text_that_nearly_repeats_the_result_is_converted_and_other_json_is_not():
    content = [text({"rows": [{"cents": 1999}]}), text({"took": 5})]
    result = returned(serving(), {"content": content, "structuredContent": NEW})
    assert result["content"] == [text(OLD), text({"took": 5})]


def test_a_result_that_is_only_text():
    result = returned(serving(None, None), {"content": [text({"rows": [{"cents": 1999}]})]})
    assert result == {"content": [text(OLD)]}
    assert returned(serving(new_output=None), {"content": [text(NEW)]})["structuredContent"] == OLD
    assert_did_run(returned(serving(None, None), {"content": [text("1999 cents")]}), "not JSON")


def test_the_blocks_of_a_wrapped_list_are_converted():
    conversion = {"tool": "list", "result": "result[].price", "to": "result[].cents", "scale": 100}
    rows = [{"cents": 100}, {"cents": 250}]
    result = returned(
        serving(None, None, [conversion]),
        {"content": list(map(text, rows)), "structuredContent": {"result": rows}},
    )
    assert result["content"] == [text({"price": 1}), text({"price": 2.5})]


def test_a_result_that_cannot_be_given_in_its_old_form_says_that_the_call_ran():
    assert_did_run(
        returned(serving(), {"structuredContent": {"rows": [{"cents": "many"}]}}), "must be a number"
    )
    assert_did_run(returned(serving(convert=()), {"structuredContent": NEW}), "rows[].price is required")
    assert_did_run(returned(serving(convert=()), {"content": [text("Done.")]}), "no structured content")


def test_errors_pass_and_so_does_a_result_with_nothing_to_convert_or_check():
    failure = {"content": [text(NEW)], "isError": True}
    assert returned(serving(), failure) == failure
    unchanged = serving(closed(id=STRING), closed(id=STRING), convert=())
    unchanged.result = b'{ "structuredContent" : {"id": 1.50} }'
    assert unchanged.result in unchanged.exchange("tools/call", {"name": "list"})


def test_the_result_of_a_task_is_converted():
    proxy = serving()
    returned(proxy, {"task": {"taskId": "t"}})
    proxy.result = {"structuredContent": NEW}
    assert proxy.request("tasks/result", taskId="t")["structuredContent"] == OLD
    proxy.result = {"taskId": "t", "status": "completed", "result": {"structuredContent": NEW}}
    assert proxy.request("tasks/get", taskId="t")["result"]["structuredContent"] == OLD
