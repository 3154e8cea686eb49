"""The 15 ops of KHR_blend_equation_advanced."""

import numpy as np
import pytest

import softrhi as rhi
from tests import oracle
from tests.merger import rig
from tests.oracle import Blend, Format

BLENDS = [Blend.of(op=op) for op in oracle.ADVANCED_OPS]


def premultiplied(rng, rows):
    """Colours with many greys, and many channels on the ends where the formulas change."""
    shape = (rows * len(BLENDS), rig.WIDTH, 4)
    rgba = np.where(rng.random(shape) < 0.25, rng.integers(0, 3, shape) / 2, rng.random(shape))
    rgba[:, 0, :3] = rgba[:, 0, :1]
    rgba[..., :3] *= rgba[..., 3:]
    return rgba.astype(np.float32)


def test_the_oracle_gives_worked_values():
    s, d = np.array([0.375, 0.125, 0.45, 0.5]), np.array([0.16, 0.48, 0.64, 0.8])
    worked = {
        "overlay": (0.275, 0.425, 0.794),
        "color-dodge": (0.475, 0.585, 0.810),
        "color-burn": (0.155, 0.265, 0.72111),
        "soft-light": (0.2846, 0.457, 0.76022),
        "hsl-hue": (0.45863, 0.38402, 0.76902),
        "hsl-saturation": (0.22493, 0.50827, 0.73993),
    }
    for op, rgb in worked.items():
        result, _ = oracle.advanced(oracle.ADVANCED_OPS[op], s, d)
        assert result == pytest.approx((*rgb, 0.9), abs=1e-5)


def merged(format):
    rng = np.random.default_rng(1)
    source, stored = premultiplied(rng, 256), format.encode(premultiplied(rng, 256))
    values = format.decode(stored)
    # Rounding can lift a colour above its alpha, where the ops are undefined.
    stored[(values[..., :3] > values[..., 3:]).any(axis=-1)] = 0
    return rig.merge(rhi.Device(specialize="never"), format, BLENDS, source, stored), source, stored


@pytest.mark.parametrize(
    "name",
    [
        "rgba8unorm",
        "rgba8unorm-srgb",
        "rgb10a2unorm",
        "rg8unorm",
        "rgba16float",
        "rg11b10ufloat",
        "rgba16unorm",
        "rgba32float",
    ],
)
def test_every_op_is_accurate(name):
    rig.assert_accurate(Format(name), BLENDS, *merged(Format(name)))


def test_both_tiers_give_the_same_bits():
    format, rng = Format("rgba32float"), np.random.default_rng(2)
    inputs = format, BLENDS, premultiplied(rng, 16), premultiplied(rng, 16)
    table, specialised = (rig.merge(rhi.Device(specialize=tier), *inputs) for tier in rig.TIERS)
    assert table.tobytes() == specialised.tobytes()


def test_the_write_mask_applies():
    format, rng = Format("rgba8unorm"), np.random.default_rng(3)
    blends = [blend._replace(write_mask="gb") for blend in BLENDS]
    source, stored = premultiplied(rng, 4), format.encode(premultiplied(rng, 4))
    result = rig.merge(rhi.Device(), format, blends, source, stored)
    rig.assert_accurate(format, blends, result, source, stored)
