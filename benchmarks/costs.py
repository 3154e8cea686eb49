"""What has no peer to race: `python -m benchmarks.costs [MODELS]`.

Start-up and compile times, memory, scaling with cores and with work, and the rest of the API.
"""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from statistics import median

import click
import numpy as np

import softrhi as rhi
from softrhi import scene
from softrhi.bench import content
from softrhi.bench.renderer import prepare
from softrhi.bench.scenes import OVER, SCENES
from softrhi.bench.timing import median_seconds
from softrhi.bench.work import Draw, Frame

FULL_HD = content.FULL_HD
COMMAND = Path(sys.executable).with_name("softrhi")

FIRST_FRAME = """
import time
start = time.perf_counter()
import softrhi as rhi
from softrhi.bench import renderer, scenes
renderer.prepare(rhi.Device(), scenes.SCENES["test-sized"].build(None)).run()
print(time.perf_counter() - start)
"""

NEW_PIPELINE = """
import time
import softrhi as rhi
from softrhi.bench import renderer, scenes
device = rhi.Device()
renderer.prepare(device, scenes.SCENES["test-sized"].build(None)).run()
job = renderer.prepare(device, scenes.SCENES["particles-textured"].build((64, 64)))
start = time.perf_counter()
job.run()
print(time.perf_counter() - start)
"""

PEAK_MEMORY = """
import resource, sys
import softrhi as rhi
from softrhi.bench import content, renderer, work
mesh = content.torus(int(sys.argv[1]), content.FULL_HD)
frame = work.Frame(content.FULL_HD, (work.Draw(mesh),), depth_format="depth32float")
renderer.prepare(rhi.Device(), frame).run()
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def show(label, value, unit="ms"):
    print(f"{label:<62}{value:>10.3g} {unit}", flush=True)


def show_time(label, run):
    run()
    median_seconds(run, 0.1)
    show(label, 1000 * median_seconds(run, 0.2))


def ratio(slow, quick):
    """The median of neighbouring turns, as for the peers."""
    turns = [median_seconds(slow, 0.05) / median_seconds(quick, 0.05) for _ in range(12)]
    return median(turns[3:])


def printed_by(program, *arguments, **variables):
    words = [sys.executable, "-c", program, *map(str, arguments)]
    return float(subprocess.check_output(words, env=os.environ | variables))


def start_up():
    with tempfile.TemporaryDirectory() as folder:
        cache = {"SOFTRHI_CACHE_DIR": folder}
        show("import to a first frame, cold", printed_by(FIRST_FRAME, **cache), "s")
        warm = median(printed_by(FIRST_FRAME, **cache) for _ in range(5))
        show("import to a first frame, warm", warm, "s")
        known, seconds = set(Path(folder).iterdir()), []
        for _ in range(5):
            seconds.append(printed_by(NEW_PIPELINE, **cache))
            for entry in set(Path(folder).iterdir()) - known:
                entry.unlink()
        show("a new textured pipeline, to its first frame", 1000 * median(seconds))
    show_time("softrhi --help", lambda: subprocess.check_output([COMMAND, "--help"]))
    for triangles in (1_000_000, 10_000_000):
        show(f"peak memory, {triangles:,} triangles", printed_by(PEAK_MEMORY, triangles), "MiB")


def scaling():
    def frames(work, **options):
        return prepare(rhi.Device(**options), work).run

    for name in ("layers-rgba8unorm", "mesh"):
        work = SCENES[name].build(FULL_HD)
        show(
            f"{name}: two threads against one",
            ratio(frames(work, threads=1), frames(work, threads=2)),
            "x",
        )
        show(
            f"{name}: with statistics, against without",
            ratio(frames(work, stats=True), frames(work)),
            "x",
        )

    unseen, seen = (
        frames(SCENES[name].build(FULL_HD)) for name in ("test-sized-unseen", "test-sized")
    )
    show("a 64x64 frame with an unseen blend state, against a seen one", ratio(unseen, seen), "x")

    for name in ("layers-rgba8unorm", "particles", "mesh", "draws"):
        device = rhi.Device(threads=1, stats=True)
        median_seconds(prepare(device, SCENES[name].build(FULL_HD)).run, 1.5)
        stages = [stats.seconds for stats in list(device.stats.passes)[-20:]]
        serial = median(seconds["python"] / sum(seconds.values()) for seconds in stages)
        show(f"{name}: Python's share of a frame on one thread", 100 * serial, "%")

    mesh, layers = SCENES["mesh"].build(FULL_HD), SCENES["layers-rgba8unorm"].build(FULL_HD)
    growing = {
        "triangles": lambda n: replace(
            mesh, draws=(replace(mesh.draws[0], mesh=content.torus(n * 1_000_000, FULL_HD)),)
        ),
        "pixels": lambda n: replace(layers, size=(1280, 720 * n)),
        "draws": lambda n: Frame(
            FULL_HD, (Draw(content.particles(n * 5_000, 16, FULL_HD), OVER, pieces=n * 5_000),)
        ),
    }
    for name, build in growing.items():
        show(f"ten times the {name}", ratio(frames(build(10)), frames(build(1))), "x")


def arrays():
    device, image = rhi.Device(), content.noise(FULL_HD, 1)
    show_time("a plain copy of a 1080p RGBA8 image", image.copy)
    target = device.create_render_target(*FULL_HD)
    show_time("read()", target.read)
    show_time("write()", lambda: target.write(image))
    show_time("create_texture with mipmaps", lambda: device.create_texture(image, mipmaps=True))
    wide = content.noise((2 * FULL_HD[0], FULL_HD[1]), 2)
    views = {
        "packed": image,
        "flipped rows": image[::-1],
        "every other pixel": wide[:, ::2],
        "reversed channels": image[..., ::-1],
        "RGB of RGBA": image[..., :3],
        "float32": np.float32(image / 255),
    }
    for name, view in views.items():
        show_time(
            f"blend() to a new array, {name}", lambda view=view: rhi.blend(view, view, "alpha")
        )
    tiny = image[:8, :8].copy()
    show_time("blend() of 8x8", lambda: rhi.blend(tiny, tiny, "alpha"))


def parsing():
    for name, text in {
        "ShaderLab": "Blend SrcAlpha OneMinusSrcAlpha, One One ColorMask RGB",
        "Unreal": "TStaticBlendState<CW_RGB, BO_Add, BF_One, BF_One>",
    }.items():
        show_time(
            f"new {name} text", lambda text=text: rhi.blend_state(f"{text} // {time.time_ns()}")
        )


def models(folder):
    for name in ("koala.obj", "suzanne.ply", "Gauge_0.STL", "WaterBottle.gltf"):
        for path in folder.rglob(name):
            show_time(f"load {name}", lambda path=path: scene.load(path))
    for koala in map(scene.load, folder.rglob("koala.obj")):
        for output in ("color", "depth", "normal", "object_id", "face_id", "barycentric"):
            show_time(
                f"koala at 1080p: {output}",
                lambda k=koala, o=output: scene.render(k, FULL_HD, outputs=[o]),
            )


@click.command()
@click.argument("folder", required=False, type=click.Path(True, False, path_type=Path))
def main(folder):
    """Print each cost. FOLDER has models to load and draw."""
    start_up()
    scaling()
    arrays()
    parsing()
    if folder:
        models(folder)


if __name__ == "__main__":
    main()
