"""Runs every consecutive pair of releases, and checks each witness with an independent validator."""

from collections import Counter

from corpus import consecutive_pairs, corpus_argument, is_true, release, servers, share, versions

import mcpver
from mcpver.protocol.contract import prompt_as_tool


def callables(contract):
    prompts = {("prompt", prompt["name"]): prompt_as_tool(prompt) for prompt in contract.prompts or ()}
    return {("tool", tool["name"]): tool for tool in contract.tools} | prompts


def main():
    arguments = corpus_argument(__doc__)
    counts = Counter()
    for server in servers(arguments.corpus):
        for version in versions(server):
            counts["releases"] += 1
            counts["noisy"] += bool(
                mcpver.compare(release(server, version), release(server, version)).findings
            )
    for server, *pair in consecutive_pairs(arguments.corpus):
        old, new = (release(server, version) for version in pair)
        comparison = mcpver.compare(old, new)
        before, after = callables(old), callables(new)
        successors = {(rename.kind, rename.old): (rename.kind, rename.new) for rename in comparison.renames}
        counts["pairs"] += 1
        for finding in comparison.findings:
            is_break = finding.side is not None and finding.level == "breaking"
            counts.update({"breaks": is_break, "undecided": finding.rule == "undecided"})
            key = (finding.kind, finding.name)
            true = finding.witness and is_true(finding, before[key], after[successors.get(key, key)])
            counts.update(
                {
                    "witnesses": bool(finding.witness),
                    "proven": bool(is_break and true),
                    "false": true is False,
                }
            )
            if arguments.verbose and (true is False or (is_break and not true)):
                print(server.name, *pair, finding.name, finding.message, finding.witness)
    print("pairs compared:                   ", counts["pairs"])
    print("releases that differ from themselves:", share(counts["noisy"], counts["releases"]))
    print("schema breaks with a witness:     ", share(counts["proven"], counts["breaks"]))
    print("false witnesses:                  ", share(counts["false"], counts["witnesses"]))
    print("undecided findings:               ", counts["undecided"])


if __name__ == "__main__":
    main()
