"""Branches and loops, against the same function run by Python."""

import random

import numpy as np
import pytest

import softrhi as rhi
from softrhi.shader import LOOP_BUDGET, Texture2D, discard, dpdx, dpdy, fragment, fwidth, vec4
from tests.shader.rig import DEVICE, Pixel, apply, draw, load_module, pixel_number

ROWS = np.random.default_rng(1).integers(-9, 20, (96, 4)).astype(np.int32)
SHARED = (3, 0, -2, 7)


def assert_like_python(function, returns="i", shared=SHARED):
    expected = [function(*row, shared) for row in ROWS.tolist()]
    np.testing.assert_array_equal(apply(function, ROWS, returns, shared), expected)


class RandomProgram:
    """Integer code that stays far from overflow, and mixes uniform with divergent conditions."""

    def __init__(self, seed):
        self.random, self.loops = random.Random(seed), 0

    def atom(self):
        pick = self.random.choice
        return pick([pick("abcd"), pick("abpq"), f"u[{pick('0123')}]", pick("12357")])

    def expression(self, call):
        a, b = self.atom(), self.atom()
        forms = [a, f"{a} + {b}", f"{a} * 3 - {b}", f"{a} // 2 ^ {b}", f"({a} or {b})"]
        forms += [f"({a} if {self.condition()} else {b})"] + [f"inner({a}, {b}, 1, 2, u)[1]"] * call
        return f"({self.random.choice(forms)}) % 23"

    def condition(self):
        a, b, c = self.atom(), self.atom(), self.atom()
        return self.random.choice(
            [f"{a} < {b}", f"{a} % 3 == 1", f"{a} < {b} <= {c}", f"{a} > 4 and not {b} > {c}", a]
        )

    def block(self, depth, in_loop, call):
        lines = []
        for _ in range(self.random.randint(1, 3)):
            lines += self.statement(depth, in_loop, call)
        if depth < 3 and self.random.random() < 0.3:
            jumps = ["return a, b + p, c, d + q"] + ["break", "continue"] * in_loop
            lines += [f"if {self.condition()}:", f"    {self.random.choice(jumps)}"]
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop, call):
        kind = self.random.choice(["set", "set", "if", "for", "while"]) if depth else "set"
        if kind == "set":
            return [f"{self.random.choice('abcdpq')} = {self.expression(call)}"]
        self.loops += 1
        name, pick = f"n{self.loops}", self.random.choice
        head = {
            "if": [f"if {self.condition()}:"],
            "for": [
                f"for {pick('qd')} in "
                + pick([f"range({self.atom()} % 5)", "(4, 1)", f"range({self.atom()}, 2, -3)"])
                + ":"
            ],
            "while": [
                f"{name} = 0",
                f"while {name} < 4 and ({self.condition()}):",
                f"    {name} += 1",
            ],
        }[kind]
        lines = head + self.block(depth - 1, in_loop or kind != "if", call)
        if self.random.random() < (0.6 if kind == "if" else 0.2):
            lines += ["else:", *self.block(depth - 1, in_loop, call)]
        return lines

    def text(self):
        lines = []
        for name, depth, call in (("inner", 1, False), ("outer", 3, True)):
            lines += [f"def {name}(a, b, c, d, u):", "    p, q = 1, u[0]"]
            lines += self.block(depth, False, call) + self.block(depth, False, call)
            lines += ["    return a + q, b, c + p, d"]
        return "\n".join(lines)


@pytest.mark.parametrize("seed", range(30))
def test_a_random_program_agrees_with_python(seed, tmp_path):
    function = load_module(tmp_path, RandomProgram(seed).text()).outer
    assert_like_python(function)
    assert_like_python(function, shared=(0, 5, 9, 1))


def test_a_long_elif_ladder_compiles(tmp_path):
    arms = "".join(f"    elif a == {k - 180}: b = {k}\n" for k in range(200))
    text = f"def ladder(a, b, c, d, u):\n    if c == 0: b = -1\n{arms}    return a, b, c, d"
    assert_like_python(load_module(tmp_path, text).ladder)


def test_an_integer_variable_widens_to_the_float_that_a_loop_adds():
    def function(a, b, c, d, u):
        total, previous = 0, 0
        for _ in range(a):
            previous = total
            total += 0.5
        return total, previous, 1 if b > 0 else 0.25, c / 4

    assert_like_python(function, "f")


def test_ranges_of_any_direction_and_step():
    def function(a, b, c, d, u):
        total = count = near_limit = 0
        for i in range(a, b, c or 1):
            total += i
            count += 1
        for i in range(2**31 - 6, 2**31 - 1, 4):
            near_limit += i % 7
        for i in range(d):
            i += 100
        return total, count, near_limit, i % 1000

    assert_like_python(function)


def test_loops_over_constant_tuples():
    taps = tuple((n - 4, n * n) for n in range(9))

    def function(a, b, c, d, u):
        total = 0
        for offset, weight in taps:
            if offset == a:
                continue
            if weight > 3 * b:
                break
            total += weight * offset
        for operation in (min, max, lambda x, y: x - y):
            c = operation(c, d)
        return total, c, sum(k * x for k, x in enumerate((a, b, c))), a in (1, 5, d)

    assert_like_python(function)


def test_a_variable_that_a_path_skips_is_zero():
    def function(a, b, c, d):
        if a > 0:
            x = b
        for i in range(c):
            if i == d:
                found = i + 1
        return x, found, i, 0

    a, b, c, d = ROWS.T
    expected = [b * (a > 0), (d + 1) * ((d >= 0) & (d < c)), np.maximum(c - 1, 0), 0 * a]
    np.testing.assert_array_equal(apply(function, ROWS).T, expected)


def test_a_temporary_may_have_a_different_type_on_each_path():
    def function(a, b, c, d, u):
        if a > b:
            t = (a, b)
            c = t[1]
        else:
            t = d
            c = t + 1
        return a, b, c, d

    assert_like_python(function)


def test_short_circuits_and_discards_guard_endless_loops():
    def steps_to_zero(n):
        steps = 0
        while n != 0:
            n -= 1
            steps += 1
        return steps

    def reject_if(condition):
        if condition:
            discard()

    @fragment
    def shader(v: Pixel) -> vec4:
        n = pixel_number(v) % 7 - 3
        guarded = n >= 0 and steps_to_zero(n) > 1
        reject_if(n < -1)
        return vec4(guarded, steps_to_zero(n + 1), 0, 1)

    n = np.arange(64) % 7 - 3
    expected = np.stack([n > 1, n + 1, 0 * n, n == n], axis=1) * (n >= -1)[:, None]
    np.testing.assert_array_equal(draw(shader), expected)


def test_derivatives_see_discarded_neighbours():
    @fragment
    def shader(v: Pixel) -> vec4:
        x, y = v.position.xy
        if int(x) % 2 == 1:
            discard()
        return vec4(dpdx(x * x), dpdy(3 * y), fwidth(y - 2 * x), dpdx(1.5))

    x = np.arange(64) % 16
    expected = np.stack([2 * x + 2, 0 * x + 3, 0 * x + 3, 0 * x], axis=1) * (x % 2 == 0)[:, None]
    np.testing.assert_array_equal(draw(shader), expected)


ENDLESS = {
    "uniform": ("while True:  # here", "    pass"),
    "one lane": ("while pixel_number(v) == 37:  # here", "    x += 1"),
    "outer": ("while x >= 0:  # here", "    for i in range(3):", "        x += 1"),
    "inner": ("for i in range(3):", "    while x >= 0:  # here", "        x += 1"),
    "both": ("while x >= 0:", "    while x >= 0:  # here", "        x += 1"),
}


@pytest.mark.parametrize("lines", ENDLESS.values(), ids=ENDLESS)
def test_an_endless_loop_ends_the_pass_and_is_named(lines, tmp_path):
    head = ["from softrhi.shader import *", "from tests.shader.rig import *", "@fragment"]
    body = ["    " + line for line in ("x = 0.0", *lines, "return vec4(x)")]
    text = [*head, "def shader(v: Pixel) -> vec4:", *body]
    line = 1 + next(at for at, each in enumerate(text) if "here" in each)
    with pytest.raises(rhi.ShaderError, match=rf"line {line}, in `shader`.*budget"):
        draw(load_module(tmp_path, "\n".join(text)).shader)


def test_a_loop_may_use_the_whole_budget():
    @fragment
    def shader(*, n: int) -> vec4:
        total = 0
        for _ in range(n):
            total += 1
        return vec4(total)

    assert (draw(shader, n=LOOP_BUDGET) == LOOP_BUDGET).all()
    with pytest.raises(rhi.ShaderError, match="budget"):
        draw(shader, n=LOOP_BUDGET + 1)


def test_samples_in_a_loop_keep_their_level_after_neighbours_are_discarded():
    texture = DEVICE.create_texture(np.random.default_rng(0).random((32, 32, 4)), mipmaps=True)

    def cut_out(tex, uv):
        texel = tex.sample(uv)
        if texel.a < 0.47:
            discard()
        return texel

    @fragment
    def looping(v: Pixel, *, tex: Texture2D, n: int) -> vec4:
        for i in range(n):
            texel = cut_out(tex, v.position.xy * (i + 1) / 24)
        return texel

    @fragment
    def straight(v: Pixel, *, tex: Texture2D) -> vec4:
        texels = [tex.sample(v.position.xy * (i + 1) / 24) for i in range(3)]
        return texels[2] * all(texel.a >= 0.47 for texel in texels)

    expected = draw(straight, tex=texture)
    assert 0 < np.count_nonzero(expected[:, 3]) < len(expected)
    np.testing.assert_array_equal(draw(looping, tex=texture, n=3), expected)
