"""Primitive restart. Strips that have any cut are drawn as one list of their primitives."""

import numpy as np

from softrhi.device.arrays import Array


def cut_value(dtype: np.dtype[np.generic]) -> int:
    """The index with every bit set."""
    return -1 if dtype.kind == "i" else (1 << 8 * dtype.itemsize) - 1


def as_list(indices: Array, cut: int, corners: int) -> Array:
    """The indices of each primitive in turn, with the winding and first corner of its strip."""
    positions = np.arange(len(indices))
    along = positions - np.maximum.accumulate(np.where(indices == cut, positions + 1, 0))
    first = np.flatnonzero(along >= corners - 1) - (corners - 1)
    odd = along[first] & 1 if corners == 3 else 0
    picks: Array = np.stack([first, first + 1 + odd, first + 2 - odd][:corners], axis=1)
    return indices[picks.ravel()]
