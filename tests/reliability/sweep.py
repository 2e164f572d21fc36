"""Kill the daemon at every point of each story, then kill anything at random."""

import itertools
import shutil
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from tests.forges.fixtures import FAKES
from tests.reliability import ahead, random_kills, results, scenario, solo, tickets
from tests.reliability.mortal import MortalTutti


@contextmanager
def stage(folder):
    tutti = MortalTutti(folder)
    try:
        yield tutti
    finally:
        tutti.close()
    # A runner that is killed before it starts is the one error that kills may cause.
    log = tutti.state.log.read_text()
    assert log.count("Traceback") == log.count(".RunnerFailed: "), log


def plan_story(tutti, *mortality):
    scenario.play(tutti.start(*mortality))


def ticket_story(provider, tutti, *mortality):
    with FAKES[provider](tutti.folder / "forge") as forge:
        pilot = tickets.set_the_scene(tutti, forge)
        tutti.start(*mortality)
        tickets.play(pilot)


STORIES = {
    "plan": plan_story,
    "ahead": ahead.play,
    "solo": solo.play,
    "landing": results.land,
    **{name: partial(ticket_story, name) for name in FAKES},
    **{f"{name}-draft": partial(results.loop, name) for name in FAKES},
}


def one_pass(folder, deaths, share=1, seed=0, story="plan"):
    """Play a story, dying at points that `deaths` does not list yet. Returns those points."""
    deaths.touch()
    earlier = len(deaths.read_text().splitlines())
    with stage(folder) as tutti:
        STORIES[story](tutti, deaths, share, seed)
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
@click.option(
    "--story",
    "stories",
    type=click.Choice(list(STORIES)),
    multiple=True,
    default=list(STORIES),
    help="Only this one: a plan, solo tasks, landing, or tickets or a draft on a forge.",
)
def main(share, storms, seed, stories):
    folder, began = Path(tempfile.mkdtemp(prefix="crash-sweep-")), time.monotonic()

    def say(text):
        click.echo(f"{time.monotonic() - began:4.0f} s  {text}")

    say(f"Working in {folder}, which is kept if anything fails. `deaths` there lists the points.")
    for story in stories:
        for number in itertools.count(1):
            new = one_pass(folder / f"{story}-{number}", folder / "deaths", share, seed, story)
            say(f"Pass {number} of {story} ended right, after {len(new)} deaths.")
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
