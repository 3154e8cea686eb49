"""WebGPU's vertex formats: how the bytes of a raw buffer stand for an attribute."""

from softrhi.state.formats import Encoding, Format
from softrhi.state.lazy import cached_property


class VertexFormat(Format):
    """A row is laid out, and decodes, as a texel's bytes do."""

    @cached_property
    def size(self) -> int:
        """In bytes."""
        return self.texel_bytes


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
