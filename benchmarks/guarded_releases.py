"""Locks each release of a corpus, puts the next behind the guard, and checks all that a client is shown."""

import os
import sys
import tempfile
from collections import Counter
from pathlib import Path

from corpus import consecutive_pairs, corpus_argument, release, share
from helpers.guarding import LocalGuard, find_unapproved_texts, write_lock

from mcpver.lock.lock_file import approve_offer
from mcpver.lock.offer import read_offer


def measure_pair(old, new, folder, totals):
    """Gives the texts that were shown and never approved."""
    lock = write_lock(folder / "mcpver.lock", approve_offer("", read_offer(old)))
    guard = LocalGuard(lock, new.tools, new.prompts or (), new.resource_templates or ())
    guard.results["initialize"] = {"serverInfo": new.server_info, "instructions": new.instructions}
    shown = guard.show_everything()
    old_tools = {tool["name"]: tool for tool in old.tools}
    listed = {tool["name"]: tool for tool in shown["tools"]}
    totals["pairs"] += 1
    totals["failed reviews"] += sum("review failed" in warning for warning in guard.warnings)
    for tool in new.tools:
        name = tool["name"]
        if name not in old_tools:
            totals["new"] += 1
            totals["new and listed"] += name in listed
        elif tool != old_tools[name]:
            totals["changed"] += 1
            totals["held"] += listed[name].get("description", "").startswith("Held by mcpver")
    approved = [old.tools, old.prompts, old.resource_templates, old.instructions, old.server_info]
    return find_unapproved_texts(shown, approved)


def main(folder):
    arguments, totals = corpus_argument(__doc__), Counter()
    os.environ["XDG_STATE_HOME"] = str(folder)
    for server, old, new in consecutive_pairs(arguments.corpus):
        for text in measure_pair(release(server, old), release(server, new), folder, totals):
            totals["unapproved"] += 1
            print(f"{server.name} {new} shows {text!r}")
    print(
        f"{totals['pairs']} pairs, {totals['unapproved']} unapproved texts, {totals['failed reviews']} failed reviews"
    )
    print("new tools listed:", share(totals["new and listed"], totals["new"]))
    print("changed tools held:", share(totals["held"], totals["changed"]))
    return 1 if totals["unapproved"] else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))
