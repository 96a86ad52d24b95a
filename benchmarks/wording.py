"""Scores the rules for edited descriptions against labels, and counts the changed tools that the guard holds."""

import argparse
import json
from collections import Counter
from pathlib import Path

from corpus import consecutive_pairs, release, share

import mcpver
from mcpver.diff.wording.doubt import may_mislead
from mcpver.lock.lock_file import approve_offer
from mcpver.lock.offer import read_offer
from mcpver.lock.review.lists import review_offer
from mcpver.lock.review.local_values import LocalValues


def build_contract(row, version):
    """Builds a server whose one tool has one version of the text, so that no schema explains the edit."""
    tool = {"name": row["tool"], "inputSchema": {"type": "object", "properties": {}}}
    if row["path"]:
        tool["inputSchema"]["properties"][row["path"]] = {"type": "string", "description": row[version]}
    else:
        tool["description"] = row[version]
    return mcpver.Contract(tools=(tool,))


def score_labels(path, verbose):
    counts = Counter()
    for line in path.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        [finding] = mcpver.compare(build_contract(row, "old"), build_contract(row, "new")).findings
        is_changed, is_major = row["label"] == "changed", finding.bump == "major"
        counts["changed"] += is_changed
        counts["major"] += is_major
        if is_changed:
            counts[f"changed and {finding.bump}"] += 1
            counts["changed and held"] += may_mislead(finding)
        if verbose and is_changed != is_major:
            print(f"    {row['label']}: {row['server']} {row['tool']}: {finding.message}")
    print(path.name)
    print("  majors that are labelled changed:", share(counts["changed and major"], counts["major"]))
    for outcome in ("major", "patch", "held"):
        print(
            f"  labelled changed, and {outcome}:", share(counts[f"changed and {outcome}"], counts["changed"])
        )


def count_held_tools(corpus):
    treatments, causes = Counter(), Counter()
    for server, old, new in consecutive_pairs(corpus):
        approved = approve_offer("", read_offer(release(server, old)))
        for change in review_offer(approved, read_offer(release(server, new)), LocalValues(tuple)):
            if change.kind == "tool" and change.approved and change.name in change.offered:
                treatments[change.treatment] += 1
                causes.update({finding.rule for finding in change.causes})
    print("changed tools that the guard holds:", share(treatments["held"], treatments.total()))
    print("  for:", ", ".join(f"{rule} {count}" for rule, count in causes.most_common()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of the corpus")
    parser.add_argument("labels", type=Path, nargs="*", help="more files like the corpus's wording.jsonl")
    parser.add_argument("-v", "--verbose", action="store_true", help="list each case that fell short")
    arguments = parser.parse_args()
    count_held_tools(arguments.corpus)
    for path in (arguments.corpus / "wording.jsonl", *arguments.labels):
        score_labels(path, arguments.verbose)


if __name__ == "__main__":
    main()
