"""What decisions do to a server's approvals."""

from helpers.build import STRING, record, tool
from helpers.desk import FIND, REFUND
from helpers.guarding import accept_everything, lock_server
from msgspec.structs import replace

from mcpver.lock.acceptance import ReviewDecision, apply_decisions
from mcpver.lock.offer import Offer
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues

LOCAL = LocalValues(set)
SAME, NEXT = "1.0.0", "2.0.0"


def offer_of(version, *tools):
    definitions = {}
    for one in tools:
        definitions.setdefault(one["name"], []).append(one)
    return Offer(version=version, definitions={"tool": definitions})


def decide(locked, offer, **actions):
    pending = review_offer(locked, offer, LOCAL)
    decisions = [ReviewDecision(change, actions[change.name]) for change in pending if change.name in actions]
    return apply_decisions(locked, offer, LOCAL, pending, decisions).after


def test_an_earlier_wording_stays_approved_only_within_one_version():
    reworded = {**FIND, "description": "Search the catalogue of Ada's shop."}
    reshaped = {**reworded, "inputSchema": record(description=STRING)}
    for version, new, variants in ((SAME, reworded, (FIND,)), (NEXT, reworded, ()), (SAME, reshaped, ())):
        approval = accept_everything(lock_server([FIND]), offer_of(version, new), LOCAL).after.tools["find"]
        assert (approval.definition, approval.variants) == (new, variants)


def test_only_a_few_wordings_are_kept():
    locked = lock_server([FIND])
    for number in range(6):
        locked = decide(locked, offer_of(SAME, {**FIND, "title": f"Find {number}"}), find="accept")
    assert [variant["title"] for variant in locked.tools["find"].variants] == ["Find 4", "Find 3", "Find 2"]


def test_the_forms_of_different_clients_do_not_undo_each_other():
    offer = offer_of(NEXT, *({**FIND, "inputSchema": record(**{name: STRING})} for name in "ab"))
    update = accept_everything(lock_server([FIND]), offer, LOCAL)
    assert (update.waiting, len(update.after.tools["find"].definitions)) == ([], 2)


def test_a_missing_tool_is_optional_within_a_version_and_dropped_by_the_next():
    locked = lock_server([FIND, REFUND])
    assert decide(locked, offer_of(SAME, FIND), refund="accept").tools["refund"].optional
    offer = offer_of(NEXT, {**FIND, "title": "Find"})
    partly = decide(locked, offer, find="accept")
    wholly = decide(partly, offer, refund="accept")
    assert (partly.version, wholly.version, set(wholly.tools)) == (SAME, NEXT, {"find"})


def test_a_merge_with_a_denied_part_is_denied():
    label = record("label", label=STRING)
    locked = lock_server(
        [
            tool(f"{verb}_label", f"{verb.title()} a label of a repository.", label)
            for verb in ("create", "delete")
        ]
    )
    denied = replace(locked.tools["delete_label"], denied=True)
    locked = locked.with_approvals("tool", locked.tools | {"delete_label": denied})
    schema = record("method", "label", method={"type": "string", "enum": ["create", "delete"]}, label=STRING)
    offer = offer_of(NEXT, tool("label_write", "Create or delete a label of a repository.", schema))
    after = decide(locked, offer, create_label="accept")
    assert {name: one.denied for name, one in after.tools.items()} == {
        "delete_label": True,
        "label_write": True,
    }
    assert review_offer(after, offer, LOCAL) == []


def test_denying_a_rename_denies_both_names():
    after = decide(lock_server([REFUND]), offer_of(NEXT, {**REFUND, "name": "refund_order"}), refund="deny")
    assert {name: one.denied for name, one in after.tools.items()} == {"refund": True, "refund_order": True}
