"""The GitHub Action with `command: status`."""

from helpers.action import github, run_action
from helpers.desk import FIND, REFUND, REFUND_ORDER
from helpers.reviewing import Reviewer
from helpers.running import http_mock


def test_it_watches_a_hosted_server(tmp_path):
    user, script, comments = Reviewer(tmp_path), {"tools": [FIND, REFUND]}, []
    with http_mock(lambda exchange: exchange.serve(script)) as (url, _), github(comments) as (api, _):
        user.write(".mcp.json", {"mcpServers": {"shop": {"type": "http", "url": url}}})
        code, summary = run_action(user.project, api, user.env, command="status")
        assert (code, summary.startswith("## Nothing to review"), comments) == (0, True, [])
        script["tools"] = [FIND, REFUND_ORDER]
        code, summary = run_action(user.project, api, user.env, command="status", servers="shop\n\n")
    assert (code, "refund_order" in summary, comments[0]["body"].endswith(summary)) == (1, True, True)


def test_inputs_stay_text(tmp_path):
    user, text = Reviewer(tmp_path), '"; touch ran; $(touch ran) `touch ran`'
    with github([]) as (api, _):
        for name in ("command", "lock", "servers"):
            assert run_action(user.project, api, user.env, **{"command": "status", name: text})[0] == 2
    assert not user.path("ran").exists()
