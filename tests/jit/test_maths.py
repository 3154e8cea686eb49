"""The elementary functions against NumPy's in float64."""

from functools import cache

import numpy as np
import pytest

from softrhi.jit import maths
from softrhi.jit.flow import count_up
from softrhi.jit.lanes import F32, LANES
from softrhi.jit.memory import Pointer, address_of
from softrhi.jit.routines import generate

UNARY = "exp exp2 log log2 sin cos tan asin acos atan sinh cosh tanh".split()  # noqa: SIM905
SPECIAL = np.float32([0, 1e-45, 1e-39, 0.5, 1, 2, 2.5, 3, 89, 128, 2**24, 3.4e38, np.inf, np.nan])
SPECIAL = np.concatenate([SPECIAL, -SPECIAL])


@cache
def compiled(name, arity, lanes):
    def emit(count, *addresses):
        with count_up(0, count, lanes) as index:
            result, *arguments = (Pointer(address, F32) + index for address in addresses)
            result.store(getattr(maths, name)(*(each.load(lanes) for each in arguments)))

    return generate(f"{__name__} {name} {lanes}", arity + 2, emit)


def evaluate(name, *arguments, lanes=LANES):
    arrays = np.broadcast_arrays(*arguments)
    rows = np.zeros((len(arrays) + 1, arrays[0].size + LANES), np.float32)
    rows[1:, :-LANES] = [array.ravel() for array in arrays]
    compiled(name, len(arrays), lanes)(arrays[0].size, *map(address_of, rows))
    return rows[0, :-LANES].reshape(arrays[0].shape)


def assert_accurate(name, *arguments, ulps):
    actual = evaluate(name, *arguments)
    with np.errstate(all="ignore"):
        exact = getattr(np, name)(*(each.astype(np.float64) for each in arguments))
        rounded = exact.astype(np.float32)
    finite, numbers = np.isfinite(rounded), ~np.isnan(rounded)
    np.testing.assert_array_equal(actual[~finite], rounded[~finite])
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(rounded[numbers]))
    step = np.spacing(np.minimum(abs(rounded[finite]), np.float32(3e38)))
    assert (abs(actual[finite] - exact[finite]) / step).max() <= ulps


def numbers(seed):
    """Floats of every magnitude, and plenty of everyday ones."""
    random = np.random.default_rng(seed)
    anything = random.integers(0, 0x7F800000, 50_000, np.uint32).view(np.float32)
    everyday = random.uniform(0, 1, (4, 25_000)) * [[1], [4], [160], [3e5]]
    magnitudes = random.permutation(np.concatenate([anything, np.float32(everyday).ravel()]))
    return magnitudes * random.choice(np.float32([-1, 1]), len(magnitudes))


@pytest.mark.parametrize("name", UNARY)
def test_a_function_is_within_four_ulp_everywhere(name):
    assert_accurate(name, np.concatenate([SPECIAL, numbers(1)]), ulps=4)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_beside_the_zeros_and_poles_keep_their_accuracy(name):
    assert_accurate(name, np.float32(np.arange(200_000) * (np.pi / 2)), ulps=4)


@pytest.mark.parametrize(("name", "ulps"), [("pow", 1), ("atan2", 4)])
def test_a_function_of_two_arguments_is_accurate_everywhere(name, ulps):
    assert_accurate(name, *np.meshgrid(SPECIAL, SPECIAL), ulps=ulps)
    assert_accurate(name, numbers(2), numbers(3), ulps=ulps)
    assert_accurate(name, numbers(4), np.round(numbers(5)), ulps=ulps)


def test_powers_of_two_and_their_logarithms_are_exact():
    exponents = np.arange(-149, 128)
    powers = np.ldexp(1.0, exponents)
    np.testing.assert_array_equal(evaluate("exp2", exponents), powers)
    np.testing.assert_array_equal(evaluate("log2", powers), exponents)


def test_powers_that_a_float_can_hold_are_exact():
    bases, exponents = np.meshgrid(np.arange(-25, 26), np.arange(6))
    np.testing.assert_array_equal(evaluate("pow", bases, exponents), bases**exponents)
    np.testing.assert_array_equal(evaluate("pow", np.arange(1000) ** 2, 0.5), np.arange(1000))
    np.testing.assert_array_equal(evaluate("pow", numbers(6), 1), numbers(6))


@pytest.mark.parametrize(("name", "value"), [("exp", 1), ("cos", 1), ("cosh", 1), ("tanh", 0)])
def test_the_value_at_zero_is_exact(name, value):
    assert evaluate(name, 0.0) == value


@pytest.mark.parametrize("name", ["exp", "log", "sin"])
def test_a_scalar_gives_the_same_bits_as_a_lane(name):
    x = numbers(7)
    np.testing.assert_array_equal(evaluate(name, x, lanes=1), evaluate(name, x))
