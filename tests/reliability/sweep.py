"""Kill the daemon at every point of the scenario, then kill anything at random."""

import itertools
import shutil
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import click

from tests.reliability import random_kills, scenario
from tests.reliability.mortal import MortalTutti


@contextmanager
def stage(folder):
    tutti = MortalTutti(folder)
    try:
        yield tutti
    finally:
        tutti.close()
    assert "Traceback" not in tutti.state.log.read_text(), tutti.state.log.read_text()


def one_pass(folder, deaths, share=1, seed=0):
    """Play the scenario, dying at points that `deaths` does not list yet. Returns those points."""
    deaths.touch()
    earlier = len(deaths.read_text().splitlines())
    with stage(folder) as tutti:
        scenario.play(tutti.start(deaths, share, seed))
    return deaths.read_text().splitlines()[earlier:]


def operation(label):
    return label.rpartition(" | ")[2].split()[1]


def storm(folder, seed):
    with stage(folder) as tutti:
        return random_kills.play(tutti.start(), seed)


@click.command(help=__doc__)
@click.option("--share", type=click.FloatRange(0, 1), default=1.0, help="The part of all points.")
@click.option("--storms", default=3, help="How many executions to put through random kills.")
@click.option("--seed", default=0, help="Picks the share of points, and the random kills.")
def main(share, storms, seed):
    folder, began = Path(tempfile.mkdtemp(prefix="crash-sweep-")), time.monotonic()

    def say(text):
        click.echo(f"{time.monotonic() - began:4.0f} s  {text}")

    say(f"Working in {folder}, which is kept if anything fails. `deaths` there lists the points.")
    for number in itertools.count(1):
        new = one_pass(folder / f"pass-{number}", folder / "deaths", share, seed)
        say(f"Pass {number} ended right, after {len(new)} deaths.")
        if not new:
            break
    for number in range(seed, seed + storms):
        say(
            f"Storm {number} lost and repeated nothing: {storm(folder / f'storm-{number}', number)}"
        )
    labels = (folder / "deaths").read_text().splitlines()
    kinds = Counter(map(operation, labels))
    say(f"Passed at {len(labels)} points: {', '.join(f'{n} {k}' for k, n in kinds.most_common())}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(prog_name="tools/crash-sweep")
