"""`softrhi run`: Python, with softrhi as the back end of wgpu-py."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import click

_STARTUP = Path(__file__).with_name("startup")


def _picture_path(context: click.Context, option: click.Parameter, path: str | None) -> str | None:
    """Refuse it now, not after the program has run."""
    if path and Path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise click.BadParameter("it must end in .png or .jpg")
    if path and not Path(path).parent.is_dir():
        raise click.BadParameter(f"there is no folder {Path(path).parent}")
    return path


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, resolve_path=True),
    callback=_picture_path,
    help="A .png or .jpg for an offscreen canvas's last frame. `loop.run()` then draws one.",
)
@click.argument("arguments", nargs=-1, required=True, type=click.UNPROCESSED)
def run(output: str | None, arguments: tuple[str, ...]) -> None:
    """Run an unchanged wgpu-py or pygfx program on softrhi.

    ARGUMENTS are Python's: `script.py [args]`, `-m module [args]` or `-c code`. Its child processes
    are on softrhi too. An automatic canvas is offscreen, unless RENDERCANVAS_BACKEND is set.
    """
    from softrhi.webgpu import MissingExtraError

    if find_spec("wgpu") is None:
        raise MissingExtraError
    environment = {"RENDERCANVAS_BACKEND": "offscreen", **os.environ}
    paths = str(_STARTUP), os.environ.get("PYTHONPATH")
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    # A process that skips the start-up file, as `python -I` does, must fail rather than fall back.
    environment["WGPU_LIB_PATH"] = "(softrhi run allows no native library)"
    if output:
        environment["SOFTRHI_RUN_OUTPUT"] = output
    command = [sys.executable, *arguments]
    if os.name == "posix":  # so that signals and the exit status are the program's own
        os.execve(sys.executable, command, environment)
    sys.exit(subprocess.call(command, env=environment))
