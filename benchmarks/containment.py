"""Scores the verdicts on labelled containment cases, each placed as one parameter's schema."""

import json
from collections import Counter

from corpus import corpus_argument, is_true, share

import mcpver

REFUSALS = {"input-narrowed", "parameter-required", "extras-closed", "null-dropped", "required-with-default"}


def tool(parameter):
    schema = {"type": "object", "properties": {"value": parameter}, "required": ["value"]}
    return {"name": "probe", "inputSchema": schema}


def verdict_of(findings):
    rules = {finding.rule for finding in findings}
    if rules & REFUSALS:
        return "narrowed"
    return "undecided" if rules & {"undecided", "schema-invalid"} else "contained"


def main():
    arguments = corpus_argument(__doc__)
    counts = Counter()
    for line in (arguments.corpus / "containment.jsonl").read_text(encoding="utf-8").splitlines():
        case = json.loads(line)
        old, new = tool(case["old"]), tool(case["new"])
        findings = mcpver.compare(mcpver.Contract(tools=(old,)), mcpver.Contract(tools=(new,))).findings
        verdict = verdict_of(findings)
        witnesses = [is_true(finding, old, new) for finding in findings if finding.witness]
        shortfalls = {
            "undecided": verdict == "undecided",
            "missed": verdict == "contained" and not case["contained"],
            "false alarm": verdict == "narrowed" and case["contained"],
            "false witness": not all(witnesses),
            "unproven": verdict == "narrowed" and not witnesses,
        }
        counts.update(shortfalls)
        counts.update({"cases": 1, "narrowings": not case["contained"], "witnesses": len(witnesses)})
        if arguments.verbose and any(shortfalls.values()):
            print(*(name for name, fell in shortfalls.items() if fell), line, [f.message for f in findings])
    print("decided:                        ", share(counts["cases"] - counts["undecided"], counts["cases"]))
    print("narrowings passed as compatible:", share(counts["missed"], counts["narrowings"]))
    print("narrowings with no witness:     ", share(counts["unproven"], counts["narrowings"]))
    print(
        "false alarms:                   ",
        share(counts["false alarm"], counts["cases"] - counts["narrowings"]),
    )
    print("false witnesses:                ", share(counts["false witness"], counts["witnesses"]))


if __name__ == "__main__":
    main()
