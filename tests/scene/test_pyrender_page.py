"""The example in docs/pyrender.md."""

import re
from pathlib import Path

import numpy as np
import pytest


def test_the_example_draws_a_unit_ball_from_three_units_away():
    page = (Path(__file__).parents[2] / "docs/pyrender.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    color, depth, mask = names["color"], names["depth"], names["mask"]
    radius_pixels = 240 / np.tan(np.radians(30)) / np.sqrt(3**2 - 1)
    assert mask.sum() == pytest.approx(np.pi * radius_pixels**2, rel=0.01)
    assert depth[240, 320] == pytest.approx(2, abs=0.01)
    np.testing.assert_array_equal(depth > 0, mask)
    assert color[0, 0].tolist() == [255, 255, 255]
