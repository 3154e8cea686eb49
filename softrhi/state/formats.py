"""The format table: every fact about a pixel format, from which all its code is generated.

A channel is stored in one element of `Format.dtype`, in RGBA order, exactly as `read()` returns
it. Bit packing and BGRA order show only in a texture's raw bytes, so they are not stored: rgb10a2
takes four uint16, and the small unsigned floats take float16, which holds each of their values.
"""

from dataclasses import dataclass
from enum import Enum
from itertools import accumulate
from typing import Any

import numpy as np

from softrhi.state.lazy import cached_property
from softrhi.state.values import unknown


class Encoding(Enum):
    """How a stored code stands for a value."""

    UNORM = "unorm"
    SNORM = "snorm"
    SRGB = "srgb"
    UINT = "uint"
    SINT = "sint"
    FLOAT = "float"
    UFLOAT = "ufloat"
    SHARED_EXPONENT = "shared exponent"


@dataclass(frozen=True)
class Format:
    name: str
    encoding: Encoding
    bits: tuple[int, ...]  # of each channel
    depth: bool = False
    stencil: bool = False
    is_bgra: bool = False  # in its bytes

    @cached_property
    def channels(self) -> int:
        return len(self.bits)

    @property
    def is_color(self) -> bool:
        return not (self.depth or self.stencil)

    @cached_property
    def is_integer(self) -> bool:
        return self.encoding in (Encoding.UINT, Encoding.SINT)

    @property
    def is_normalized(self) -> bool:
        return self.encoding in (Encoding.UNORM, Encoding.SNORM, Encoding.SRGB)

    @property
    def is_signed(self) -> bool:
        """Whether the codes are two's complement integers."""
        return self.encoding in (Encoding.SNORM, Encoding.SINT)

    @property
    def takes_logic_ops(self) -> bool:
        return self.is_integer or self.encoding in (Encoding.UNORM, Encoding.SNORM)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        kind = "i" if self.is_signed else "u" if self.is_integer or self.is_normalized else "f"
        return np.dtype(f"{kind}{next(n for n in (1, 2, 4) if 8 * n >= max(self.bits))}")

    @cached_property
    def pixel_bytes(self) -> int:
        return self.channels * self.dtype.itemsize

    @cached_property
    def texel_bytes(self) -> int:
        """What WebGPU's copies move for a texel, without the stencil beside a depth."""
        return self.pixel_bytes if self.bits[0] % 8 == 0 else 4

    @cached_property
    def bit_fields(self) -> tuple[tuple[int, int], ...]:
        """The lowest bit and the width of each channel, in those bytes."""
        fields = tuple(zip(accumulate(self.bits, initial=0), self.bits, strict=False))
        return (*fields[2::-1], fields[3]) if self.is_bgra else fields

    @property
    def without_srgb(self) -> str:
        """Formats that agree in this can view the same texels."""
        return self.name.removesuffix("-srgb")

    def max_code(self, channel: int) -> int:
        """The largest code of an integer or normalized channel."""
        return (1 << (self.bits[channel] - self.is_signed)) - 1

    @cached_property
    def code_ranges(self) -> tuple[tuple[int, int], ...]:
        """The smallest and the largest code of each such channel."""
        highest = map(self.max_code, range(self.channels))
        return tuple((-top - 1 if self.is_signed else 0, top) for top in highest)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return repr(self.name)


_PLAIN = {
    8: ("unorm", "snorm", "uint", "sint"),
    16: ("unorm", "snorm", "uint", "sint", "float"),
    32: ("uint", "sint", "float"),
}

FORMATS = {
    row.name: row
    for row in (
        *(
            Format(f"{channels}{bits}{encoding}", Encoding(encoding), (bits,) * len(channels))
            for bits, encodings in _PLAIN.items()
            for channels in ("r", "rg", "rgba")
            for encoding in encodings
        ),
        Format("rgba8unorm-srgb", Encoding.SRGB, (8, 8, 8, 8)),
        Format("bgra8unorm", Encoding.UNORM, (8, 8, 8, 8), is_bgra=True),
        Format("bgra8unorm-srgb", Encoding.SRGB, (8, 8, 8, 8), is_bgra=True),
        Format("rgb10a2unorm", Encoding.UNORM, (10, 10, 10, 2)),
        Format("rgb10a2uint", Encoding.UINT, (10, 10, 10, 2)),
        Format("rg11b10ufloat", Encoding.UFLOAT, (11, 11, 10)),
        Format("rgb9e5ufloat", Encoding.SHARED_EXPONENT, (9, 9, 9)),
        Format("stencil8", Encoding.UINT, (8,), stencil=True),
        Format("depth16unorm", Encoding.UNORM, (16,), depth=True),
        Format("depth24plus", Encoding.UNORM, (24,), depth=True),
        Format("depth24plus-stencil8", Encoding.UNORM, (24,), depth=True, stencil=True),
        Format("depth32float", Encoding.FLOAT, (32,), depth=True),
        Format("depth32float-stencil8", Encoding.FLOAT, (32,), depth=True, stencil=True),
    )
}


def find_format(what: str, name: object) -> Format:
    if isinstance(name, str) and name in FORMATS:
        return FORMATS[name]
    raise unknown(what, name, FORMATS)
