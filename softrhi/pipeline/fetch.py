"""Loading an attribute for 16 vertices."""

from collections.abc import Sequence

from softrhi.jit.lanes import F32, I32, I64, LANES, U8, U16, U32, Value, select
from softrhi.jit.memory import ROW, Pointer, Record, gather_runs, spill
from softrhi.pipeline.arguments import STRIDED_BINDING
from softrhi.shader.program import Field
from softrhi.state.formats import Encoding, Format
from softrhi.state.vertex_formats import VertexFormat
from softrhi.texel.codec import complete, decode, widen


def fetch_words(field: Field, binding: Record, rows: Pointer) -> list[Value]:
    """From packed values of the attribute's own type. The draw has checked every row."""
    starts = [rows[lane].to(I64) * field.components for lane in range(LANES)]
    words = Pointer(binding.address, field.dtype)
    groups = (words + word for word in range(0, field.components, ROW))
    return [column for group in groups for column in group.gather_rows(starts)][: field.components]


def _code(format: Format, words: Sequence[Value], first_bit: int, bits: int) -> Value:
    raised = words[first_bit // 32] << 32 - bits - first_bit % 32
    code = (raised.view(I32) if format.is_signed else raised) >> 32 - bits
    if format.encoding is not Encoding.FLOAT:
        return code.view(I32)
    return code.view(F32) if bits == 32 else widen(format, code.to(U16))


def fetch_formatted(
    field: Field, format: VertexFormat, binding: Record, rows: Pointer
) -> list[Value]:
    """From a view of a raw buffer. A row past its end holds zeros."""
    view, row = Record(binding.pointer.address, STRIDED_BINDING, fixed=True), rows.load()
    within = select(view.stride == 0, 0, row) < view.rows
    offsets = spill(select(within, row * view.stride, 0))
    starts = [(Pointer(view.address, U8) + offset).cast(U32) for offset in offsets]
    words = [select(within, word, 0) for word in gather_runs(starts, -(-format.size // 4))]
    values = complete(decode(format, [_code(format, words, *each) for each in format.bit_fields]))
    if format.encoding is Encoding.UINT:
        values = [value.view(U32) for value in values]
    return [value.to(field.dtype).splat() for value in values[: field.components]]
