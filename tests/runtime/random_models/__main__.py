"""Runs random graphs through the standard packs, and compares the results in each runtime.

Prints each fault, and then how often each rule fired. Exits 1 if there was a fault, or if
too many differences were put down to other causes.
Ctrl-C ends the search early, with the counts so far.
"""

import argparse
import contextlib
import os
import sys
from pathlib import Path

from .campaign import RULES, Tally, outcomes
from .check import Setup
from .motifs import TOPICS


def main() -> int:
    parser = argparse.ArgumentParser(prog="random_models", description=__doc__)
    parser.add_argument("count", type=int, help="how many seeds")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--topic", action="append", choices=TOPICS, help="favour these motifs")
    parser.add_argument("--keep", type=Path, help="a folder for the models of each fault")
    given = parser.parse_args()
    if given.keep:
        given.keep.mkdir(parents=True, exist_ok=True)
    graft = os.environ.get("GRAFT", str(RULES.parent / "build/graft"))
    setup = Setup(graft, tuple(given.topic or TOPICS), given.keep)
    tally = Tally()
    with contextlib.suppress(KeyboardInterrupt):
        for outcome in outcomes(setup, range(given.first, given.first + given.count)):
            tally.add(outcome)
            for fault in outcome.faults:
                print(f"seed {outcome.seed}: {fault}", flush=True)
            for cause in sorted(outcome.causes):
                print(f"seed {outcome.seed}: a difference from {cause}", flush=True)
    print(*tally.report(), sep="\n")
    return int(tally.totals["graphs with a fault"] > 0 or bool(tally.past_their_caps()))


if __name__ == "__main__":
    sys.exit(main())
