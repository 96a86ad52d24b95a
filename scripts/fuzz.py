"""Fuzzes the parsers and matchers that mcpver has written itself. Needs POSIX and the development environment.

    .venv/bin/python scripts/fuzz.py [--seconds 60] [--seed 0] [TARGET...]

A case depends only on its target and its seed. It fails if it raises, disagrees with a second reading,
hangs, or takes far longer for each byte when a piece of it is repeated. Keep finds in tests/end_to_end/test_fuzzed.py.
"""

import argparse
import signal
import sys
import time
import traceback
from itertools import count
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from fuzzing.client_files import documents, rules
from fuzzing.comparison import schemas
from fuzzing.logs import client_logs, databases, results, transcripts
from fuzzing.messages import events, frames, redaction
from fuzzing.migrations import paths, steps
from fuzzing.own_files import config, locks

HANG_SECONDS = 10
TARGETS = {
    target.__name__: target
    for target in (
        *(events, frames, redaction, documents, rules, transcripts, client_logs, databases, results),
        *(schemas, paths, steps, config, locks),
    )
}


def hang(*_):
    raise TimeoutError(f"no end after {HANG_SECONDS} s")


def fuzz(name, first_seed, seconds):
    """Prints each kind of failure once, and gives how many kinds there were."""
    kinds, deadline = set(), time.process_time() + seconds
    for seed in count(first_seed):
        signal.alarm(HANG_SECONDS)
        try:
            TARGETS[name](Random(seed))
        except Exception as error:
            last = traceback.extract_tb(error.__traceback__)[-1]
            kind = (last.filename, last.lineno, str(error)[:20] * str(error).startswith("superlinear"))
            if kind not in kinds:
                kinds.add(kind)
                print(
                    f"{name} --seed {seed}: {Path(last.filename).name}:{last.lineno} {error!r:.400}",
                    flush=True,
                )
        finally:
            signal.alarm(0)
        if time.process_time() > deadline:
            print(f"{name}: {seed - first_seed + 1:,} cases, {len(kinds)} kinds of failure", flush=True)
            break
    return len(kinds)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, for each target")
    parser.add_argument("--seed", type=int, default=0, help="that of the first case")
    arguments = parser.parse_args()
    signal.signal(signal.SIGALRM, hang)
    failures = [fuzz(name, arguments.seed, arguments.seconds) for name in arguments.targets]
    sys.exit(any(failures))
