"""The fault run: every act, in a seeded order, and then the checker's counts.

python -m tests.long.faults.run [--rounds 5] [--seed 1] [--nodes 6]
"""

import argparse
import random
import sys
import tempfile
import time
from pathlib import Path

from tests.long.faults.acts import ACTS
from tests.long.faults.scene import Scene
from tests.support.lab import open_lab

NODES = 7  # the fewest of which two may fail by the default haltAbove, even with a record damaged


def play(lab, acts, *, seed, nodes):
    scene = Scene(lab, random.Random(seed), nodes)
    for act in acts:
        began = time.monotonic()
        try:
            act(scene)
            scene.repair()
        except AssertionError:
            print(*(each.log.read_text()[-20000:] for each in scene.operators), sep="\n")
            raise
        print(f"{act.__name__.replace('_', ' ')}: {time.monotonic() - began:.0f} s", flush=True)
    return scene.verdict()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--nodes", type=int, default=NODES, help="GPU nodes, each with a real agent"
    )
    options = parser.parse_args()
    order = random.Random(options.seed)
    acts = [act for _ in range(options.rounds) for act in order.sample(ACTS, len(ACTS))]
    with tempfile.TemporaryDirectory() as root, open_lab(Path(root)) as lab:
        verdict = play(lab, acts, seed=options.seed, nodes=options.nodes)
    print("Seen:", ", ".join(f"{count} {what}" for what, count in verdict.seen.items()))
    for rule, breaches in verdict.breaches.items():
        print(len(breaches), rule, *breaches[:5])
    return any(verdict.breaches.values())


if __name__ == "__main__":
    sys.exit(main())
