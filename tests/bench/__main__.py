"""Measure Tutti beside its baselines. Without NAMES, run every benchmark."""

import pkgutil

import click

BENCHMARKS = {
    "commands": "commands:durable_commands",
    "first-call": "starts:first_model_call",
    "warm-pool": "pool:a_large_repository",
    "git-processes": "pool:git_processes",
    "agent-command": "starts:agent_command",
    "sandbox": "sandbox:an_empty_job",
    "floor": "floor:twelve_tasks",
    "plan": "plans:forty_tasks",
    "cancel": "streams:cancel_under_load",
    "history": "history:a_year_of_history",
    "big-plan": "plans:a_thousand_tasks",
    "one-run": "wide:one_run",
    "memory": "streams:memory",
    "workers": "workers:sleeping_tasks",
}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
def main(names):
    click.echo("| Work | Tutti | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    for name in names or BENCHMARKS:
        for row in pkgutil.resolve_name(f"tests.bench.{BENCHMARKS[name]}")():
            click.echo(f"| {' | '.join(row.cells())} |")


main(prog_name="tools/bench")
