"""The shader front ends. What they accept is compiled and drawn, with awkward uniforms."""

import math
import re
import warnings
from contextlib import suppress

import numpy as np

import softrhi as rhi
import softrhi.shader
from tests.fuzz.mutations import mutate_text, seed
from tests.shader.rig import TRIANGLE, cover

DEVICE = rhi.Device(threads=1)
FLOATS = [0, 1, 0.5, -3, 1e-40, 3e38, math.inf, math.nan]
INTEGERS = [0, 1, 3, -1, 40, 2**31 - 1, -(2**31)]
PYTHON = seed("python.txt").split("\n\n@")
PYTHON_WORDS = [
    *softrhi.shader.__all__,
    *("None", "True", "len", "range", "int", "bool", "tuple", "math", "np", "print", "main"),
]
WGSL = seed("wgsl.txt").split("\n\n")
WGSL_WORDS = [
    *PYTHON_WORDS,
    *re.findall(r"\w+", seed("wgsl.txt")),
    *("f16", "atomic", "vec4u", "vec3h", "mat4x3f", "workgroup", "read_write", "true", "compute"),
    *("texture_3d", "texture_cube", "texture_depth_2d", "sampler_comparison", "textureNumLevels"),
    *(
        "insertBits",
        "reverseBits",
        "quantizeToF16",
        "dot4I8Packed",
        "sample_mask",
        "1i",
        "1u",
        "1f",
    ),
]
PRELUDE = """\
import math
from typing import NamedTuple
import numpy as np
from softrhi.shader import *
from tests.shader.rig import Pixel
class Pair(NamedTuple):
    at: vec2
    count: uint
TABLE, SETTINGS = np.arange(5.0), {"gain": 2}
"""


def draw(random, pipeline):
    def floats(*shape):
        return np.reshape(random.choices(FLOATS, k=math.prod(shape)), shape)

    uniforms = {
        "x": random.choice(FLOATS),
        "n": random.choice(INTEGERS),
        "m": floats(4, 4),
        "table": floats(5, 2),
        "rows": DEVICE.create_raw_buffer(np.float32(floats(random.choice([0, 1, 5]), 4))),
        "smooth_sampler": rhi.SamplerState(),
        "image": DEVICE.create_texture(np.float32(floats(3, 5, 4)), mipmaps=True),
    }
    color, depth = (DEVICE.create_render_target(5, 3, f) for f in ("rgba8unorm", "depth32float"))
    with DEVICE.render_pass([color], depth) as commands:
        commands.draw(pipeline, {"xy": TRIANGLE}, uniforms=uniforms)


def python(random, folder):
    """Only the body is changed, since Python itself runs the rest."""
    decorator, signature, body = random.choice(PYTHON).lstrip("@").split("\n", 2)
    path, code = folder / f"{random.getrandbits(64)}.py", None
    while code is None:
        changed = mutate_text(random, body, PYTHON_WORDS)
        text = f"{PRELUDE}@{decorator}\n{signature}\n{changed}\n"
        if all(line.startswith("    ") for line in changed.splitlines() if line):
            with (
                suppress(SyntaxError, ValueError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                code = compile(text, path, "exec")
    path.write_text(text, "utf-8")
    exec(code, names := {"__name__": path.stem})
    stages = [names["main"]] if decorator == "vertex" else [cover, names["main"]]
    draw(random, DEVICE.create_pipeline(*stages))


def wgsl(random, folder):
    text = random.choice(WGSL)
    for _ in range(random.choice([0, 0, 0, 10])):  # now and then, look for a mutant that checks
        with suppress(rhi.ShaderError):
            module = rhi.wgsl(mutate_text(random, text, WGSL_WORDS))
            break
    else:
        module = rhi.wgsl(mutate_text(random, text, WGSL_WORDS))
    stages = [module.shader("vertex")] if "@vertex" in text else [cover, module.shader("fragment")]
    draw(random, DEVICE.create_pipeline(*stages))
