"""Measures `smoke`: the ranking on real tool lists, and the trials on simulated models.

The prompts are model-labelled. Every alarm between two real releases counts as a false one.
"""

import random
import re
import tomllib
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path

from corpus import corpus_argument, read, release, share, versions
from helpers.providers import simulated_run
from msgspec.structs import replace

from mcpver.migrations.declarations import Migrations, NameChange
from mcpver.smoke.embedder import Embedder
from mcpver.smoke.offer import build_offer
from mcpver.smoke.ranking import PromptRanker
from mcpver.smoke.result import PromptsFile, SmokeCase
from mcpver.smoke.server_change import ServerChange

PROMPT_SETS = tomllib.loads(Path(__file__).with_name("smoke_prompts.toml").read_text(encoding="utf-8"))
REWORDED = PROMPT_SETS.pop("reworded")
BLUR = "Perform an operation with the given parameters."
RUNS = 1_000


def outcomes(old, new, prompts, embedder, renames=()):
    change = ServerChange(old, new, Migrations(rename=tuple(renames)))
    cases = tuple(SmokeCase(prompt=text, tool=name) for name, text in prompts.items() if name in old.tools)
    expectations = change.expectations(PromptsFile("", cases))
    ranker = PromptRanker(change, embedder)
    return [ranker.rank(e) for e in expectations if not e.is_removed]


def described(offer, descriptions):
    edited = {name: replace(offer.tools[name], description=text) for name, text in descriptions.items()}
    return replace(offer, tools=offer.tools | edited)


def with_a_typo(text, dice):
    word = dice.choice(list(re.finditer(r"[a-z]{4,}", text[:200], re.IGNORECASE)))
    at = dice.randrange(word.start() + 1, word.end() - 1)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def real_releases(corpus, prompt_set, embedder, verbose):
    counts = Counter()
    for name, prompts in prompt_set.items():
        server = corpus / name
        offers = [(version, build_offer(release(server, version))) for version in versions(server)]
        rows = read(server / "renames.json") if (server / "renames.json").exists() else []
        for (_, old), (version, new) in pairwise(offers):
            renames = [
                NameChange(r["old"], r["new"], "error")
                for r in rows
                if r["to_version"] == version and r.get("new")
            ]
            found = [
                o for o in outcomes(old, new, prompts, embedder, renames) if o.rule or (o.old and o.old.works)
            ]
            alarms = [outcome for outcome in found if outcome.rule]
            is_reworded = [t.description for t in old.tools.values()] != [
                t.description for t in new.tools.values()
            ]
            if found and is_reworded:
                counts.update(pairs=1, failed=bool(alarms), prompts=len(found), alarms=len(alarms))
                counts.update(by_a_new_tool=sum(outcome.rival not in old.tools for outcome in alarms))
            for outcome in alarms if verbose else ():
                print(f"    {name} {version}: {outcome.expectation.case.prompt}: {outcome.new.text}")
    print(f"Real releases whose descriptions differ: exit 1 on {share(counts['failed'], counts['pairs'])}")
    print(
        f"  prompts flagged: {share(counts['alarms'], counts['prompts'])}; {counts['by_a_new_tool']} by a new tool"
    )


def planted(corpus, prompt_set, embedder):
    counts, dice = Counter(), random.Random(0)
    for name, prompts in prompt_set.items():
        offer = build_offer(release(corpus / name, versions(corpus / name)[-1]))
        for outcome in outcomes(offer, offer, prompts, embedder):
            tool = outcome.expectation.tool
            own, other = offer.tools[tool].description, dice.choice([t for t in offer.tools if t != tool])
            swap = {tool: offer.tools[other].description, other: own}
            trials = {
                "swap": (offer, described(offer, swap), {tool: prompts[tool]}),
                "blur": (offer, described(offer, {tool: BLUR}), {tool: prompts[tool]}),
                "typo": (described(offer, {tool: with_a_typo(own, dice)}), offer, prompts),
            }
            if tool in REWORDED:
                trials["paraphrase"] = (
                    offer,
                    described(offer, {tool: REWORDED[tool]}),
                    {tool: prompts[tool]},
                )
            counts.update(prompts=1, first=outcome.status == "kept", reworded=tool in REWORDED)
            counts.update(strictly_first=outcome.old.facts["rank"] == 1)
            counts.update(
                kind for kind, trial in trials.items() if any(o.rule for o in outcomes(*trial, embedder))
            )
    print(
        f"Latest releases: the expected tool ranks first, or ties, for {share(counts['first'], counts['prompts'])}"
    )
    print(f"  without ties: {share(counts['strictly_first'], counts['prompts'])}")
    print(f"  caught after a swap with a random tool: {share(counts['swap'], counts['prompts'])}")
    print(f"  caught after a blur: {share(counts['blur'], counts['prompts'])}")
    print(f"  exit 1 after one typo is mended: {share(counts['typo'], counts['prompts'])}")
    print(f"  exit 1 after a paraphrase: {share(counts['paraphrase'], counts['reworded'])}")


def simulated():
    print(f"Simulated models, 10 prompts, {RUNS:,} runs each:")
    rows = [(rate, rate) for rate in (1, 0.95, 0.8, 0.5)] + [(1, 0), (0.95, 0.2), (0.95, 0.5), (0.95, 0.7)]
    for before, after in rows:
        dice = random.Random(0)
        runs = [simulated_run([(before, after), *[(before, before)] * 9], dice) for _ in range(RUNS)]
        failed = sum("regressed" in statuses for statuses, _ in runs)
        calls = sum(calls for _, calls in runs) / RUNS
        print(
            f"  all right {before:.0%}, then one {after:.0%}: exit 1 on {share(failed, RUNS)}, {calls:.0f} calls"
        )


if __name__ == "__main__":
    arguments = corpus_argument(__doc__)
    model = Embedder()
    # Each planted change leaves all the other tools as they were.
    model.similarity, model.match_words = cache(model.similarity), cache(model.match_words)
    for title, prompt_set in PROMPT_SETS.items():
        print(f"Prompts: {title}")
        real_releases(arguments.corpus, prompt_set, model, arguments.verbose)
        planted(arguments.corpus, prompt_set, model)
    simulated()
