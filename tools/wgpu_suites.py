"""Runs the suites of wgpu-py and pygfx, unchanged, from checkouts. docs/webgpu.md has the commands.

The installed packages are what is imported, and nothing is downloaded. `--native` runs the same on
wgpu-native, which is lavapipe under `.peers/lavapipe`.
"""

import contextlib
import functools
import gc
import inspect
import io
import logging
import multiprocessing
import os
import random
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
import PIL.Image
import psutil

NEUTRAL_TESTS = [
    "test_wgpu_native_render.py",
    "test_wgpu_native_render_tex.py",
    "test_wgpu_native_buffer.py",
    "test_wgpu_native_texture.py",
    "test_set_immediates.py",
    "test_wgpu_occlusion_query.py",
]
# As pygfx's own tests set them.
ENVIRONMENT = {
    "RENDERCANVAS_FORCE_OFFSCREEN": "1",
    "PYGFX_DEFAULT_PPAA": "none",
    "PYGFX_DISABLE_SYSTEM_FONTS": "1",
}
FROZEN_TIME = 1.23456
STRICT_STEPS = {"validate_text_md": 2}  # and 1 for the rest

checkout = click.argument("checkout", type=click.Path(True, file_okay=False, path_type=Path))
native = click.option("--native", is_flag=True, help="Run on wgpu-native.")
pattern = click.option("-k", "pattern", default="", help="Only names that match this regex.")


class NeedsDownload(BaseException):
    """Not an Exception, so that no retry loop catches it."""


def refuse_network(event, arguments):
    if event in ("urllib.Request", "socket.getaddrinfo", "socket.connect"):
        raise NeedsDownload


@contextlib.contextmanager
def back_end(native):
    """Afterwards, the files mapped into this process say who really drew."""
    os.environ.update(ENVIRONMENT)
    sys.dont_write_bytecode = True
    sys.addaudithook(refuse_network)
    import wgpu

    if not native:
        import softrhi.webgpu

        softrhi.webgpu.install()
    yield
    is_loaded = any("libwgpu_native" in each.path for each in psutil.Process().memory_maps())
    print(f"wgpu {wgpu.__version__} from {Path(wgpu.__file__).parent}")
    print(f"on {wgpu.gpu.request_adapter_sync().summary}")
    print(f"the native library was {'' if is_loaded else 'never '}loaded")
    if is_loaded != native:
        sys.exit("that is the wrong back end")


class Raise(logging.Handler):
    """A canvas only logs what goes wrong in a draw."""

    def emit(self, record):
        if record.exc_info:
            raise record.exc_info[1]


def examples_in(checkout, kind, pattern):
    marker = re.compile(rf"^# *sphinx_gallery_pygfx_test *= *['\"]{kind}", re.MULTILINE)
    paths = sorted(checkout.glob("examples/**/*.py"))
    return [p for p in paths if re.search(pattern, p.stem) and marker.search(p.read_text("utf-8"))]


@contextlib.contextmanager
def repeatable():
    np.random.seed(0)
    random.seed(0)
    with (
        patch("time.time", lambda: FROZEN_TIME),
        patch("time.perf_counter", lambda: FROZEN_TIME),
        patch.object(logging.getLogger("rendercanvas"), "handlers", [Raise()]),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        yield


def open_scene(path):
    """A validation scene's canvas, and its module, which must be kept alive."""
    module = runpy.run_path(str(path))
    return module["renderer"].target, module


def draw_scene(path):
    with np.errstate(all="raise"):
        return open_scene(path)[0].draw()


def draw_example(path):
    """Run it as a script, and draw the first canvas that it made."""
    from rendercanvas.offscreen import RenderCanvas

    canvases, create = [], RenderCanvas.__init__

    def remember(canvas, *arguments, **keywords):
        create(canvas, *arguments, **keywords)
        canvases.append(canvas)

    with patch.object(RenderCanvas, "__init__", remember), patch("sys.argv", [str(path)]):
        _module = runpy.run_path(str(path), run_name="__main__")
    return canvases[0].draw() if canvases else None


def compare_all(paths, draw, references, out):
    """Print a line for each picture and a summary. Gives whether all that ran are close."""
    drawn = failed = close = strict = 0
    for path in paths:
        print(f"{path.stem:<40}", end="", flush=True)
        try:
            with repeatable():
                image = draw(path)
        except (NeedsDownload, ModuleNotFoundError) as reason:
            print(f"skipped: {str(reason) or 'it needs a download'}")
            continue
        except Exception as error:
            print(f"FAILED: {type(error).__name__}: {error}")
            failed += 1
            continue
        finally:
            gc.collect()
        if out and image is not None:
            out.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(image).save(out / f"{path.stem}.png", compress_level=1)
        if image is None or not references or not (references / f"{path.stem}.png").exists():
            print("ran")
            continue
        expected = np.asarray(PIL.Image.open(references / f"{path.stem}.png"))
        steps = (np.maximum(image, expected) - np.minimum(image, expected)).max(axis=-1)
        share = np.mean(steps > 2)
        is_close, is_strict = share <= 0.001, steps.max() <= STRICT_STEPS.get(path.stem, 1)
        drawn, close, strict = drawn + 1, close + is_close, strict + is_strict
        verdict = "strict" if is_strict else "close" if is_close else "DIFFERS"
        print(f"{verdict:<8}{share:8.3%} of pixels off by more than 2, at most by {steps.max()}")
        if out and not is_strict:
            magnified = (255 * (steps / 255) ** 0.25).astype(np.uint8)
            PIL.Image.fromarray(magnified).save(out / f"{path.stem}-difference.png")
    print(f"{drawn} compared: {close} close, of which {strict} strict. {failed} failed to run")
    return close == drawn and not failed


@click.group(help=__doc__)
def main():
    pass


@main.command(context_settings={"ignore_unknown_options": True})
@checkout
@native
@click.argument("arguments", nargs=-1)
def tests(checkout, native, arguments):
    """wgpu-py's neutral tests. Or give pytest's ARGUMENTS, with paths inside CHECKOUT/tests."""
    import pytest

    with back_end(native):
        with contextlib.suppress(ImportError):
            import pygfx  # noqa: F401  (before pytest can put a checkout's copy on the path)
        os.chdir(checkout / "tests")
        files = (
            [] if any(Path(each.split("::")[0]).exists() for each in arguments) else NEUTRAL_TESTS
        )
        status = pytest.main(["-q", "-rfEs", "-p", "no:cacheprovider", *files, *arguments])
    sys.exit(status)


@main.command()
@checkout
@native
@pattern
@click.option("--out", type=Path, help="A folder for the pictures and their differences.")
def scenes(checkout, native, pattern, out):
    """pygfx's validation scenes, against its screenshots."""
    with back_end(native):
        paths = examples_in(checkout, "compare", pattern)
        matched = compare_all(paths, draw_scene, checkout / "examples/screenshots", out)
    sys.exit(not matched)


@main.command()
@checkout
@native
@pattern
@click.option("--out", type=Path, help="A folder for the pictures and their differences.")
@click.option("--against", type=Path, help="The --out of an earlier run.")
def examples(checkout, native, pattern, out, against):
    """pygfx's other examples, which have no screenshots."""
    with back_end(native):
        matched = compare_all(examples_in(checkout, "run", pattern), draw_example, against, out)
    sys.exit(not matched)


class DeviceClock:
    """Adds up the time inside any method of the back end, waiting included."""

    def __init__(self):
        self.seconds, self._is_inside = 0.0, False

    def _timed(self, method):
        @functools.wraps(method)
        def timed(*arguments, **keywords):
            if self._is_inside:
                return method(*arguments, **keywords)
            self._is_inside, start = True, time.perf_counter()
            try:
                return method(*arguments, **keywords)
            finally:
                self._is_inside = False
                self.seconds += time.perf_counter() - start

        return timed

    @contextlib.contextmanager
    def running(self):
        from wgpu.backends import wgpu_native

        with contextlib.ExitStack() as patches:
            for name, cls in vars(wgpu_native).items():
                methods = inspect.getmembers(cls, inspect.isfunction) if name[:3] == "GPU" else []
                for attribute, method in methods:
                    if not attribute.startswith("_"):
                        patches.enter_context(patch.object(cls, attribute, self._timed(method)))
            yield


def serve(native, pipe):
    """Open each scene that arrives as a path. Time a frame for "whole", or its "device" part."""
    with back_end(native):
        while request := pipe.recv():
            clock = DeviceClock()
            try:
                if isinstance(request, Path):
                    with repeatable():
                        canvas, _module = open_scene(request)
                        canvas.draw()
                    gc.collect()
            except NeedsDownload:
                pipe.send(None)
                continue
            with clock.running() if request == "device" else contextlib.nullcontext():
                start = time.perf_counter()
                canvas.draw()
                whole = time.perf_counter() - start
            pipe.send(clock.seconds if request == "device" else whole)


@main.command()
@checkout
@pattern
@click.option("--count", default=15, help="Frames to time, after as many to warm up.")
def frames(checkout, pattern, count):
    """Time warm frames of the validation scenes, taking turns with wgpu-native."""
    spawn, pipes, workers = multiprocessing.get_context("spawn"), [], []
    for is_native in (False, True):
        near, far = spawn.Pipe()
        pipes.append(near)
        workers.append(spawn.Process(target=serve, args=(is_native, far), daemon=True))
        workers[-1].start()
        far.close()

    def ask(request):
        return [pipe.send(request) or pipe.recv() for pipe in pipes]

    ratios = {"whole": {}, "device": {}}
    print(f"{'ms':<36}" + "".join(f"{part:>8} softrhi   native   ratio" for part in ratios))
    for path in examples_in(checkout, "compare", pattern):
        if None in ask(path):
            continue
        print(f"{path.stem:<36}", end="")
        for _ in range(count):
            ask("whole")
        for part, by_scene in ratios.items():
            ours, theirs = 1000 * np.transpose([ask(part) for _ in range(count)])
            by_scene[path.stem] = ratio = np.median(theirs / ours)
            print(f"{np.median(ours):16.2f}{np.median(theirs):9.2f}{ratio:7.2f}x", end="")
        print(flush=True)
    for part, by_scene in ratios.items():
        mean, worst = statistics.geometric_mean(by_scene.values()), min(by_scene, key=by_scene.get)
        print(
            f"{part}: {mean:.2f}x in geometric mean, and {by_scene[worst]:.2f}x at worst ({worst})"
        )
    for pipe, worker in zip(pipes, workers, strict=True):
        pipe.send(None)
        worker.join()


@main.command()
@checkout
@pattern
def suite(checkout, pattern):
    """Time all of `scenes` on both back ends, with empty caches and then twice more."""
    with tempfile.TemporaryDirectory() as caches:
        folders = {"SOFTRHI_CACHE_DIR": f"{caches}/softrhi", "MESA_SHADER_CACHE_DIR": caches}
        for run in ("cold", "warm", "warm"):
            for name, options in {"softrhi": [], "native": ["--native"]}.items():
                command = [sys.executable, __file__, "scenes", checkout, "-k", pattern, *options]
                start = time.perf_counter()
                done = subprocess.run(
                    command, env=os.environ | folders, capture_output=True, text=True
                )
                seconds = time.perf_counter() - start
                summary = re.search(r"\d+ compared.*", done.stdout)
                print(f"{name:<8}{run} {seconds:6.1f} s   {summary[0] if summary else done.stderr}")


if __name__ == "__main__":
    main()
