"""Pins each breaking release of a corpus to the one before, and sends the pin each witness of a break."""

from collections import Counter

from corpus import consecutive_pairs, corpus_argument, release, share
from helpers.build import accepts
from helpers.serving import LocalProxy

import mcpver
from mcpver.app.publishing.manifest import manifest_of_sources
from mcpver.rewrite.servability import list_pin_gaps
from mcpver.sources.settings import SourceSettings
from mcpver.sources.spec import parse_source


def judge_witness(proxy, finding, old_tool, new_tools):
    """Says what became of one old call. It is "forwarded" if the break reached the server."""
    value = finding.witness.value
    if not accepts(old_tool["inputSchema"], value):
        return "never valid"
    outcome = proxy.outcome(old_tool["name"], **value)
    if isinstance(outcome, str):
        return "refused"
    name, arguments = outcome
    if not accepts(new_tools[name]["inputSchema"], arguments):
        return "forwarded"
    # The server takes this call, and would ignore a parameter or apply another default, unless it was changed.
    if finding.witness.kind != "rejected" and arguments == value:
        return "forwarded"
    return "served"


def measure_pair(server, old_version, new_version, totals, verbose):
    old, new = release(server, old_version), release(server, new_version)
    breaks = [finding for finding in mcpver.compare(old, new).findings if finding.level == "breaking"]
    if not breaks:
        return
    sources = [parse_source(str(server / f"{version}.json")) for version in (old_version, new_version)]
    manifest = manifest_of_sources(*sources, SourceSettings(), name=server.name, accept_as="error").manifest
    pin = manifest.releases[0]
    gaps = list_pin_gaps(manifest, pin)
    proxy = LocalProxy(manifest, new.tools, new.prompts or (), pin=pin, is_partial=True)
    totals["pairs"] += 1
    if not any(gap.needs_partial for gap in gaps):
        totals["start"] += 1
        if gaps:
            totals["warn"] += 1
    if proxy.tools():
        totals["partial"] += 1
    totals["old tools"] += len(old.tools)
    totals["kept tools"] += len(proxy.tools())
    old_tools = old.callables("tool")
    for finding in breaks:
        if finding.witness and finding.witness.side == "input" and finding.name in old_tools:
            verdict = judge_witness(proxy, finding, old_tools[finding.name], new.callables("tool"))
            totals[verdict] += 1
            if verbose and verdict in ("forwarded", "never valid"):
                print(
                    server.name, new_version, finding.rule, finding.name, finding.path, finding.witness.value
                )


if __name__ == "__main__":
    options = corpus_argument(__doc__)
    totals = Counter()
    for pair in consecutive_pairs(options.corpus):
        measure_pair(*pair, totals, options.verbose)
    print(f"pins that start: {share(totals['start'], totals['pairs'])}; {totals['warn']} of them warn")
    print(f"pins that start with --partial, and list a tool: {share(totals['partial'], totals['pairs'])}")
    print(f"tools kept with --partial: {share(totals['kept tools'], totals['old tools'])}")
    verdicts = ("refused", "served", "forwarded", "never valid")
    print("witnesses:", ", ".join(f"{totals[verdict]} {verdict}" for verdict in verdicts))
