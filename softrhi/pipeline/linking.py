"""Turns the draw calls that Python recorded into the numbered ranges that the kernels walk."""

import struct

from softrhi.jit.flow import Variable, count_up
from softrhi.jit.lanes import I32, I64, U32, Value, maximum, minimum
from softrhi.jit.memory import Record, record_type
from softrhi.jit.routines import routine
from softrhi.limits import MAX_PRIMITIVES
from softrhi.raster.records import GEOMETRY_STATE, RANGE

# What all the ranges of a draw have in common.
SHARED = record_type(
    indices=I64, index_bytes=I32, instances=I32, first_instance=U32, base_vertex=I32
)
pack_shared = struct.Struct("=qiiIi").pack

# A range of a draw. In a multi-draw, it is at position `part`, and all but the first `follow`.
CALL = record_type(draw_offset=I64, first=I32, count=I32, shared=SHARED, part=I32, follows=I32)
pack_call = struct.Struct(f"=qii{SHARED.itemsize}s8x").pack

_PASSED_ON = "indices", "index_bytes", "first_instance", "base_vertex"


@routine
def link_calls(calls: Value, count: Value, draws: Value, ranges: Value, start: Value) -> Value:
    """Write a RANGE for each CALL, and give the number after the last primitive."""
    end = Variable(start)
    with count_up(0, count) as index:
        call = Record(calls + index * CALL.itemsize, CALL)
        draw, shared = draws + call.draw_offset, call.nested("shared")
        state = Record(draw, GEOMETRY_STATE)
        primitives = (maximum(call.count - state.corners + state.step, 0) // state.step).to(I64)
        fields = {name: shared.at(name)[0] for name in _PASSED_ON}
        fields |= {"draw": draw, "first": call.first, "start": end.value}
        end.value = minimum(end.value + primitives * shared.instances.to(I64), MAX_PRIMITIVES + 1)
        for name, value in (fields | {"primitives": primitives, "end": end.value}).items():
            Record(ranges + index * RANGE.itemsize, RANGE).at(name)[0] = value
    return end.value
