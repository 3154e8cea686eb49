import numpy as np
import pytest

import softrhi as rhi
from tests.raster.rig import DEVICE


@pytest.mark.parametrize("format", ["rgba8unorm", "rgba16float"])
def test_straight_alpha_divides_the_colour_and_leaves_clear_pixels(format):
    codes = np.random.default_rng(1).integers(0, 256, (21, 35, 4))
    codes[:8, :, 3], codes[8:12, :, 3] = 255, 0
    stored = codes.astype(np.uint8) if format == "rgba8unorm" else np.float16(codes / 255)
    target = DEVICE.create_render_target(35, 21, format)
    target.write(stored)
    exact = stored / (255 if format == "rgba8unorm" else np.float64(1))
    exact[..., :3] /= np.where(exact[..., 3:] > 0, exact[..., 3:], 1)
    straight = target.read(format="rgba8unorm", straight_alpha=True)
    assert abs(straight - 255 * exact.clip(0, 1)).max() <= 0.501


def test_integers_and_depth_are_not_converted():
    with pytest.raises(rhi.Error, match="r32uint cannot be converted"):
        DEVICE.create_render_target(4, 4, "r32uint").read(format="r32float")
    with pytest.raises(rhi.Error, match="no alpha"):
        DEVICE.create_render_target(4, 4, "depth32float").read(straight_alpha=True)
