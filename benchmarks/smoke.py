"""Measures `smoke`: the ranking on real tool lists, and the trials on simulated models.

The prompts are model-labelled. Every alarm between two real releases counts as a false one.
"""

import random
import re
from collections import Counter
from itertools import pairwise

from corpus import corpus_argument, read, release, share, versions
from helpers.providers import simulated_run
from msgspec.structs import replace

from mcpver.migrations.declarations import Migrations, NameChange
from mcpver.smoke.embedder import Embedder
from mcpver.smoke.offer import build_offer
from mcpver.smoke.ranking import rank_prompt
from mcpver.smoke.result import PromptsFile, SmokeCase
from mcpver.smoke.server_change import ServerChange

PROMPTS = {
    "context7": {
        "resolve-library-id": "Which library ID does Next.js have?",
        "query-docs": "Show me code examples of routing from the Next.js docs",
    },
    "filesystem": {
        "read_text_file": "What does notes.txt say?",
        "read_media_file": "Open the picture logo.png",
        "read_multiple_files": "Read a.py, b.py and c.py together",
        "write_file": "Save this text as a new file todo.md",
        "edit_file": "Replace foo with bar on line 3 of main.py",
        "create_directory": "Make a folder called reports",
        "list_directory": "What is in the src folder?",
        "directory_tree": "Show the whole project as a tree",
        "move_file": "Rename draft.md to final.md",
        "search_files": "Find every file called *.test.js",
        "get_file_info": "When was report.pdf last modified, and how big is it?",
        "list_allowed_directories": "Which folders are you allowed to access?",
    },
    "git": {
        "git_status": "Is my working tree clean?",
        "git_diff_unstaged": "What have I edited but not staged yet?",
        "git_diff_staged": "Show what is staged",
        "git_diff": "How does this branch differ from main?",
        "git_commit": "Commit this with the message 'Fix typo'",
        "git_add": "Stage README.md",
        "git_reset": "Unstage everything",
        "git_log": "Show the last five commits",
        "git_create_branch": "Start a new branch called fix-login",
        "git_checkout": "Switch to main",
    },
    "github": {
        "get_me": "Who am I logged in as?",
        "create_repository": "Start a new private repo called notes",
        "fork_repository": "Fork octo/widgets to my account",
        "create_branch": "Make a branch fix-login in octo/widgets",
        "get_file_contents": "Show me the README file of octo/widgets",
        "list_commits": "What are the latest commits on main?",
        "list_issues": "Which issues are open in octo/widgets?",
        "add_issue_comment": "Comment 'thanks' on issue 12",
        "create_pull_request": "Open a pull request from fix-login to main",
        "merge_pull_request": "Merge PR 42",
        "search_code": "Find code that calls parse_config",
        "search_repositories": "Find popular repositories about machine learning",
        "list_notifications": "Do I have unread notifications?",
        "list_code_scanning_alerts": "Which code scanning alerts does octo/widgets have?",
    },
    "kubernetes": {
        "configuration_view": "Show my kubeconfig",
        "events_list": "Were there any warning events in the cluster?",
        "helm_install": "Install the redis chart",
        "helm_uninstall": "Remove the redis Helm release",
        "namespaces_list": "Which namespaces are there?",
        "pods_delete": "Kill the pod web-1",
        "pods_exec": "Run ls inside the pod web-1",
        "pods_list": "List the pods of all namespaces",
        "pods_log": "Show the logs of the pod web-1",
        "pods_top": "Which pods use the most memory?",
        "resources_create_or_update": "Apply this YAML manifest",
    },
    "memory": {
        "create_entities": "Remember two new people, Ann and Bo, as entities",
        "create_relations": "Record the relation that Ann works with Bo",
        "add_observations": "Add the observation that Ann likes tea",
        "delete_entities": "Delete the entity Bo",
        "read_graph": "Show me everything in the graph",
        "search_nodes": "Search your memory for anything about tea",
    },
    "playwright": {
        "browser_navigate": "Go to example.com",
        "browser_navigate_back": "Return to the page before",
        "browser_click": "Click the Sign in button",
        "browser_type": "Enter my email in the login field",
        "browser_press_key": "Hit Escape",
        "browser_take_screenshot": "Take a picture of this page",
        "browser_file_upload": "Attach cv.pdf to the form",
        "browser_select_option": "Choose Germany in the country dropdown",
        "browser_console_messages": "Are there errors in the console?",
        "browser_resize": "Make the window 800 by 600",
        "browser_hover": "Hold the mouse over the menu",
    },
    "time": {
        "get_current_time": "What time is it in Tokyo?",
        "convert_time": "What is 3pm London time in New York time?",
    },
}
BLUR = "Perform an operation with the given parameters."
RUNS = 1_000


def outcomes(old, new, prompts, embedder, renames=()):
    change = ServerChange(old, new, Migrations(rename=tuple(renames)))
    cases = tuple(SmokeCase(prompt=text, tool=name) for name, text in prompts.items() if name in old.tools)
    expectations = change.expectations(PromptsFile("", cases))
    return [rank_prompt(change, e, embedder.similarity) for e in expectations if not e.is_removed]


def described(offer, descriptions):
    edited = {name: replace(offer.tools[name], description=text) for name, text in descriptions.items()}
    return replace(offer, tools=offer.tools | edited)


def with_a_typo(text, dice):
    word = dice.choice(list(re.finditer(r"[a-z]{4,}", text[:200], re.IGNORECASE)))
    at = dice.randrange(word.start() + 1, word.end() - 1)
    return text[:at] + text[at + 1] + text[at] + text[at + 2 :]


def real_releases(corpus, embedder, verbose):
    counts = Counter()
    for name, prompts in PROMPTS.items():
        server = corpus / name
        offers = [(version, build_offer(release(server, version))) for version in versions(server)]
        rows = read(server / "renames.json") if (server / "renames.json").exists() else []
        for (_, old), (version, new) in pairwise(offers):
            renames = [
                NameChange(r["old"], r["new"], "error")
                for r in rows
                if r["to_version"] == version and r.get("new")
            ]
            found = [o for o in outcomes(old, new, prompts, embedder, renames) if o.old and o.old.works]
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


def planted(corpus, embedder):
    counts, dice = Counter(), random.Random(0)
    for name, prompts in PROMPTS.items():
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
            counts.update(prompts=1, guarded=outcome.status == "kept")
            counts.update(
                kind for kind, trial in trials.items() if any(o.rule for o in outcomes(*trial, embedder))
            )
    print(
        f"Latest releases: the expected tool ranks first, or ties, for {share(counts['guarded'], counts['prompts'])}"
    )
    print(f"  of those, caught after a swap with a random tool: {share(counts['swap'], counts['guarded'])}")
    print(f"  of those, caught after a blur: {share(counts['blur'], counts['guarded'])}")
    print(f"  exit 1 after one typo is mended: {share(counts['typo'], counts['prompts'])}")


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
    real_releases(arguments.corpus, model := Embedder(), arguments.verbose)
    planted(arguments.corpus, model)
    simulated()
