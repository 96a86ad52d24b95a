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
    expectation, case = outcome.expectation, outcome.expectation.case
    name = (
        case.tool if case.tool in expectation.old_tools else next(iter(expectation.old_tools), outcome.rival)
    )
    subject = FindingSubject("tool", name) if name else FindingSubject("server", "")
    is_about_arguments = outcome.rule == "arguments-changed"
    wanted = f"{expectation.tool} with {show_value(expectation.arguments, 200)}" * is_about_arguments
    evidence = {
        "case": f"{file}:{case.line}",
        "expected": wanted or (expectation.tool if expectation.tool != name else ""),
        "before": outcome.before.text if outcome.before else "",
        "now": outcome.after.text if outcome.after else "",
        "chance": outcome.remark,
    }
    return replace(
        subject.finding(outcome.rule, f"{show_value(case.prompt, _LONGEST_PROMPT)} {_what_happens(outcome)}"),
        fingerprint=_fingerprint(outcome, change),
        evidence=tuple((label, text) for label, text in evidence.items() if text),
        facts={"file": file, "line": case.line, "prompt": case.prompt, "chosen": outcome.rival},
    )


def _what_happens(outcome: PromptOutcome) -> str:
    match outcome.rule:
        case "expected-tool-gone":
            return "expects this tool, which is gone; if it has a new name, declare the rename"
        case "arguments-changed":
            return "now gets other arguments"
        case "needless-call":
            return f"needs no tool, and now {f'goes to {outcome.rival}' if outcome.rival else 'gets a call'}"
        case "routing-drifted" if outcome.rival:
            return f"is now closer to the description of {outcome.rival}"
    return f"now goes to {outcome.rival}" if outcome.rival else "no longer reaches it"


def _fingerprint(outcome: PromptOutcome, change: ServerChange) -> str:
    """A sign-off must outlive the dice: counts, the rival and even the rule can differ from run to run.

    It must not outlive another edit of the tool. Where none is expected, any tool may be the cause.
    """
    expectation = outcome.expectation
    shown = change.new.tools.get(expectation.tool) if expectation.tool else change.new
    case = [expectation.case.prompt, expectation.tool, expectation.arguments]
    # Signing off a hint from the ranking does not sign off what a real model does.
    rule = outcome.rule if outcome.rule == "routing-drifted" else "choice-changed"
    return FindingSubject("tool", "").finding(rule, "", old=case, new=msgspec.to_builtins(shown)).fingerprint
