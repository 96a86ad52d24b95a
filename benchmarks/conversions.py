"""Measures how many labelled breaks of the corpus detection repairs, and how many declarations can.

The corpus's breaks.jsonl says what each break needs. A break counts as repaired if, with the migrations,
the gate's own proof leaves no finding at its place. A break of a whole tool counts as repaired if the tool has a
successor that fits; its parameters have labels of their own.

For the last column, the file declarations/SERVER/VERSION.toml adds migrations to that release, as
`manifest --migrations` does. A model wrote those files. They supply no value that the definitions give no reason for.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from corpus import consecutive_pairs, release, share

from mcpver.config.reading import read_migrations_file
from mcpver.release.gate.conversions import is_schema_break
from mcpver.release.gate.migration_findings import declaring_command
from mcpver.release.gate.validate_migrations import validate_migrations
from mcpver.release.history.accepted_guesses import accept_safe_guesses, with_migrations_added
from mcpver.release.history.transitions import compare_releases
from mcpver.release.store.records import Release, ReleaseStamp

# The labels of the breaks that a migration could repair, in principle.
CONVERTIBLE = (
    "rename only",
    "dispatcher",
    "split by a parameter",
    "type/unit converted",
    "enum values renamed",
    "moved into/out of an object",
    "default to inject",
    "newly required",
    "removed parameter to drop",
    "result reshaped",
)
DECLARATIONS = Path(__file__).with_name("declarations")
STAGES = ("accepted", "with proposals", "declared")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of the corpus")
    parser.add_argument(
        "--declarations", type=Path, default=DECLARATIONS, help="another folder of migrations"
    )
    parser.add_argument("--server", action="append", help="measure only this server; repeatable")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the conversions, and what is left")
    return parser.parse_args()


def read_breaks(corpus):
    breaks = defaultdict(list)
    for line in (corpus / "breaks.jsonl").read_text().splitlines():
        row = json.loads(line)
        if row["needs"] in CONVERTIBLE:
            breaks[row["server"], row["to_version"]].append(row)
    return breaks


def accept_proposals(guesses):
    """Declares all that was left out, as a person who agreed with everything would."""
    renames = [entry for guess in guesses.left_out for entry in guess.list_entries("forward")]
    if renames:
        guesses = accept_safe_guesses(with_migrations_added(guesses.transition, renames), "forward")
    return with_migrations_added(guesses.transition, [found.entry for found in guesses.proposed])


def accept_declarations(transition, path):
    declared = with_migrations_added(transition, list(read_migrations_file(path).config.entries()))
    return accept_safe_guesses(declared, "forward").transition


def list_remaining(row, transition):
    """Says why a labelled break is not repaired. Empty if it is."""
    name, place = row["tool"], row["path"]
    coverage = next((c for c in transition.comparison.coverage if (c.kind, c.name) == ("tool", name)), None)
    if coverage and not coverage.targets:
        return ["it has no declared successor"]
    migrations = transition.new.record.migrations
    if not any(entry.key.name == name for entry in migrations.entries()):
        return ["it has no migration"]
    misfits = validate_migrations(transition.old, transition.new.contract, migrations)
    reasons = [misfit.message for misfit in misfits if misfit.name == name]
    for finding in transition.comparison.findings:
        if finding.name == name and is_schema_break(finding) and place and overlaps(finding.place, place):
            reasons.append(finding.message)
    return reasons


def overlaps(left, right):
    short, long = sorted((left.replace("[]", ""), right.replace("[]", "")), key=len)
    return bool(short) and f"{long}.".startswith(f"{short}.")


def measure_release(server, old, new, arguments):
    """Gives the transition at each stage, and what was accepted and proposed."""
    releases = [Release(ReleaseStamp(version=version), release(server, version)) for version in (old, new)]
    transition = compare_releases(*releases)
    guesses = accept_safe_guesses(transition, "forward")
    stages = {"accepted": guesses.transition, "with proposals": accept_proposals(guesses)}
    path = arguments.declarations / server.name / f"{new}.toml"
    stages["declared"] = accept_declarations(transition, path) if path.exists() else guesses.transition
    return stages, guesses


def main():
    arguments = parse_arguments()
    report = print if arguments.verbose else lambda _line: None
    breaks = read_breaks(arguments.corpus)
    counts = defaultdict(Counter)
    conversions = Counter()
    for server, old, new in consecutive_pairs(arguments.corpus):
        if arguments.server and server.name not in arguments.server:
            continue
        # Releases with no convertible break run too, because a wrong conversion could be accepted there.
        stages, guesses = measure_release(server, old, new, arguments)
        for entry in guesses.transition.new.record.migrations.convert:
            conversions["accepted"] += 1
            report(f"accepted {server.name} {new}: {declaring_command(entry)}")
        for found in guesses.proposed:
            conversions["proposed"] += 1
            report(f"proposed {server.name} {new}: {declaring_command(found.entry)}")
        for row in breaks[server.name, new]:
            outcome = Counter(breaks=1)
            for stage, transition in stages.items():
                if reasons := list_remaining(row, transition):
                    report(f"left ({stage}) {' '.join(row.values())}: {reasons[0]}")
                else:
                    outcome[stage] += 1
            for group in (row["needs"], "all"):
                counts[group].update(outcome)
    print_table(counts)
    print(f"conversions accepted: {conversions['accepted']}; proposed: {conversions['proposed']}")


def print_table(counts):
    print(f"{'':30}", *(f"{stage:22}" for stage in STAGES))
    for group in (*CONVERTIBLE, "all"):
        print(
            f"{group:30}", *(f"{share(counts[group][stage], counts[group]['breaks']):22}" for stage in STAGES)
        )


if __name__ == "__main__":
    main()
