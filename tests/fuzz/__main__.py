"""A long run of the fuzzers: `python -m tests.fuzz --cases 10000`."""

import sys

import click

from tests.fuzz.harness import FUZZERS, run


@click.command()
@click.argument("fuzzers", nargs=-1, type=click.Choice(list(FUZZERS)))
@click.option("--cases", default=1000, help="How many for each fuzzer.")
@click.option("--first", default=0, help="The number of the first, which is its seed.")
def main(fuzzers, cases, first):
    """Run these fuzzers, or all of them. Each fault comes with the command that repeats it."""
    failed = False
    for fuzzer in fuzzers or FUZZERS:
        outcomes, faults = run(fuzzer, range(first, first + cases))
        for number, story in faults.items():
            click.echo(f"python -m tests.fuzz {fuzzer} --cases 1 --first {number}\n{story}")
        counts = ", ".join(f"{outcomes[kind]} {kind}s" for kind in ("result", "error", "fault"))
        click.echo(f"{fuzzer}: {cases} cases: {counts}")
        failed |= bool(faults)
    sys.exit(failed)


main()
