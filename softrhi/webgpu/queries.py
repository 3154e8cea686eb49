"""Occlusion queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import wgpu

from softrhi.webgpu.descriptors import choice, whole
from softrhi.webgpu.errors import UnsupportedError
from softrhi.webgpu.objects import Resource

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from softrhi.webgpu.device import GPUDevice

_MAX_QUERIES = 4096


class GPUQuerySet(wgpu.GPUQuerySet, Resource):
    def __init__(self, device: GPUDevice, *, label: str = "", type: str, count: int) -> None:
        if choice("create_query_set: type", type, [*wgpu.QueryType]) != "occlusion":
            raise UnsupportedError("create_query_set", f"{type} queries")
        count = whole("create_query_set: count", count, _MAX_QUERIES, low=1)
        super().__init__(label, None, device, type, count)
        self._results: list[Any] = [None] * count

    def _samples(self, first: int, count: int) -> NDArray[np.uint64]:
        queries = self._results[first : first + count]
        return np.array([query.samples if query else 0 for query in queries], np.uint64)

    destroy = Resource.destroy
