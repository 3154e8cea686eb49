"""WebGPU's vertex formats: how the bytes of a raw buffer stand for an attribute."""

from dataclasses import dataclass

from softrhi.state.formats import Encoding, Format
from softrhi.state.lazy import cached_property


@dataclass(frozen=True)
class VertexFormat:
    """The channels are packed from the lowest bit up, and decode as a pixel's do."""

    name: str
    encoding: Encoding
    bits: tuple[int, ...]
    is_bgra: bool = False

    @cached_property
    def size(self) -> int:
        """In bytes."""
        return sum(self.bits) // 8

    @cached_property
    def pixel(self) -> Format:
        return Format(self.name, self.encoding, self.bits)

    def __repr__(self) -> str:
        return repr(self.name)


_PLAIN = {
    8: (("uint", "sint", "unorm", "snorm"), (1, 2, 4)),
    16: (("uint", "sint", "unorm", "snorm", "float"), (1, 2, 4)),
    32: (("uint", "sint", "float"), (1, 2, 3, 4)),
}

VERTEX_FORMATS = {
    row.name: row
    for row in (
        *(
            VertexFormat(f"{kind}{bits}x{n}".removesuffix("x1"), Encoding(kind), (bits,) * n)
            for bits, (kinds, widths) in _PLAIN.items()
            for kind in kinds
            for n in widths
        ),
        VertexFormat("unorm10-10-10-2", Encoding.UNORM, (10, 10, 10, 2)),
        VertexFormat("unorm8x4-bgra", Encoding.UNORM, (8, 8, 8, 8), is_bgra=True),
    )
}
