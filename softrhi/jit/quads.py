"""Differences between neighbouring pixels. A block's 4x4 lanes are four quads of 2x2."""

from softrhi.jit.lanes import LANES, Value, constant

_RIGHT, _BELOW = 1, 4  # the bits of a lane's number that give its place in its quad


def dpdx(value: Value) -> Value:
    """The right pixel minus the left one, in each row of each quad."""
    return _difference(value, _RIGHT)


def dpdy(value: Value) -> Value:
    """The lower pixel minus the upper one, in each column of each quad."""
    return _difference(value, _BELOW)


def _difference(value: Value, step: int) -> Value:
    if value.lanes == 1:
        return constant(0, value.dtype)
    after = value.shuffle([lane | step for lane in range(LANES)])
    return after - value.shuffle([lane & ~step for lane in range(LANES)])
