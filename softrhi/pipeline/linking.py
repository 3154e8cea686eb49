"""Turns the draw calls that Python recorded into the numbered ranges that the kernels walk."""

import struct

from softrhi.jit.flow import Variable, count_up
from softrhi.jit.lanes import I64, Value, maximum, minimum
from softrhi.jit.memory import Record, record_type
from softrhi.jit.routines import routine
from softrhi.limits import MAX_PRIMITIVES
from softrhi.raster.records import GEOMETRY_STATE, RANGE

CALL = record_type(draw_offset=I64, indices=I64, first=I64, count=I64, instances=I64)
pack_call = struct.Struct("=5q").pack


@routine
def link_calls(calls: Value, count: Value, draws: Value, ranges: Value, start: Value) -> Value:
    """Write a RANGE for each CALL, and give the number after the last primitive."""
    end = Variable(start)
    with count_up(0, count) as index:
        call = Record(calls + index * CALL.itemsize, CALL)
        draw = draws + call.draw_offset
        state = Record(draw, GEOMETRY_STATE)
        step = state.step.to(I64)
        primitives = maximum(call.count - state.corners.to(I64) + step, 0) // step
        fields = {"draw": draw, "indices": call.indices, "first": call.first, "start": end.value}
        end.value = minimum(end.value + primitives * call.instances, MAX_PRIMITIVES + 1)
        for name, value in (fields | {"primitives": primitives, "end": end.value}).items():
            Record(ranges + index * RANGE.itemsize, RANGE).at(name)[0] = value
    return end.value
