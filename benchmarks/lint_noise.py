"""Counts what `lint` says of each server's latest release, and how often it would fail a build."""

from collections import Counter

from corpus import corpus_argument, release, servers, versions

from mcpver.config.tables import LintConfig
from mcpver.lint.contracts import lint_contract
from mcpver.render.outline import group_findings


def main():
    arguments = corpus_argument(__doc__)
    for server in servers(arguments.corpus):
        contract = release(server, versions(server)[-1])
        linted = lint_contract(contract, server.name, LintConfig()).comparison
        entries = group_findings(linted.findings)
        counts = Counter(entry.first.level for entry in entries)
        print(
            f"{server.name:<22}{len(contract.tools):>4} tools: exit {int(linted.fails('review'))};",
            f"entries: {counts['breaking']} refused, {counts['review']} at risk, {counts['compatible']} advice",
        )
        for entry in entries if arguments.verbose else ():
            print(
                f"    {entry.first.rule} ({len(entry.findings)}): {', '.join(entry.subjects[:3])}: {entry.change}"
            )


if __name__ == "__main__":
    main()
