"""Operators and built-in functions, against Python and NumPy."""

import itertools
import math

import numpy as np
import pytest

from softrhi import shader as s
from softrhi.shader import fragment, mat2, mat3, mat4, uint, vec2, vec3, vec4
from tests.shader.rig import apply, draw

EDGES = [0, 1, -1, 2, -2, 3, -7, 31, 32, 33, 1000, 2**31 - 1, -(2**31)]
PAIRS = np.array([(a, b, 0, 0) for a, b in itertools.product(EDGES, EDGES)], np.int32)
FLOATS = np.random.default_rng(2).uniform(-3, 3, (64, 4)).astype(np.float32)


def wrapped(rows, dtype):
    return np.array([[int(n) % 2**32 for n in row] for row in rows], np.uint32).view(dtype)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c, d: (a + b, a - b, a * b, -a),
        lambda a, b, c, d: (a // 7, a % 7, a // 16, a % 16),
        lambda a, b, c, d: (a & b, a | b, a ^ b, ~a),
        lambda a, b, c, d: (a << 5, a >> 5, a << 32, a >> 40),
        lambda a, b, c, d: (a**3, a * 2654435761, min(a, b), abs(a)),
        lambda a, b, c, d: (a < b, a >= -1, a < 2**31, a != 0xFFFFFFFF),
    ],
)
def test_integers_are_pythons_wrapped_to_32_bits(function, dtype):
    rows = PAIRS.view(dtype)
    expected = wrapped([function(*row) for row in rows.tolist()], dtype)
    np.testing.assert_array_equal(apply(function, rows), expected)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32])
def test_no_divisor_or_shift_count_traps(dtype):
    def expected(a, b):
        count = b if 0 <= b < 32 else 32
        return (*(divmod(a, b) if b else (0, 0)), a << count, a >> count)

    rows = PAIRS.view(dtype)
    actual = apply(lambda a, b, c, d: (a // b, a % b, a << b, a >> b), rows)
    np.testing.assert_array_equal(actual, wrapped([expected(*r[:2]) for r in rows.tolist()], dtype))


def test_ints_and_uints_mix_by_value():
    actual = apply(
        lambda a, b, c, d: (a < uint(b), a == uint(b), (a & 0xFFFFFFFF) >> 4, a ** (b & 63)), PAIRS
    )
    expected = [
        (a < b % 2**32, a == b % 2**32, a % 2**32 >> 4, a ** (b & 63))
        for a, b, *_ in PAIRS.tolist()
    ]
    np.testing.assert_array_equal(actual, wrapped(expected, np.int32))


def test_float_division_and_remainder_are_pythons():
    def function(a, b, c, d):
        return a // b, a % b, a % 2, a / b

    special = [
        [1, 0.1, 0, 0],
        [-1e-20, 1, 0, 0],
        [1e9, 0.7, 0, 0],
        [5, np.inf, 0, 0],
        [6, -3, 0, 0],
    ]
    rows = np.concatenate([FLOATS, np.float32(special)])
    expected = np.float32([function(*row) for row in rows.tolist()])
    np.testing.assert_array_equal(apply(function, rows), expected)


def test_floats_saturate_as_integers():
    rows = np.zeros((7, 4), np.float32)
    rows[:, 0] = [np.nan, np.inf, -np.inf, 3e9, -2.5, 2.5, 3.5]
    top, bottom = 2**31 - 1, -(2**31)
    expected = [
        [0, top, bottom, top, -2, 2, 3],
        [0, -1, 0, 3_000_000_000 - 2**32, 0, 2, 3],
        [0, top, bottom, top, -2, 2, 4],
        [0, top, bottom, top, -3, 2, 3],
    ]
    actual = apply(lambda a, b, c, d: (int(a), uint(a), round(a), math.floor(a)), rows, "i")
    np.testing.assert_array_equal(actual.T, expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda a, b, c, d: (math.sin(a), math.cos(b), math.atan2(c, d), math.exp(a) * math.pi),
        lambda a, b, c, d: (a**2, b**-3, abs(c) ** d, abs(d) ** 0.5),
        lambda a, b, c, d: (math.hypot(a, b), math.fmod(c, d), math.log(abs(a), 3), 2 ** -int(b)),
        lambda a, b, c, d: (max(a, b, c), math.copysign(a, b), math.radians(c), math.tanh(d)),
    ],
)
def test_pythons_own_functions(function):
    expected = [function(*row) for row in FLOATS.tolist()]
    np.testing.assert_allclose(apply(function, FLOATS), expected, rtol=1e-6, atol=1e-7)


def test_componentwise_functions():
    a, b, c, d = FLOATS.T.astype(np.float64)
    t = np.clip((a + 1) / 3, 0, 1)
    cases = {
        lambda a, b, c, d: (s.mix(a, b, c), s.smoothstep(-1, 2, a), s.step(a, b), s.fract(d)): (
            [a + (b - a) * c, t * t * (3 - 2 * t), b >= a, d % 1]
        ),
        lambda a, b, c, d: (s.clamp(a, -1, 2), s.sign(b), s.ceil(c), s.select(a < b, c, 7)): (
            [np.clip(a, -1, 2), np.sign(b), np.ceil(c), np.where(a < b, c, 7)]
        ),
    }
    for function, expected in cases.items():
        np.testing.assert_allclose(apply(function, FLOATS).T, expected, atol=2e-6)


def test_geometric_functions():
    @fragment
    def shader(*, a: vec3, b: vec3) -> tuple[vec4, vec4, vec4]:
        n = s.normalize(b)
        return (
            vec4(s.cross(a, b), s.dot(a, b)),
            vec4(s.reflect(a, n), s.distance(a, b)),
            vec4(s.refract(s.normalize(a), n, 0.75), s.length(a)),
        )

    a, b = np.array([1.0, -2, 0.5]), np.array([0.25, 3, 1])
    i, n = a / np.linalg.norm(a), b / np.linalg.norm(b)
    along = 0.75 * (i - (i @ n) * n)
    expected = [
        [*np.cross(a, b), a @ b],
        [*(a - 2 * (a @ n) * n), np.linalg.norm(a - b)],
        [*(along - n * np.sqrt(1 - along @ along)), np.linalg.norm(a)],
    ]
    actual = [image[0] for image in draw(shader, ["rgba32float"] * 3, a=a, b=b)]
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_matrices_mean_what_they_do_in_numpy():
    @fragment
    def shader(*, m: mat4, v: vec4) -> tuple[vec4, vec4, vec4, vec4, vec4]:
        turn = mat2(vec2(0, -1), vec2(1, 0))
        mixed = vec4(turn @ v.xy, m[1, 2], s.determinant(mat3(m)))
        return m @ v, v @ m, (m @ m.T * 2)[1], s.inverse(m)[:, 2], mixed

    m, v = FLOATS[:4].astype(np.float64), FLOATS[4]
    mixed = [-v[1], v[0], m[1, 2], np.linalg.det(m[:3, :3])]
    expected = [m @ v, v @ m, (m @ m.T * 2)[1], np.linalg.inv(m)[:, 2], mixed]
    actual = [image[0] for image in draw(shader, ["rgba32float"] * 5, m=m, v=v)]
    np.testing.assert_allclose(actual, expected, rtol=1e-5)


def test_only_what_is_written_as_fused_is_fused():
    rows = np.float32([[1 + 2**-12, 1 + 2**-12, -1 - 2**-11, 0]])
    actual = apply(
        lambda a, b, c, d: (a * b + c, s.fma(a, b, c), s.dot(vec2(c, a), vec2(1, b)), d), rows
    )
    np.testing.assert_array_equal(actual, [[0, 2**-24, 2**-24, 0]])


def test_swizzles_are_read_and_assigned():
    def function(a, b, c, d):
        v = vec4(a, b, c, d)
        copy = v
        v.zx = v.xy
        v.a += copy.r
        v[1:3] *= 2
        return v

    a, b, _, d = FLOATS.T
    np.testing.assert_array_equal(apply(function, FLOATS).T, [b, 2 * b, 2 * a, d + a])
