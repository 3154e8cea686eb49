"""What each format stores: round trips, rounding, and the values that are not ordinary numbers."""

import numpy as np
import pytest

import softrhi as rhi
from tests import oracle
from tests.merger import rig
from tests.oracle import Blend, Format

NARROW = [name for name in rig.COLOR_FORMATS if Format(name).bits.max() <= 16]
NAN, INF = np.nan, np.inf
REPLACE, ADD = Blend(), Blend.of("one", "one")


def every_code(format):
    """An image in which each channel takes every value, but for NaN and the snorm minimum."""
    columns = []
    for channel, bits in enumerate(format.bits):
        if format.is_float:
            halves = np.arange(0, 2**16, 1 if bits == 16 else 2 ** (15 - bits)).astype(np.uint16)
            codes = halves.view(np.float16)
            codes = codes[~np.isnan(codes) & ((bits == 16) | ~np.signbit(codes))]
        else:
            lowest = format.lowest[channel] + (format.kind == "snorm")
            codes = np.arange(lowest, format.highest[channel] + 1)
        columns.append(np.roll(np.resize(codes, 2 ** format.bits.max()), 7 * channel))
    return np.stack(columns, axis=-1).astype(format.dtype).reshape(-1, rig.WIDTH, format.channels)


def every_shared_code():
    mantissas, exponents = np.meshgrid(np.arange(512), np.arange(32))
    rgb = np.stack([mantissas, 511 - mantissas, mantissas // 3], axis=-1)
    return (rgb * 2.0 ** (exponents[..., None] - 24)).astype(np.float16).reshape(-1, rig.WIDTH, 3)


@pytest.mark.parametrize("name", NARROW)
def test_every_code_survives_a_load_and_a_store(name):
    """Once from the target, as a factor on a source of 1, and once from the oracle's decoding."""
    format = Format(name)
    stored = every_shared_code() if format.is_shared else every_code(format)
    dtype = {"uint": np.uint32, "sint": np.int32}.get(format.kind, np.float32)
    zeros = np.zeros((*stored.shape[:2], 4), dtype)
    device = rhi.Device(specialize="never")
    if format.is_integer:
        result = rig.merge(device, format, [Blend.of(op="logical-xor")], zeros, stored)
    else:
        result = rig.merge(device, format, [Blend.of("dst", "zero")], zeros + 1, stored)
    assert np.array_equal(result, stored)

    if format.is_integer:
        values = np.concatenate([stored, zeros[..., format.channels :]], axis=-1).astype(dtype)
    else:
        values = format.decode(stored).astype(dtype)
    written = rig.merge(device, format, [REPLACE], values, np.zeros_like(stored))
    assert written.tobytes() == stored.tobytes()


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba16unorm"])
def test_normalized_codes_decode_correctly_rounded(name):
    stored = every_code(Format(name))
    decoded = rhi.blend(stored, np.zeros(stored.shape, np.float32), "opaque")
    assert np.array_equal(decoded, Format(name).decode(stored).astype(np.float32))


def merge_one(name, blend, source, stored=(0, 0, 0, 0)):
    """One pixel's result, which both tiers must agree on to the bit."""
    format = Format(name)
    sources = np.full((1, rig.WIDTH, 4), source, np.float32)
    image = np.full((1, rig.WIDTH, format.channels), stored[: format.channels], format.dtype)
    table, specialised = (
        rig.merge(rhi.Device(specialize=tier), format, [blend], sources, image)
        for tier in rig.TIERS
    )
    assert table.tobytes() == specialised.tobytes()
    return table[0, 0]


TINY, HALF_TINY = 2.0**-149, 2.0**-24
WILD, SMALL, ZEROS = (NAN, INF, -INF, 0.5), (1, 2, 3, 4), (0, 0, 0, 0)
TIES = 1 + 2.0**-11, 1 + 3 * 2.0**-11, HALF_TINY / 2, 3 * HALF_TINY / 2

STORES = [  # a format, a colour, and what is stored
    ("rgba8unorm", WILD, (0, 255, 0, 128)),
    ("rgba8snorm", WILD, (0, 127, -127, 64)),
    ("rgba8unorm-srgb", (NAN, 0.5, 0.18, 0.5), (0, 188, 118, 128)),
    ("rgba16float", (65519, 65520, -1e9, NAN), (65504, INF, -INF, NAN)),
    ("rgba16float", TIES, (1, 1 + 2.0**-9, 0, 2 * HALF_TINY)),
    ("rg11b10ufloat", WILD, (NAN, INF, 0)),
    ("rg11b10ufloat", (65100, 1e9, 64600, 0), (65024, INF, 64512)),
    ("rgb9e5ufloat", WILD, (0, 65408, 0)),
]


@pytest.mark.parametrize(("name", "color", "expected"), STORES)
def test_values_at_the_edge_of_a_format(name, color, expected):
    np.testing.assert_array_equal(merge_one(name, REPLACE, color), expected)


F32, MIN, MAX = "rgba32float", Blend.of(op="min"), Blend.of(op="max")
RULES = {  # a format, a blend, the source, the destination and the result
    "inputs clamp first": ("rgba8unorm", ADD, (NAN, -1, INF, -INF), SMALL, (1, 2, 255, 4)),
    "the snorm minimum is -1": ("r8snorm", ADD, SMALL, [-128], [0]),
    "a missing alpha is 1": ("r8unorm", Blend.of("zero", "dst-alpha"), ZEROS, [99], [99]),
    "half denormals add": ("r16float", ADD, [HALF_TINY] * 4, [HALF_TINY], [2 * HALF_TINY]),
    "denormals add": (F32, ADD, [TINY] * 4, [TINY] * 4, [2 * TINY] * 4),
    "floats are not clamped": (F32, ADD, WILD, (1, 1, INF, -9), (NAN, INF, NAN, -8.5)),
    "blending off ignores the target": (F32, REPLACE, SMALL, WILD, SMALL),
    "a Zero destination is dropped": (F32, Blend.of("src", "zero"), SMALL, WILD, (1, 4, 9, 16)),
    "a Zero source is dropped": (F32, Blend.of("zero", "dst"), WILD, SMALL, (1, 4, 9, 16)),
    "a factor of 0 is not": (F32, Blend.of("dst", "one"), WILD, ZEROS, (NAN, NAN, NAN, 0)),
    "min skips NaN": (F32, MIN, (NAN, 1, NAN, -INF), (2, NAN, NAN, 0), (2, 1, NAN, -INF)),
    "max skips NaN": ("rgba16float", MAX, (NAN, 1, NAN, -INF), (2, NAN, NAN, 0), (2, 1, NAN, 0)),
}


@pytest.mark.parametrize("rule", RULES)
def test_special_values_in_a_blend(rule):
    *inputs, expected = RULES[rule]
    np.testing.assert_array_equal(merge_one(*inputs), expected)


@pytest.mark.parametrize("name", ["rgba16float", "rgba32float"])
@pytest.mark.parametrize("blend", [REPLACE, ADD])
def test_every_nan_stores_as_one_nan(name, blend):
    nans = np.array([0x7FC00000, 0xFFC00000, 0x7F800001, 0xFFFFFFFF], np.uint32).view(np.float32)
    result = merge_one(name, blend, nans)
    assert result.tobytes() == np.full(4, NAN, result.dtype).tobytes()


@pytest.mark.parametrize("name", ["rgba8unorm", "rgba8unorm-srgb", "rgba16float", "rgba32float"])
def test_the_tiers_agree_on_special_values_under_any_state(name):
    format, rng = Format(name), np.random.default_rng(7)
    special = np.array([NAN, INF, -INF, 0.0, -0.0, 1, -1, 0.5, TINY, 3e38], np.float32)
    blends = [rig.random_blend(rng, format) for _ in range(4)]
    blends.append(Blend.of(op=str(rng.choice(list(oracle.ADVANCED_OPS)))))
    source, second, values = rng.choice(special, (3, 32 * len(blends), rig.WIDTH, 4))
    with np.errstate(over="ignore"):
        stored = values.astype(format.dtype) if format.is_float else format.encode(values)
    inputs = format, blends, source, stored, (NAN, INF, -0.0, 0.5), second
    table, specialised = (rig.merge(rhi.Device(specialize=tier), *inputs) for tier in rig.TIERS)
    assert table.tobytes() == specialised.tobytes()
