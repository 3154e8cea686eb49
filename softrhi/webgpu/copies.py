"""The two ends of a copy: a box of texels, and rows of bytes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from softrhi.webgpu.descriptors import REQUIRED, Bytes, Members, Triple, extent, origin, whole
from softrhi.webgpu.errors import GPUValidationError
from softrhi.webgpu.objects import DeviceObject
from softrhi.webgpu.texture import GPUTexture

_LAYOUT = {"offset": 0, "bytes_per_row": None, "rows_per_image": None}
DATA_LAYOUT = Members("TexelCopyBufferLayout", **_LAYOUT)
BUFFER_LAYOUT = Members("TexelCopyBufferInfo", **_LAYOUT, buffer=REQUIRED)
_TEXELS = Members("TexelCopyTextureInfo", texture=REQUIRED, mip_level=0, origin=(), aspect="all")


class Box:
    """Some texels of one level."""

    def __init__(
        self, owner: DeviceObject, call: str, given: object, size: object, usage: int
    ) -> None:
        info, self._call = _TEXELS(given), call
        self.texture = texture = owner._sibling(f"{call}: texture", info.texture, GPUTexture)
        texture._check_usage(call, usage)
        self.level = whole(f"{call}: mip_level", info.mip_level, texture.mip_level_count - 1)
        self.origin, self.size = origin(info.origin), extent(size)
        self.aspect = texture._aspect(call, info.aspect)
        limit = texture._level_size(self.level)
        if any(
            start + side > end
            for start, side, end in zip(self.origin, self.size, limit, strict=True)
        ):
            raise GPUValidationError(
                f"{call}: {self.size} texels at {self.origin} are outside the {limit} "
                f"of level {self.level} of {texture}"
            )
        if self.size[:2] != limit[:2] and (texture.sample_count > 1 or not texture._facts.is_color):
            raise GPUValidationError(
                f"{call}: multisampled and depth-stencil images, as of {texture}, are copied whole"
            )

    def texel_bytes(self, is_written: bool) -> int:
        """In a buffer."""
        facts = self.texture._facts
        if self.texture.sample_count > 1:
            raise GPUValidationError(f"{self._call}: {self.texture} is multisampled")
        if self.aspect == "stencil-only":
            return 1
        if facts.depth and self.aspect == "all":
            raise GPUValidationError(f"{self._call}: {facts.name} is copied one aspect at a time")
        if facts.depth and facts.bits[0] not in ((16,) if is_written else (16, 32)):
            raise GPUValidationError(
                f"{self._call}: WebGPU forbids it for the depth of {facts.name}"
            )
        return facts.texel_bytes

    def overlaps(self, other: Box) -> bool:
        """Whether they share an image. Each level of a 3D texture is one."""
        is_near = (
            self.texture.dimension == "3d" or abs(self.origin[2] - other.origin[2]) < self.size[2]
        )
        return self.texture is other.texture and self.level == other.level and is_near

    def write(self, rows: Bytes) -> None:
        if rows.size:
            self.texture._internal.write_bytes(rows, self.level, self.origin, self.aspect)

    def read(self, rows: Bytes) -> None:
        if rows.size:
            self.texture._internal.read_bytes(
                self.level, self.origin, self.size, self.aspect, out=rows
            )


class Rows(NamedTuple):
    """Where the texels of a box lie in some bytes."""

    offset: int
    size: int  # from there to the end of the last texel
    shape: Triple
    strides: Triple

    @classmethod
    def of(cls, call: str, layout: Any, box: Box, texel_bytes: int) -> Rows:
        width, height, depth = box.size
        row = width * texel_bytes
        if layout.bytes_per_row is None and max(height, depth) > 1:
            raise GPUValidationError(f"{call}: more than one row needs bytes_per_row")
        given = row if layout.bytes_per_row is None else layout.bytes_per_row
        pitch = whole(f"{call}: bytes_per_row", given, low=row)
        rows = whole(f"{call}: rows_per_image", layout.rows_per_image or height, low=height)
        size = pitch * (rows * (depth - 1) + height - 1) + row if all(box.size) else 0
        offset = whole(f"{call}: offset", layout.offset)
        return cls(offset, size, (depth, height, row), (pitch * rows, pitch, 1))

    def within(self, memory: Bytes) -> Bytes:
        """`memory` starts at the offset."""
        return (
            np.ndarray(self.shape, np.uint8, memory, 0, self.strides) if self.size else memory[:0]
        )
