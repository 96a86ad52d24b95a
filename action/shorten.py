"""Cuts a Markdown report to a size that GitHub takes. As a script, it adds a report to the job summary."""

import os
import re
import secrets
import sys
from pathlib import Path

# GitHub drops the summary of a step if it is larger than 1 MiB.
MAX_SUMMARY_BYTES = 1_000_000
# Everything inside an entry is indented, so a cut before any other line leaves no block of code open.
_START_OF_BLOCK = re.compile(r"(?m)^(?=\S)")


def shorten(report, max_bytes, pointer):
    """Keeps as many whole entries as fit. A report has its verdict first, and then what blocks."""
    if len(report.encode()) <= max_bytes:
        return report
    verdict, _, body = report.partition("\n")
    notice = f"This report is too long to show in full. {pointer}"
    room = max_bytes - len(f"{verdict}\n\n{notice}\n\n\n{notice}\n".encode())
    kept = []
    for block in _START_OF_BLOCK.split(body):
        room -= len(block.encode())
        if room < 0:
            break
        kept.append(block)
    while kept and kept[-1].startswith("#"):
        kept.pop()
    return f"{verdict}\n\n{notice}\n{''.join(kept).rstrip()}\n\n{notice}\n"


def main():
    report = Path(sys.argv[1]).read_text(encoding="utf-8")
    short = shorten(report, MAX_SUMMARY_BYTES, "The job log has all of it.")
    with open(os.environ["GITHUB_STEP_SUMMARY"], "a", encoding="utf-8") as summary:
        summary.write(short)
    if short != report:
        # The report has a server's text, which the runner must not take for commands.
        token = secrets.token_hex()
        log = f"::group::The whole report\n::stop-commands::{token}\n{report}\n::{token}::\n::endgroup::\n"
        sys.stdout.buffer.write(log.encode())


if __name__ == "__main__":
    main()
