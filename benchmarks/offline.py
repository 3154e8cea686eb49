"""Times the offline renderer beside pyrender on llvmpipe: `python -m benchmarks.offline MODELS`.

Each renderer has a process of its own, reads the model its own way and gets the same camera. They
take turns, and the median ratio of neighbouring turns is reported. Every frame has 4x MSAA and
reads back colour and depth. pyrender always has one directional light and ambient light; softrhi
has those too, and then its default lighting, tone map and background.

This file is also the program of those processes. pyrender's environment has no softrhi, so only
the standard library is imported at the top.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

CHECKOUT = Path(__file__).parents[1]
PEERS = Path(os.environ.get("SOFTRHI_PEERS", CHECKOUT / ".peers")).absolute()
PYRENDER_PYTHON = PEERS / "pyrender/bin/python"
SUN_LUX, AMBIENT = 3.0, 0.2
TURN_SECONDS = 0.05


def pyrender_frames(model, size, pose, fov, planes):
    import numpy as np
    import pyrender
    import trimesh

    loaded = trimesh.load(model, force="scene")
    scene = pyrender.Scene.from_trimesh_scene(loaded, ambient_light=[AMBIENT] * 3)
    scene.add(pyrender.PerspectiveCamera(math.radians(fov), *planes), pose=np.array(pose))
    scene.add(pyrender.DirectionalLight(intensity=SUN_LUX), pose=np.array(pose))
    renderer = pyrender.OffscreenRenderer(*size)
    return lambda: renderer.render(scene)[0]


def default_frames(model, size, pose, fov, planes, **settings):
    from softrhi.scene import Camera, load, render

    scene, camera = load(model), Camera(pose, fov=fov, near=planes[0], far=planes[1])
    return lambda: render(scene, size, camera, outputs=("color", "depth"), **settings).color


def like_frames(**view):
    from softrhi.scene import Environment, Light

    sun = Light(direction=[-row[2] for row in view["pose"][:3]], intensity=SUN_LUX)
    ambient = Environment("uniform", AMBIENT)
    return default_frames(
        **view, lights=[sun], environment=ambient, tone_map="none", background="white"
    )


RENDERERS = {"pyrender": pyrender_frames, "like": like_frames, "defaults": default_frames}


def serve(name, view, picture):
    """Save a first frame, then time a turn for each line of input."""
    import PIL.Image

    draw = RENDERERS[name](**json.loads(view))
    PIL.Image.fromarray(draw()).save(picture, compress_level=3)
    for _ in sys.stdin:
        seconds = []
        while sum(seconds) < TURN_SECONDS:
            seconds.append(timed(draw))
        print(median(seconds), flush=True)


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def command(name, view, picture):
    python = [PEERS / "llvmpipe", PYRENDER_PYTHON] if name == "pyrender" else [sys.executable]
    return [*python, "-P", __file__, "--serve", name, json.dumps(view), picture]


def view_of(model, size):
    """The camera that softrhi chooses by default."""
    from softrhi.scene import Settings, load
    from softrhi.scene.pose import Pose

    pose = Pose(scene := load(model), None, 0)
    camera = Settings(size).choose_camera(scene, pose)
    lens = {"fov": camera.fov, "planes": camera.depth_range(pose.hull)}
    return {"model": str(model), "size": size, "pose": camera.pose.tolist(), **lens}


def compare(label, turns, rounds):
    """Print a row. `turns` give seconds, pyrender's first; a first round warms the caches."""
    _, *table = ([turn() for turn in turns.values()] for _ in range(rounds + 1))
    theirs, *ours = zip(*table, strict=True)
    cells = [f"pyrender {1000 * median(theirs):7.1f} ms"]
    for name, own in zip(list(turns)[1:], ours, strict=True):
        ratio = median(a / b for a, b in zip(theirs, own, strict=True))
        cells.append(f"{name} {1000 * median(own):7.1f} ms {ratio:5.2f}x")
    print(f"{label:30}", "   ".join(cells), flush=True)


def compare_frames(label, view, pictures, rounds):
    def turn_of(process):
        def turn():
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline() or sys.exit("a renderer's process failed"))

        turn()  # waits for the start-up, which must not run during another's turn
        return turn

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        turns = {}
        for name in RENDERERS:
            process = subprocess.Popen(
                command(name, view, pictures / f"{label}.{name}.png"), **pipes
            )
            turns[name] = turn_of(stack.enter_context(process))
        compare("{} {}x{}".format(label, *view["size"]), turns, rounds)


def compare_processes(label, view, scratch, rounds):
    """`softrhi render` with its defaults, against a script that is handed its camera."""

    def turn_of(words):
        return lambda: timed(lambda: subprocess.run(words, stdin=subprocess.DEVNULL, check=True))

    size, picture = "{}x{}".format(*view["size"]), scratch / "whole.png"
    ours = [Path(sys.executable).with_name("softrhi"), "render", view["model"], "--size", size]
    turns = {
        "pyrender": turn_of(command("pyrender", view, picture)),
        "softrhi": turn_of([*ours, "-o", picture]),
    }
    compare(f"{label} file to PNG", turns, rounds)


def save_torus(path):
    import trimesh

    torus = trimesh.creation.torus(1, 0.4, major_sections=100, minor_sections=75)
    ring = trimesh.unitize(torus.vertices * (1, 1, 0))
    torus.vertex_normals = trimesh.unitize(torus.vertices - ring)
    torus.export(path, include_normals=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", type=Path, help="a folder with koala.obj and WaterBottle.gltf")
    parser.add_argument("-k", default="", metavar="TEXT", help="only models with this in the name")
    parser.add_argument("--frames", type=int, default=9, help="turns at frames; 0 skips them")
    parser.add_argument("--runs", type=int, default=3, help="whole processes; 0 skips them")
    parser.add_argument("--pictures", type=Path, help="a folder for each renderer's picture")
    options = parser.parse_args()
    if not PYRENDER_PYTHON.exists():
        parser.error(f"pyrender is not in {PEERS}; run tools/install-peers --pyrender")
    os.environ["PYOPENGL_PLATFORM"] = "egl"

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        pictures = options.pictures or scratch
        pictures.mkdir(parents=True, exist_ok=True)
        save_torus(scratch / "torus-15k.obj")
        cases = {scratch / "torus-15k.obj": (512, 512)}
        for name in ("koala.obj", "WaterBottle.gltf"):
            found = sorted(options.models.rglob(name)) or parser.error(f"found no {name}")
            cases[found[0]] = (1920, 1080)
        for model, size in cases.items():
            if options.k in model.stem:
                view = view_of(model, size)
                if options.frames:
                    compare_frames(model.stem, view, pictures, options.frames)
                if options.runs:
                    compare_processes(model.stem, view, scratch, options.runs)


if __name__ == "__main__":
    serve(*sys.argv[2:]) if sys.argv[1:2] == ["--serve"] else main()
