"""Copying an image between any two sets of strides. NumPy is slow when only channels are near."""

from softrhi.jit.emitter import DType
from softrhi.jit.flow import count_up
from softrhi.jit.lanes import I64, Value
from softrhi.jit.memory import Pointer, Record, record_type
from softrhi.jit.routines import routine
from softrhi.jit.work_queue import QUEUE, claim_items

# Strides are in bytes, for rows, columns and channels.
COPY_JOB = record_type(
    queue=QUEUE,
    height=I64,
    width=I64,
    source=I64,
    destination=I64,
    source_strides=(I64, 3),
    destination_strides=(I64, 3),
)


@routine
def copy_strided(job_address: Value, worker: Value, *, element: DType, channels: int) -> None:
    job = Record(job_address, COPY_JOB, fixed=True)

    def place(image: str, *position: Value | int) -> Pointer:
        steps = (job.at(f"{image}_strides")[axis] * at for axis, at in enumerate(position))
        return Pointer(sum(steps, job.at(image)[0]), element)

    with claim_items(job.at("queue").address, worker, job.height) as y, count_up(0, job.width) as x:
        for channel in range(channels):
            place("destination", y, x, channel)[0] = place("source", y, x, channel)[0]
