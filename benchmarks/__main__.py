"""The command that prints the table of times and ratios."""

import json
import os
from contextlib import ExitStack, closing
from pathlib import Path

import click
from llvmlite.binding import get_host_cpu_name

from benchmarks import report
from benchmarks.measure import against_fastest, measure
from benchmarks.peers import Failed
from benchmarks.peers.process import AVX2, PEERS, USUAL_PEERS, Renderer
from softrhi.bench.chart import bar_chart
from softrhi.bench.choosing import matching
from softrhi.bench.content import FULL_HD
from softrhi.bench.scenes import SCENES


def _scenes(context, parameter, text):
    try:
        return matching(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@click.command(context_settings={"show_default": True})
@click.option(
    "-k", "scenes", default="", callback=_scenes, metavar="REGEX", help="Scenes or groups."
)
@click.option(
    "-p", "--peer", "chosen", multiple=True, type=click.Choice(PEERS), help="Only this peer."
)
@click.option("--skip", multiple=True, type=click.Choice(PEERS), help="Leave this peer out.")
@click.option("--alone", is_flag=True, help="Leave every peer out.")
@click.option("--avx2", is_flag=True, help="Hold softrhi, and only softrhi, to AVX2.")
@click.option("--frames", default=7, type=click.IntRange(1), help="Turns for each renderer.")
@click.option("--size", default=FULL_HD, type=click.IntRange(64, 8192), nargs=2, metavar="W H")
@click.option(
    "--json", "json_file", type=click.File("w", lazy=False), help="Write every time here."
)
@click.option(
    "--pictures", type=click.Path(file_okay=False, path_type=Path), help="Save PNGs here."
)
@click.option("--chart", type=Path, help="Draw the ratios in this image file.")
def main(scenes, chosen, skip, alone, avx2, frames, size, json_file, pictures, chart):
    """Time softrhi beside other renderers, and compare their pictures."""
    peers = (
        [] if alone else [name for name in dict.fromkeys(chosen or USUAL_PEERS) if name not in skip]
    )
    renderers = [Renderer("softrhi", AVX2 if avx2 else None), *map(Renderer, peers)]
    if pictures:
        pictures.mkdir(parents=True, exist_ok=True)
    measured, columns = {}, None
    with ExitStack() as stack:
        for renderer in renderers:
            stack.enter_context(closing(renderer))
        for scene in scenes:
            work = SCENES[scene].build(size)
            results = measured[scene] = measure(
                work, renderers, frames, pictures and pictures / scene
            )
            if columns != list(results):
                columns = list(results)
                report.print_header(columns)
            report.print_row(scene, results)
    versions = {"cpu": f"{get_host_cpu_name()}, {os.cpu_count()} cores"}
    versions |= {renderer.name: renderer.version for renderer in renderers if renderer.version}
    report.print_summary(measured, versions)
    if json_file:
        json.dump(
            {"size": size, "versions": versions} | report.as_json(measured), json_file, indent=1
        )
    if chart:
        fastest = {scene: against_fastest(results) for scene, results in measured.items()}
        ratios = {scene: found[0] for scene, found in fastest.items() if found}
        bar_chart(f"softrhi against the fastest peer on {versions['cpu']}", ratios, "x").save(chart)
    if any(isinstance(results["softrhi"].unavailable, Failed) for results in measured.values()):
        raise click.ClickException("softrhi failed on a scene")


if __name__ == "__main__":
    main()
