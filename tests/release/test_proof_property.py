"""Whatever the gate accepts, the runtime serves, and it does what the gate's coverage says.

Set MCPVER_PROOF_SEEDS to try more random releases than the suite does.
"""

import os
import random
from collections import Counter
from contextlib import suppress

from helpers.build import accepts
from helpers.gating import Gate
from helpers.random_migrations import random_release, random_value

from mcpver.migrations.steps.step import CannotConvertError
from mcpver.rewrite.aliases import build_current_view
from mcpver.rewrite.calls import resolve_call
from mcpver.rewrite.catalogue import Catalogue
from mcpver.rewrite.pins.builder import build_pinned_view
from mcpver.rewrite.results.conversion import find_result_conversion

SEEDS = int(os.environ.get("MCPVER_PROOF_SEEDS", "50"))
CALLS_PER_RELEASE = 8


def serve(view, tools, arguments, result):
    """Gives the resolved call, and the result as its caller gets it."""
    catalogue = Catalogue(view)
    catalogue.note("tool", tools, is_first=True)
    call = resolve_call(view, catalogue, "tool", "t", arguments)
    reply = {"content": [], "structuredContent": result}
    conversion = find_result_conversion(call, catalogue.find("tool", call.target))
    return call, conversion.apply(reply) if conversion else reply


def check_call(release, view, arguments, result, *, must_work):
    """Checks one old call and its result, and says what became of the call."""
    call, reply = serve(view, release.new, arguments, result)
    if call.refusal:
        assert not must_work, call.refusal
        return "refused"
    target = next(tool for tool in release.new if tool["name"] == call.target)
    assert accepts(target["inputSchema"], call.forwarded)
    if reply.get("isError"):
        assert not must_work, reply
    else:
        assert accepts(release.old["outputSchema"], reply["structuredContent"])
    return "forwarded"


def check_no_break_is_missed(release, manifest, arguments, result):
    """The runtime checks each value again, so this takes the plan alone. Only JSON text may hold a wrong value."""
    casts = {("result" in entry, entry.get("cast")) for entry in release.tables["convert"]}
    call = manifest.planner("tool").plan("t", "1.0.0").convert_call(arguments)
    assert call.branch
    if not call.refusal and (False, "from-json") not in casts:
        target = next(tool for tool in release.new if tool["name"] == call.branch.target)
        assert accepts(target["inputSchema"], call.arguments)
    if (True, "to-json") not in casts:
        with suppress(CannotConvertError):
            assert accepts(release.old["outputSchema"], call.branch.convert_result(result))


def check_release(seed):
    """Counts what became of one random release and its calls. Its breaks are taken to be signed off."""
    chance = random.Random(seed)
    release = random_release(chance)
    gate = Gate(release.old).check(release.new, release.tables)
    if any(finding.is_problem for finding in gate.blocking):
        return Counter(["misfit"])
    status = gate.coverage().status
    for finding in gate.blocking:
        if finding.witness and finding.side == "input":
            assert accepts(release.old["inputSchema"], finding.witness.value)
    counts = Counter([status, "signed off" if gate.blocking else "accepted"])
    manifest = gate.release().manifest()
    views = [build_pinned_view(manifest, "1.0.0").view, build_current_view(manifest)]
    if release.new[0]["name"] == "t" and status != "all":
        # Without a pin, the runtime cannot tell some of these calls from current ones, and passes them on.
        views.pop()
    for _ in range(CALLS_PER_RELEASE):
        arguments = random_value(chance, release.old["inputSchema"])
        result = random_value(chance, release.new[0]["outputSchema"])
        if accepts(release.old["inputSchema"], arguments) and accepts(release.new[0]["outputSchema"], result):
            if not gate.blocking:
                check_no_break_is_missed(release, manifest, arguments, result)
            for view in views:
                must_work = status == "all" or (status == "pinned" and view.pin)
                counts[check_call(release, view, arguments, result, must_work=must_work)] += 1
    return counts


def test_the_runtime_serves_what_the_gate_accepts():
    counts = Counter()
    for seed in range(SEEDS):
        try:
            counts += check_release(seed)
        except Exception as error:
            error.add_note(f"seed {seed}")
            raise
    assert counts["accepted"] > 0.4 * SEEDS, counts
    assert counts["all"] + counts["pinned"] > 0.2 * SEEDS, counts
    assert counts["forwarded"] > counts["refused"] > 0, counts
    assert counts["misfit"] > 0, counts
