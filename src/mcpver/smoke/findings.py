"""Turns the prompts that regressed into findings."""

import msgspec
from msgspec.structs import replace

from mcpver.findings.finding import Finding
from mcpver.findings.subject import FindingSubject
from mcpver.smoke.result import PromptOutcome
from mcpver.smoke.server_change import ServerChange
from mcpver.support.phrasing import show_value

_LONGEST_PROMPT = 100


def build_finding(outcome: PromptOutcome, change: ServerChange, file: str) -> Finding:
    """Builds the finding for a prompt that regressed."""
    expectation, case = outcome.expectation, outcome.expectation.case
    name = _choose_tool_name(outcome)
    subject = FindingSubject("tool", name) if name else FindingSubject("server", "")
    expected = expectation.tool if expectation.tool != name else ""
    if outcome.rule == "arguments-changed":
        expected = f"{expectation.tool} with {show_value(expectation.arguments, 200)}"
    evidence = {
        "case": f"{file}:{case.line}",
        "expected": expected,
        "before": outcome.old.text if outcome.old else "",
        "now": outcome.new.text if outcome.new else "",
        "chance": outcome.remark,
    }
    return replace(
        subject.finding(
            outcome.rule, f"{show_value(case.prompt, _LONGEST_PROMPT)} {_describe_regression(outcome)}"
        ),
        fingerprint=_compute_fingerprint(outcome, change),
        evidence=tuple((label, text) for label, text in evidence.items() if text),
        facts={"file": file, "line": case.line, "prompt": case.prompt, "chosen": outcome.rival},
    )


def _describe_regression(outcome: PromptOutcome) -> str:
    match outcome.rule:
        case "expected-tool-gone":
            return "expects this tool, which is gone; if it has a new name, declare the rename"
        case "arguments-changed":
            return "now gets other arguments"
        case "needless-call" if outcome.rival:
            return f"needs no tool, and now goes to {outcome.rival}"
        case "needless-call":
            return "needs no tool, and now gets a call"
        case "routing-drifted" if outcome.new and outcome.new.facts["ranked_by"] == "definition":
            return f"is now closer to {outcome.rival}"
        case "routing-drifted" if outcome.rival:
            return f"is now closer to the description of {outcome.rival}"
    return f"now goes to {outcome.rival}" if outcome.rival else "no longer reaches it"


def _compute_fingerprint(outcome: PromptOutcome, change: ServerChange) -> str:
    """Identifies a regression by its case and by the tool's new definition. Counts, the rival and even the
    rule can differ from run to run, and a sign-off must survive that. It must not survive another edit
    of the tool, or of any tool if the case expects none.
    """
    expectation = outcome.expectation
    shown = change.new.tools.get(expectation.tool) if expectation.tool else change.new
    case = [expectation.case.prompt, expectation.tool, expectation.arguments]
    # Signing off a hint from the ranking does not sign off what a real model does.
    rule = outcome.rule if outcome.rule == "routing-drifted" else "choice-changed"
    return FindingSubject("tool", "").finding(rule, "", old=case, new=msgspec.to_builtins(shown)).fingerprint


def _choose_tool_name(outcome: PromptOutcome) -> str | None:
    """The baseline's tool that the prompt was for. If it was for none, the tool that now takes it."""
    expectation = outcome.expectation
    if expectation.case.tool in expectation.old_tools:
        return expectation.case.tool
    return expectation.old_tools[0] if expectation.old_tools else outcome.rival
