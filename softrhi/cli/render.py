"""`softrhi render`: a picture, a clip, or a batch of pictures."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path, PurePath
from typing import Any

import click
from click.core import ParameterSource

from softrhi.cli.compiling import announce_compiling
from softrhi.cli.options import Picture, models_in, picture_options

_CLIP_OPTIONS = ("turn", "play", "frames", "fps")
_BATCH_OPTIONS = ("views", "format", "jobs", "scheduler", "resume")
_COUNT: dict[str, Any] = {"type": click.IntRange(1), "metavar": "N"}


@click.command(context_settings={"show_default": True})
@click.argument("models", nargs=-1, type=Path)
@click.option(
    "-o",
    "--output",
    type=Path,
    help="A .png, .jpg, .npz, .exr, .gif or .webp file, or a batch's folder.  "
    "[default: out.png, or out]",
)
@click.option("--outputs", metavar="NAME,...", help="What an .npz or .exr holds.  [default: all]")
@picture_options
@click.option("--turntable", "turn", is_flag=True, default=None, help="Clip: go round the model.")
@click.option("--play", is_flag=True, default=None, help="Clip: animate it while it turns.")
@click.option("--frames", help="Clip: how many.  [default: for real time; 3 s a turn]", **_COUNT)
@click.option("--fps", type=float, default=25.0, help="Clip: frames a second.")
@click.option("--views", help="Batch: picture each model from this many sides.", **_COUNT)
@click.option("--format", default="png", metavar="SUFFIX", help="Batch: png, jpg, npz or exr.")
@click.option("-j", "--jobs", help="Batch: use this many processes.", **_COUNT)
@click.option("--scheduler", metavar="ADDRESS", help="Batch: run on this Dask cluster.")
@click.option("--resume", is_flag=True, help="Batch: skip the files that exist.")
def render(
    models: Sequence[Path], output: Path | None, outputs: str | None, **options: Any
) -> None:
    """Draw MODELS: glTF, GLB, OBJ, PLY or STL files, or folders of them.

    Without any, it draws a built-in scene of blend states. A .gif or .webp output is a clip of the
    model's animation, or else a turntable. Several models, a folder or --views make a batch.
    """
    from softrhi.scene.clip import CLIP_FORMATS

    clip = {name: options.pop(name) for name in _CLIP_OPTIONS}
    batch = {name: options.pop(name) for name in _BATCH_OPTIONS}
    picture = Picture(**options)
    is_batch = len(models) > 1 or any(map(Path.is_dir, models)) or bool(batch["views"])
    output = output or Path("out" if is_batch else "out.png")
    is_clip = not is_batch and output.suffix.lower() in CLIP_FORMATS
    if not is_clip:
        _refuse(_CLIP_OPTIONS, "one model and a .gif or .webp output")
    if not is_batch:
        _refuse(_BATCH_OPTIONS, "a batch: several models, a folder or --views")
    with announce_compiling():
        if is_batch:
            _render_batch(models, output, outputs, picture, **batch)
        else:
            _render_one(models[0] if models else None, output, outputs, picture, is_clip and clip)


def _refuse(names: Sequence[str], need: str) -> None:
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{option.opts[-1]} needs {need}")


def _wanted(outputs: str | None, storable: Sequence[str], holder: object) -> Sequence[str]:
    wanted = storable if outputs is None else [name.strip() for name in outputs.split(",")]
    if misfits := [name for name in wanted if name not in storable]:
        raise click.UsageError(f"{holder} can hold {', '.join(storable)}, but not {misfits[0]!r}")
    return wanted


def _render_one(
    model: Path | None, output: Path, outputs: str | None, picture: Picture, clip: Any
) -> None:
    from concurrent.futures import ThreadPoolExecutor

    from softrhi import scene as scenes
    from softrhi.scene.frame import file_format

    wanted = _wanted(outputs, ["color"] if clip else file_format(output).outputs, output)
    # Images are decoded while the compiler is imported.
    with ThreadPoolExecutor(1) as pool:
        loading = model and pool.submit(picture.load, model)
        renderer = scenes.Renderer()
        scene = loading.result() if loading else picture.load(None)
    settings = picture.settings(wanted, scene)
    drawn = (
        scenes.render_clip(scene, settings, **clip) if clip else renderer.render(scene, settings)
    )
    drawn.save(output)


def output_name(model: PurePath, tops: Sequence[PurePath]) -> PurePath:
    """A model's path from the folder that holds all `tops`, suffix included, so none collide."""
    for base in (tops[0], *tops[0].parents):
        if all(top.is_relative_to(base) for top in tops):
            return model.relative_to(base)
    # Windows has no folder above two drives.
    return type(model)(*re.findall(r"[^\\/:?]+", model.anchor), *model.parts[1:])


def _render_batch(
    paths: Sequence[Path],
    folder: Path,
    outputs: str | None,
    picture: Picture,
    views: int | None,
    format: str,
    jobs: int | None,
    scheduler: str | None,
    resume: bool,
) -> None:
    from softrhi import scene as scenes
    from softrhi.scene.clip import CLIP_FORMATS
    from softrhi.scene.frame import FORMATS, file_format
    from softrhi.scene.workers import cluster

    if jobs and scheduler:
        raise click.UsageError("--jobs cannot go with --scheduler")
    if folder.suffix.lower() in FORMATS | CLIP_FORMATS and not folder.is_dir():
        raise click.UsageError(f"a batch's output is a folder, not {folder}; see --format")
    suffix = f".{format.lstrip('.').lower()}"
    wanted = _wanted(outputs, file_format(f"*{suffix}").outputs, f"a {suffix} file")

    models: dict[PurePath, Any]
    if len(paths) > 1 or any(map(Path.is_dir, paths)):
        tops = [Path(os.path.abspath(path if path.is_dir() else path.parent)) for path in paths]
        models = {output_name(model, tops): model for model in models_in(paths)}
        settings = picture.settings(wanted)
    else:
        scene = picture.load(paths[0] if paths else None)
        settings = picture.settings(wanted, scene)
        models = {Path(paths[0].name if paths else "showcase"): scene}
    endings = {suffix: settings}
    if views:
        sides = enumerate(scenes.turntable(views, settings))
        endings = {f"/{number:04}{suffix}": side for number, side in sides}
    work = [
        scenes.Job(model, f"{folder / name}{ending}", shot)
        for name, model in models.items()
        for ending, shot in endings.items()
    ]

    with ExitStack() as stack:
        where: dict[str, Any] = {"processes": jobs}
        if scheduler:
            executor, threads = stack.enter_context(cluster(scheduler))
            where = {"executor": executor, "in_flight": max(4 * threads, 16)}
        elif jobs:
            # Kernels take seconds to compile, which every worker would otherwise spend.
            scenes.render(scenes.Scene(), (8, 8))
        report = scenes.render_batch(work, resume=resume, load=picture.load, **where)
    tally = f"{report.written} written, {report.skipped} skipped, {len(report.failed)} failed"
    click.echo(f"{folder}: {tally}", err=True)
    if report.failed:
        raise SystemExit(1)
