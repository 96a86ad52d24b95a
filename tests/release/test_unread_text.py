"""Text that no rule reads is the same change for `check` as for `diff`."""

from helpers.build import INTEGER, STRING, record, text, tool
from helpers.gating import Gate

from mcpver.diff.contract.attached_text import attach_new_text
from mcpver.diff.contract.contracts import compare_contracts
from mcpver.protocol.contract import Contract

FIND = tool("find", "Find parcels.", record(query=STRING))
UNUSED = {"$defs": {"Note": text(description="Read this first.")}}


def test_an_unused_definition_is_a_patch():
    new = {**FIND, "inputSchema": FIND["inputSchema"] | UNUSED}
    verdict = Gate(FIND).check([new]).verdict
    contracts = Contract(tools=(FIND,)), Contract(tools=(new,))
    assert verdict.comparison.findings == attach_new_text(compare_contracts(*contracts), *contracts).findings
    assert [finding.rule for finding in verdict.comparison.findings] == ["metadata-changed"]
    assert (verdict.proposed.text, verdict.blocking) == ("1.0.1", [])


def test_it_changes_no_fingerprint_that_a_sign_off_names():
    stricter = record(query=INTEGER)
    without, beside = (
        Gate(FIND).check([{**FIND, "inputSchema": schema}]).verdict.blocking
        for schema in (stricter, stricter | UNUSED)
    )
    assert without
    assert beside == without
