"""What repeating things leaves behind: `python -m tests.jit.leaks [SCALE]`.

Each trial is measured after a run-up that fills the bounded caches and reaches the second tier.
"""

import gc
import os
import sys
from typing import NamedTuple

import numpy as np
import psutil

import softrhi as rhi
from softrhi.shader import fragment, vec4
from tests.raster.rig import SCREEN, Painted, paint, painted, place

DEVICE = rhi.Device(2)
TRIANGLE = painted(SCREEN[None])


def draw(device, shader, **state):
    target = device.create_render_target(256, 64)
    with device.render_pass([target], clear=0) as commands:
        commands.draw(device.create_pipeline(place, shader, **state), TRIANGLE)
    device.create_texture(target.read(), mipmaps=True)
    device.create_raw_buffer(np.zeros(1000)).write(b"changed")


def frame(number):
    draw(DEVICE, paint, blend="alpha")


def device(number):
    draw(rhi.Device(2), paint, rasterizer=rhi.RasterizerState(depth_bias=number % 4))


def python_shader(number):
    @fragment
    def tint(v: Painted) -> vec4:
        return v.color / (number + 2)

    draw(DEVICE, tint)


def wgsl_shader(number):
    code = f"@fragment fn main() -> @location(0) vec4f {{ return vec4f(1.0 / {number + 2}); }}"
    draw(rhi.Device(2), rhi.wgsl(code).shader("fragment"))


class Growth(NamedTuple):
    kibibytes: int
    threads: int
    files: int


def held():
    gc.collect()
    process = psutil.Process()
    return np.array([process.memory_info().rss >> 10, process.num_threads(), process.num_fds()])


def growth(step, count, run_up=600):
    for number in range(run_up):
        step(number)
    before = held()
    for number in range(run_up, run_up + count):
        step(number)
    return Growth(*(held() - before).tolist())


TRIALS = {frame: 10_000, device: 1000, python_shader: 1000, wgsl_shader: 1000}

if __name__ == "__main__":
    frame(0)
    os.environ["SOFTRHI_CACHE_DIR"] = os.devnull  # these shaders are not worth keeping
    for step, count in TRIALS.items():
        count = int(count * float(sys.argv[1] if sys.argv[1:] else 1))
        print(f"{count:,} of {step.__name__}:", growth(step, count), flush=True)
