"""The merger on plain images: runs of 16 pixels take the place of shaded blocks."""

from collections.abc import Callable, Sequence

from softrhi.jit.flow import count_up, when
from softrhi.jit.lanes import F32, I32, I64, LANES, U8, Value, constant, minimum, select
from softrhi.jit.memory import Pointer, Record, record_type, stack_array
from softrhi.jit.routines import routine
from softrhi.jit.work_queue import QUEUE, claim_items
from softrhi.merger import bytewise
from softrhi.merger.advanced import mix_straight, straight
from softrhi.merger.merge import Source, TableTier, merger
from softrhi.merger.rows import OP_NUMBERS
from softrhi.state.blend import BlendOp, TargetBlend
from softrhi.state.formats import Format
from softrhi.texel.blocks import Block, load_run, pack, store_run, unpack
from softrhi.texel.codec import ALPHA, clamp_to_range, complete, decode, encode

ITEM_PIXELS = 1 << 14  # about how many a worker takes at a time

IMAGE_JOB = record_type(
    queue=QUEUE,
    width=I64,
    height=I64,
    address=(I64, 4),  # of the output, the destination, the source and the second source
    pitch_bytes=(I64, 4),
    table_merger=I64,
    blend_row=I64,
    blend_constant=(F32, 4),
)

Words = Sequence[Value]


def _map_pixels(
    job: Record, worker: Value, formats: Sequence[Format], compute: Callable[..., Words]
) -> None:
    """Store `compute` of the inputs' words. `formats` has the destination's and the sources'."""
    spans = (job.width + ITEM_PIXELS - 1) // ITEM_PIXELS
    rows_each = ITEM_PIXELS // job.width + 1
    with claim_items(
        job.at("queue").address, worker, (job.height + rows_each - 1) // rows_each * spans
    ) as item:
        top, left = item // spans * rows_each, item % spans * ITEM_PIXELS
        right = minimum(left + ITEM_PIXELS, job.width)
        with count_up(top, minimum(top + rows_each, job.height)) as y:

            def run(x: Value, pixels: Value | int) -> None:
                out, *inputs = (
                    Pointer(job.at("address")[image] + y * job.at("pitch_bytes")[image], U8)
                    + x * format.pixel_bytes
                    for image, format in enumerate([formats[0], *formats])
                )
                words = [load_run(*image, pixels) for image in zip(formats, inputs, strict=True)]
                store_run(formats[0], out, pixels, compute(*words))

            with count_up(left, right & -LANES, LANES) as x:
                run(x, LANES)
            with when(right % LANES != 0):
                run(right & -LANES, right % LANES)


def _color(format: Format, words: Words) -> list[Value]:
    return complete(decode(format, unpack(format, words)))


@routine
def blend_images(
    job_address: Value, worker: Value, *, formats: tuple[Format, ...], blend: TargetBlend | None
) -> None:
    """Without `blend`, the job's row of the table is used."""
    job = Record(job_address, IMAGE_JOB, fixed=True)

    def compute(destination: Words, *sources: Words) -> Words:
        if blend and bytewise.applies(formats, blend):
            return [bytewise.blend_bytes(blend, *destination, *(word for [word] in sources))]
        block = Block(formats[0], stack_array(U8, LANES * formats[0].pixel_bytes).address)
        block.store(destination)
        first, *second = map(_color, formats[1:], sources)
        source = Source(first, second[0] if second else None, job.at("blend_constant"))
        merger(formats[0], blend or TableTier(job.table_merger, job.blend_row), source)(
            block, constant(-1, I32)
        )
        return block.load()

    _map_pixels(job, worker, formats, compute)


@routine
def composite_images(
    job_address: Value, worker: Value, *, formats: tuple[Format, ...], op: BlendOp | None
) -> None:
    """Straight alpha in and out. Where nothing is visible, the bottom keeps its colour."""

    def compute(*images: Words) -> Words:
        bottom, top = map(_color, formats, images)
        if not formats[1].is_normalized:
            top = [clamp_to_range(formats[0], value) for value in top]
        mixed = mix_straight(None if op is None else OP_NUMBERS[op], top, bottom)
        pairs = zip(bottom, straight(mixed), strict=False)
        colors = [select(top[ALPHA] == 0, *pair) for pair in pairs]
        return pack(formats[0], encode(formats[0], [*colors, mixed[ALPHA]]))

    _map_pixels(Record(job_address, IMAGE_JOB, fixed=True), worker, formats, compute)
