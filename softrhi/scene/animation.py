"""Keyframe animation, as glTF defines it. Sampling one changes nothing in the scene."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.checks import Array
from softrhi.scene.transforms import slerp, transform

WIDTHS = {"translation": 3, "rotation": 4, "scale": 3, "weights": None}


class Channel:
    """One property of the node with object id `node`, over time in seconds.

    A "cubicspline" has three rows of `values` for each time: in-tangent, value and out-tangent.
    """

    def __init__(
        self,
        node: int,
        path: str,
        times: ArrayLike,
        values: ArrayLike,
        interpolation: str = "linear",
    ) -> None:
        self.node = node
        self.path = checks.choice("an animated property", path, WIDTHS)
        self.interpolation = checks.choice(
            "interpolation", interpolation, ("step", "linear", "cubicspline")
        )
        self.times = checks.array("keyframe times", times, (None,))
        if not len(self.times) or (np.diff(self.times) < 0).any():
            raise rhi.ValidationError("a channel needs keyframe times, in rising order")
        rows = len(self.times) * (3 if interpolation == "cubicspline" else 1)
        self.values = checks.array(f"{path} keyframes", values, (rows, WIDTHS[path]))

    def at(self, time: float) -> Array:
        """The value at `time`. Before the first key and after the last, it holds."""
        cubic = self.interpolation == "cubicspline"
        keys = self.values[1::3] if cubic else self.values
        after = int(np.searchsorted(self.times, time, side="right"))
        before = max(after - 1, 0)
        value: Array = keys[before]
        if after in (0, len(keys)) or self.interpolation == "step":
            return value
        span = float(self.times[after] - self.times[before])
        t = (time - float(self.times[before])) / span
        if cubic:
            leaving, arriving = self.values[3 * before + 2], self.values[3 * after]
            bend = span * t * (1 - t) * ((1 - t) * leaving - t * arriving)
            value = value + (keys[after] - value) * (t * t * (3 - 2 * t)) + bend
        elif self.path == "rotation":
            value = slerp(value, keys[after], t)
        else:
            value = value + (keys[after] - value) * t
        return value


class Animation:
    """Channels that play together.

    They replace a node's matrix. `rest` gives, by object id, the translation, rotation or scale
    that a node keeps where no channel drives it.
    """

    def __init__(
        self,
        channels: Sequence[Channel],
        name: str = "",
        rest: Mapping[int, Mapping[str, Any]] | None = None,
    ) -> None:
        self.channels = tuple(channels)
        self.name = name
        self.rest = dict(rest or {})

    @property
    def duration(self) -> float:
        return max((float(channel.times[-1]) for channel in self.channels), default=0.0)

    def at(self, time: float) -> tuple[dict[int, Array], dict[int, Array]]:
        """The matrices and the morph weights that it sets, by object id."""
        moved: dict[int, dict[str, Any]] = {}
        weights = {}
        for channel in self.channels:
            if channel.path == "weights":
                weights[channel.node] = channel.at(time)
            else:
                parts = moved.setdefault(channel.node, dict(self.rest.get(channel.node, {})))
                parts[channel.path] = channel.at(time)
        return {node: transform(**parts) for node, parts in moved.items()}, weights

    def __repr__(self) -> str:
        return f"<Animation {self.name!r} of {self.duration:g} s>"
