"""What a draw binds to a shader's buffer."""

from weakref import WeakKeyDictionary

import numpy as np

from softrhi.device.buffers.buffer import Buffer, check_elements
from softrhi.device.buffers.raw_buffer import BufferView, RawBuffer
from softrhi.errors import ArgumentTypeError
from softrhi.jit.memory import address_of, aligned_bytes
from softrhi.pipeline.arguments import pack_binding
from softrhi.shader.program import Field
from softrhi.shader.uniforms import Packer

_layouts: WeakKeyDictionary[Buffer, dict[Packer, RawBuffer]] = WeakKeyDictionary()


def _laid_out(pack: Packer, value: object) -> RawBuffer:
    """As a WGSL variable needs it. A buffer never changes, so it is packed only once."""
    if not isinstance(value, Buffer):
        return RawBuffer(pack(value))
    known = _layouts.setdefault(value, {})
    return known.get(pack) or known.setdefault(pack, RawBuffer(pack(np.asarray(value))))


def bind_buffer(what: str, field: Field, value: object, held: list[object]) -> bytes:
    """Bytes are taken as packed elements of the field's type, and arrays by their rows."""
    if field.is_written and not isinstance(value, RawBuffer | BufferView):
        raise ArgumentTypeError(
            f"{what} is written to, so it must be a raw buffer or a view of one, "
            f"not {type(value).__name__}"
        )
    if type(value) is not BufferView:
        if isinstance(value, bytes | bytearray | memoryview):
            value = RawBuffer(value)
        elif field.packer and not isinstance(value, RawBuffer):
            value = _laid_out(field.packer, value)
        if not isinstance(value, RawBuffer):
            buffer = value if isinstance(value, Buffer) else Buffer(value, what)
            check_elements(what, buffer, field)
            held.append(buffer)
            return pack_binding(buffer._address_as(what, field.dtype), len(buffer))
        value = value.view()
    if field.is_written:
        held.append(value._buffer._expect_stores())
    element_bytes = 4 * field.components
    if value._size >= element_bytes:
        return pack_binding(value._bound(held), value._size // element_bytes)
    held.append(spare := aligned_bytes(element_bytes))  # an index out of range loads element 0
    return pack_binding(address_of(spare), 0)
