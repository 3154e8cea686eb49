"""`softrhi bench`: time the benchmark scenes on this machine."""

import json
from pathlib import Path

import click

from softrhi.cli.options import Numbers

_WARM_UP_SECONDS = 0.1  # lets a blend state reach its specialised tier


@click.command(context_settings={"show_default": True})
@click.option("-k", "pattern", default="fill|geometry|latency", help='Scenes or groups; "" is all.')
@click.option("--blend", help="A preset, or Unreal or ShaderLab text, for every draw.")
@click.option("--format", help="A format for every colour target.")
@click.option("--size", type=Numbers("WIDTHxHEIGHT", "800x600", int), default="1920x1080")
@click.option("--threads", type=int, help="[default: every core]")
@click.option("--seconds", type=click.FloatRange(0, 3600), default=0.3, help="For each scene.")
@click.option("--json", "json_file", type=Path, help="Write the times here too.")
@click.option("--chart", type=Path, help="Draw them in this image file.")
def bench(
    pattern: str,
    blend: str | None,
    format: str | None,
    size: tuple[int, int],
    threads: int | None,
    seconds: float,
    json_file: Path | None,
    chart: Path | None,
) -> None:
    """Time the benchmark scenes, and print the median milliseconds of a frame."""
    import softrhi as rhi
    from softrhi.bench.chart import bar_chart
    from softrhi.bench.choosing import customized, matching
    from softrhi.bench.renderer import prepare
    from softrhi.bench.scenes import SCENES
    from softrhi.bench.timing import median_seconds
    from softrhi.jit.target import target

    if not all(64 <= side <= 8192 for side in size):
        raise click.BadParameter("each side must be from 64 to 8192", param_hint="--size")
    names, device = matching(pattern), rhi.Device(threads)
    state = None if blend is None else rhi.blend_state(blend)
    title = f"{target().cpu}, {device.threads} threads, {size[0]}x{size[1]}"
    click.echo(title)
    times = {}
    for name in names:
        run = prepare(device, customized(SCENES[name].build(size), state, format)).run
        for warm_up in (0, _WARM_UP_SECONDS, _WARM_UP_SECONDS):
            median_seconds(run, min(warm_up, seconds))
        times[name] = 1000 * median_seconds(run, seconds)
        click.echo(f"{SCENES[name].group:<10}{name:<26}{times[name]:>10.3f} ms")

    settings = {"cpu": target().cpu, "threads": device.threads, "size": size}
    report = settings | {"blend": blend, "format": format, "milliseconds": times}
    try:
        if json_file:
            json_file.write_text(json.dumps(report, indent=1), encoding="utf-8")
        if chart:
            bar_chart(f"A frame on {title}", times, " ms").save(chart)
    except (OSError, ValueError) as error:
        raise rhi.FileError(f"cannot write the results: {error}") from None
