"""Runs calls with less and less memory to spare: `python -m tests.jit.starving [POINTS]`.

Each try is a forked child under RLIMIT_AS. The call must give its usual result or an
`OutOfMemoryError`, and with the cap lifted it must give the usual result. With under 4 MiB to
spare, Python itself may fail first, with a plain `MemoryError`.
"""

import hashlib
import os
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import softrhi as rhi
from softrhi import blend
from softrhi.scene import load, render
from softrhi.shader import fragment, vec4
from tests.jit.frames import ATTRIBUTES, Varyings, corner
from tests.scene.models import Gltf

DEVICE = rhi.Device(4)
IMAGE = np.arange(1 << 22, dtype=np.uint8).reshape(1024, 1024, 4)
MANY = {name: np.tile(values[90:], (10, 1)) for name, values in ATTRIBUTES.items()}
FOLDER = tempfile.TemporaryDirectory()
MODEL = Gltf()
MODEL.add("nodes", mesh=MODEL.square(emissiveTexture=MODEL.texture(IMAGE), alphaMode="BLEND"))
MODEL_PATH = MODEL.save(Path(FOLDER.name, "model.glb"))


def frame(gain=1.0, order="submission"):
    @fragment
    def tint(v: Varyings) -> vec4:
        return v.color * gain

    target = DEVICE.create_render_target(256, 256, "rgba16float", 4)
    with DEVICE.render_pass([target], order=order) as commands:
        commands.draw(DEVICE.create_pipeline(corner, tint, blend="alpha"), MANY)
    return target.read()


def compiling():
    os.environ["SOFTRHI_CACHE_DIR"] = os.devnull
    return frame(0.5)


def uploads():
    texture = DEVICE.create_texture(IMAGE, "rgba8unorm-srgb", mipmaps=True)
    return np.int64([texture.width, len(DEVICE.create_buffer(IMAGE))])


def depth_order():
    return frame(order="depth")


def arrays():
    return blend(IMAGE[::-1, ::-1], IMAGE, "alpha", device=DEVICE)


def model():
    return render(load(MODEL_PATH), (256, 256)).color


def in_a_child(function, *arguments):
    """The text that it returns there, or how the child ended."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.alarm(120)
            os.write(writer, function(*arguments).encode())
        except BaseException:
            os.write(writer, traceback.format_exc().encode())
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        text = pipe.read()
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return f"exit status {status}" if status else text


def digest(call):
    return hashlib.sha256(call().tobytes()).hexdigest()


def starve(call, spare_bytes, expected):
    unlimited = resource.getrlimit(resource.RLIMIT_AS)
    cap = psutil.Process().memory_info().vms + spare_bytes
    resource.setrlimit(resource.RLIMIT_AS, (cap, unlimited[1]))
    try:
        result, outcome = call(), "result"
    except MemoryError as error:
        if spare_bytes > 4 << 20 and not isinstance(error, rhi.Error):
            raise
        result, outcome = None, "error"
    finally:
        resource.setrlimit(resource.RLIMIT_AS, unlimited)
    assert result is None or digest(lambda: result) == expected
    assert digest(call) == expected
    return outcome


def outcomes(points, calls):
    """Spare memory goes from 64 KiB to 1 GiB."""
    found = Counter()
    for call in calls:
        expected = in_a_child(digest, call)
        for spare_bytes in np.geomspace(1 << 16, 1 << 30, points):
            found[in_a_child(starve, call, int(spare_bytes), expected)] += 1
    return found


if __name__ == "__main__":
    points = int(sys.argv[1]) if sys.argv[1:] else 60
    found = outcomes(points // 5, [compiling])  # Numba's kernels too, since nothing is loaded yet
    frame()
    found += outcomes(points, [frame, depth_order, compiling, uploads, arrays, model])
    for outcome, count in found.items():
        print(count, outcome)
