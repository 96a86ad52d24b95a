"""Scores rename detection against the corpus labels, and against pairs that are known to be unrelated."""

import random
from collections import Counter

from corpus import consecutive_pairs, corpus_argument, read, release, servers, share, versions

import mcpver

UNSCORED = {"gated", "gateway", "ambiguous"}
DECOYS_PER_SERVER = 300


def score_labels(corpus, report):
    counts = Counter()
    for server, old, new in consecutive_pairs(corpus):
        renames = [
            r for r in mcpver.compare(release(server, old), release(server, new)).renames if r.kind == "tool"
        ]
        tools, parameters = (
            [row for row in read(server / name) if (row["from_version"], row["to_version"]) == (old, new)]
            for name in ("renames.json", "param_renames.json")
        )
        score_tools(renames, tools, counts, report)
        unlabelled = {row["old"] for row in tools if row["kind"] == "merge" or UNSCORED & row.keys()}
        score_parameters([r for r in renames if r.old not in unlabelled], parameters, counts, report)
    return counts


def score_tools(renames, labels, counts, report):
    proposed = {rename.old: rename.new for rename in renames}
    for row in labels:
        if UNSCORED & row.keys():
            continue
        guess = proposed.get(row["old"])
        counts[row["kind"]] += 1
        counts["proposed"] += guess is not None
        if guess != row["new"]:
            report(f"{row['old']}: labelled {row['new']}, proposed {guess}")
        elif guess:
            counts[f"{row['kind']} found"] += 1


def score_parameters(renames, labels, counts, report):
    proposed = {(rename.old, *pair) for rename in renames for pair in rename.params.items()}
    labelled = {(row["tool"], row["old_param"], row["new_param"]) for row in labels}
    counts.update({"parameters": len(labelled), "parameters proposed": len(proposed)})
    counts["parameters found"] += len(labelled & proposed)
    for case in sorted(labelled ^ proposed):
        report(f"{'missed' if case in labelled else 'unlabelled'} parameter: {case}")


def score_decoys(corpus, report):
    """One release twice, less a different tool each time: one goes, another comes, and neither is renamed."""
    chance = random.Random(0)
    trials = mistakes = 0
    for server in servers(corpus):
        tools = release(server, versions(server)[-1]).tools
        pairs = [(a, b) for a in tools for b in tools if a is not b]
        for gone, fresh in chance.sample(pairs, min(len(pairs), DECOYS_PER_SERVER)):
            old, new = (
                mcpver.Contract(tools=tuple(t for t in tools if t is not out)) for out in (fresh, gone)
            )
            trials += 1
            for rename in mcpver.compare(old, new).renames:
                if rename.new == fresh["name"]:
                    mistakes += 1
                    report(f"decoy taken: {rename.old} to {rename.new} ({rename.confidence})")
    return mistakes, trials


def main():
    arguments = corpus_argument(__doc__)
    report = print if arguments.verbose else lambda _line: None
    counts = score_labels(arguments.corpus, report)
    decoys = score_decoys(arguments.corpus, report)
    print(
        "tool successors right:  ", share(counts["rename found"] + counts["merge found"], counts["proposed"])
    )
    print("renames found:          ", share(counts["rename found"], counts["rename"]))
    print("merges found:           ", share(counts["merge found"], counts["merge"]))
    print("parameter renames right:", share(counts["parameters found"], counts["parameters proposed"]))
    print("parameter renames found:", share(counts["parameters found"], counts["parameters"]))
    print("unrelated tools paired: ", share(*decoys))


if __name__ == "__main__":
    main()
