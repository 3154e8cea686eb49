"""Differences between neighbouring pixels. A block's 4x4 lanes are four quads of 2x2."""

from softrhi.jit.lanes import LANES, Value, constant

_RIGHT, _BELOW = 1, 4  # the bits of a lane's number that give its place in its quad


def dpdx(value: Value) -> Value:
    """The right pixel minus the left one, in each row of each quad."""
    return _difference(value, _RIGHT)


def dpdy(value: Value) -> Value:
    """The lower pixel minus the upper one, in each column of each quad."""
    return _difference(value, _BELOW)


def dpdx_coarse(value: Value) -> Value:
    """That of the upper row, for the whole quad."""
    return _difference(value, _RIGHT, ignored=_BELOW)


def dpdy_coarse(value: Value) -> Value:
    """That of the left column, for the whole quad."""
    return _difference(value, _BELOW, ignored=_RIGHT)


def _difference(value: Value, step: int, ignored: int = 0) -> Value:
    if value.lanes == 1:
        return constant(0, value.dtype)
    firsts = [lane & ~step & ~ignored for lane in range(LANES)]
    return value.shuffle([lane | step for lane in firsts]) - value.shuffle(firsts)
