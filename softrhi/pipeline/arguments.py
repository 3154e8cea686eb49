"""What a draw hands to a shader: attributes, then resources, then uniform words."""

import struct
from collections.abc import Sequence

from softrhi.jit.flow import leave_routine, when
from softrhi.jit.lanes import I32, I64, U32, Value
from softrhi.jit.memory import Pointer, Record, record_type
from softrhi.jit.watch import PACE, STEPS_BETWEEN_LOOKS, must_stop
from softrhi.raster.records import FAULT
from softrhi.shader.program import Field, Program, Role
from softrhi.texel.descriptor import TextureKey
from softrhi.texel.sampling import SampledTexture

BINDING = record_type(address=I64, length=I64)  # only a buffer resource needs the length
pack_binding = struct.Struct("=qq").pack

STRIDED_BINDING = record_type(address=I64, rows=U32, stride=U32)  # in its place, for a view
pack_strided_binding = struct.Struct("=qII").pack


def vertex_argument_bytes(program: Program) -> int:
    bindings = len(program.inputs) + len(program.resources)
    return bindings * BINDING.itemsize + 4 * sum(field.components for field in program.uniforms)


class Arguments:
    """The part of a shader's environment that both stages have."""

    def __init__(
        self,
        program: Program,
        textures: Sequence[TextureKey],
        address: Value,
        draw: Value,
        fault: Pointer,
        pace: Pointer,
        is_fragment: bool,
    ) -> None:
        attributes = () if is_fragment else program.inputs
        names = [field.name for field in (*attributes, *program.resources)]
        first = Pointer(address, BINDING, fixed=True)
        self._bindings = {name: first + index for index, name in enumerate(names)}
        self.uniforms = (first + len(names)).cast(U32)
        sampled = [field.name for field in program.resources if field.role is Role.TEXTURE]
        self._textures = dict(zip(sampled, textures, strict=True))
        self._draw, self._fault, self._is_fragment = draw, Record(fault.address, FAULT), is_fragment
        self._pace = Record(pace.address, PACE)

    def binding(self, field: Field) -> Record:
        return Record(self._bindings[field.name].address, BINDING, fixed=True)

    def texture(self, field: Field) -> SampledTexture:
        return SampledTexture(self._textures[field.name], self.binding(field).address)

    def buffer(self, field: Field) -> tuple[Pointer, Value]:
        binding = self.binding(field)
        return Pointer(binding.address, U32, fixed=True), binding.length.to(I32)

    def spend(self, iterations: Value) -> None:
        pace = self._pace
        pace.at("credit")[0] = credit = pace.credit - iterations.to(I64)
        with when(credit < 0, is_rare=True):
            pace.at("credit")[0] = STEPS_BETWEEN_LOOKS
            with when(must_stop(pace.watch, pace.worker)):
                self._fault.at("count")[0] = 1
                leave_routine()

    def overrun(self, number: int) -> None:
        with when(self._fault.at("count").fetch_add(1) == 0):  # the first to fail tells its story
            self._fault.at("draw")[0] = self._draw
            self._fault.at("loop")[0] = number
            self._fault.at("in_fragment_shader")[0] = self._is_fragment
        leave_routine()
