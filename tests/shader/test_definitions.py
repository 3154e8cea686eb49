"""Where shaders may be defined, and what they capture."""

from __future__ import annotations

import functools
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import Array, fragment, vec2, vec3, vec4
from tests.shader.rig import draw, load_module


@fragment
def early() -> vec4:
    return vec4(defined_later(), LATER, 0, 0)


def defined_later():
    return 5


LATER = np.float32(6)


def test_a_helper_may_be_defined_after_its_shader():
    assert (draw(early) == (5, 6, 0, 0)).all()


def test_captured_values_are_read_at_decoration():
    shaders, settings, table = [], SimpleNamespace(), np.zeros(2)
    for red in (1, 2):
        settings.green, table[1] = 10 * red, 100 * red

        def blue():
            return table.y

        @fragment
        def shader() -> vec4:
            return vec4(red, settings.green, blue(), 0)  # noqa: B023

        shaders.append(shader)
    assert [draw(each)[0].tolist() for each in shaders] == [[1, 10, 100, 0], [2, 20, 200, 0]]


def test_a_constant_condition_leaves_the_other_arm_untranslated():
    def make(mode, tint=None):
        @fragment
        def shader() -> vec4:
            if tint is not None and mode == "tinted":
                return vec4(tint * 2, 1)
            return vec4(0.5)

        return shader

    assert (draw(make("plain")) == 0.5).all()
    assert (draw(make("tinted", vec3(1, 2, 3))) == (2, 4, 6, 1)).all()


def test_text_annotations_find_local_classes():
    count = 2

    class Corner(NamedTuple):
        at: vec2

    class Box(NamedTuple):
        corners: Array[Corner, count]

    def factory():
        class Shaders:
            @staticmethod
            @fragment
            def show(*, box: Box) -> vec4:
                return vec4(box.corners[1].at, box.corners[0].at)

        return Shaders.show

    assert (draw(factory(), box=Box([Corner((1, 2)), Corner((3, 4))])) == (3, 4, 1, 2)).all()


def test_helpers_are_called_as_python_calls_them():
    def weigh(x: float, /, gain=2, *rest, bias: float = 0.5):
        return x * gain + sum(rest) + bias, len(rest)

    class Material:
        level = 7

        def brighten(self, x):
            return x + self.level

    material, tripled = Material(), functools.partial(weigh, gain=3)

    @fragment
    def shader(*, x: float) -> vec4:
        def inner(y=1):
            return x - y

        a, n = weigh(x, 1, 10, 20, bias=0)
        b, *_ = tripled(x)
        return vec4(a + n, b, material.brighten(x), inner())

    assert (draw(shader, x=4) == (36, 12.5, 11, 3)).all()


def test_a_notebook_cell():
    shell = pytest.importorskip("IPython").InteractiveShell()
    shell.run_cell("from softrhi.shader import *\ndef half(x):\n    return x / 2")
    shell.run_cell("%pwd\n@fragment\ndef good() -> vec4:\n    return vec4(half(3))")
    shell.run_cell("@fragment\ndef bad() -> vec4:\n    return vec4(1).q")
    assert (draw(shell.user_ns["good"]) == 1.5).all()
    with pytest.raises(rhi.ShaderError, match=r"line 3, in `bad`.*\n    return vec4\(1\).q\n"):
        draw(shell.user_ns["bad"])


def test_a_command_line():
    code = "from softrhi.shader import *\n@fragment\ndef red(): return vec4(1)\nred.program"
    subprocess.run([sys.executable, "-c", code, "an argument"], check=True)


def test_a_function_without_source_says_so():
    names = {}
    exec("def shader(): pass", names)
    with pytest.raises(rhi.ShaderError, match="cannot find the source of `shader`"):
        fragment(names["shader"])


def test_importing_shaders_leaves_numba_alone():
    code = "import sys, softrhi.shader; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manuals_example_draws(tmp_path):
    manual = Path(__file__).parents[2] / "docs" / "shaders.md"
    example = load_module(tmp_path, re.findall(r"```python\n(.*?)```", manual.read_text(), re.S)[0])
    device = rhi.Device()
    target = device.create_render_target(4, 4, "rgba32float")
    texture = device.create_texture(np.ones((2, 2, 4), np.float32))
    with device.render_pass([target]) as commands:
        commands.draw(
            device.create_pipeline(example.transform, example.cut_out),
            {"position": np.float32([[-1, -1, 0], [3, -1, 0], [-1, 3, 0]]), "uv": np.zeros((3, 2))},
            uniforms={"mvp": np.eye(4), "image": texture, "tint": (1, 0.5, 0)},
        )
    assert (target.read() == (1, 0.5, 0, 1)).all()
