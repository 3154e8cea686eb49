"""One attribute of a draw: an array, a buffer, or a view of a raw buffer."""

from collections.abc import Sequence
from typing import NamedTuple

from softrhi.device.arrays import Array, as_numbers
from softrhi.device.buffers.buffer import Buffer, check_elements
from softrhi.device.buffers.raw_buffer import EVERY_ROW, BufferView, RawBuffer
from softrhi.device.draws.spans import OutOfRange
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.pipeline.arguments import pack_binding, pack_strided_binding
from softrhi.shader.program import Field

_RAW = BufferView, RawBuffer


class Attribute(NamedTuple):
    what: str
    field: Field
    source: Buffer | BufferView | Array
    format: str | None  # only a view has one, and only reads of a view are guarded

    @classmethod
    def checked(cls, what: str, field: Field, given: object) -> "Attribute":
        if not isinstance(given, _RAW):
            source = given if isinstance(given, Buffer) else as_numbers(what, given)
            check_elements(what, source, field)
            return cls(what, field, source, None)
        if isinstance(given, RawBuffer) or given._format is None:
            raise ArgumentTypeError(f"{what} is {given}, but needs a view with a format")
        if field.shape[1:] or not (field.dtype.kind == "f" or given._format.is_integer):
            raise ArgumentTypeError(f"{what} is a {field.type}, so it cannot take {given.format}")
        return cls(what, field, given, given.format)

    def extent(self, unit: str) -> str:
        return f'the {len(self.source)} {unit} of attribute "{self.field.name}"'

    def check_length(self, name: str, needed: int, unit: str) -> None:
        if needed > len(self.source):
            raise OutOfRange(f"draw: {name} is {needed}, past {self.extent(unit)}")

    def binding(self, start: int, end: int, held: list[object]) -> bytes:
        """Of a plain array, just the rows from `start` to `end` are copied."""
        source, field = self.source, self.field
        if isinstance(source, BufferView):
            return pack_strided_binding(source._bound(held), source._rows, source._stride)
        if isinstance(source, Buffer):
            start = 0
        else:
            source = Buffer(source[start:end], self.what)
        held.append(source)
        address = source._address_as(self.what, field.dtype)
        return pack_binding(address - 4 * field.components * start, 0)


def common_length(attributes: Sequence[Attribute], unit: str) -> int | None:
    """None if no attribute has an end."""
    length, first = None, None
    for each in attributes:
        if (own := len(each.source)) == EVERY_ROW:
            continue
        if first is None:
            length, first = own, each
        elif own != length:
            raise ValidationError(
                f'{each.what} has {own} {unit}, but "{first.field.name}" has {length}'
            )
    return length
