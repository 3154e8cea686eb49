"""Merging shaded lanes into a target, in both tiers."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from softrhi.jit.flow import Arm, call, count_up, switch, when
from softrhi.jit.lanes import F32, I32, LANES, Value, constant, lanes_of, select
from softrhi.jit.memory import Pointer, stack_array
from softrhi.jit.routines import routine
from softrhi.merger.advanced import blend_advanced
from softrhi.merger.factors import blend_factors
from softrhi.merger.logical import blend_logical
from softrhi.merger.rows import BlendRow, Family, blend_row, load_row
from softrhi.state.blend import TargetBlend
from softrhi.state.formats import Format
from softrhi.texel.blocks import Block
from softrhi.texel.codec import encode, value_type
from softrhi.texel.tiles import Samples

Merger = Callable[[Block, Value], None]  # takes a bit for each covered lane


class Covered(NamedTuple):
    """A sample's number, and a bit for each lane that covers it."""

    sample: Value | int
    lanes: Value


Coverage = Sequence[Covered]


def any_sample(coverage: Coverage) -> Value:
    """A bit for each lane that covers some sample."""
    return reduce(or_, (lanes for _, lanes in coverage))


class Source(NamedTuple):
    """What goes into one target, as RGBA."""

    color: Sequence[Value]
    second: Sequence[Value] | None
    constant: Pointer

    def operands(self) -> list[Sequence[Value]]:
        """The source, the second source and the constant."""
        return [self.color, self.second or self.color, [self.constant[at] for at in range(4)]]


class TableTier(NamedTuple):
    """The addresses of a format's `merge_by_table` and of the row for it to read."""

    routine: Value
    row: Value


def _merge(row: BlendRow, source: Source, block: Block, covered: Value) -> None:
    format, stored = block.format, block.codes()

    def replace() -> list[Value]:
        return encode(format, source.color)

    def factors() -> list[Value]:
        return blend_factors(format, row, source.operands(), stored)

    def advanced() -> list[Value]:
        return blend_advanced(format, row.op, source.color, stored)

    # Integer targets ignore arithmetic, so that an id target can sit beside a blended one.
    families: dict[int, Arm] = dict.fromkeys(Family, replace)
    if not format.is_integer:
        families |= {Family.FACTORS: factors, Family.ADVANCED: advanced}
    if format.takes_logic_ops:
        families[Family.LOGICAL] = lambda: blend_logical(format, row.op, replace(), stored)
    block.update(switch(row.family, families), lanes_of(covered), row.write_mask)


@routine
def merge_by_table(
    row: Value,
    colors: Value,
    blend_constant: Value,
    block: Value,
    covered: Value,
    *,
    format: Format,
) -> None:
    """`colors` has 16 lanes for each channel of the source, and then of the second source."""
    lanes = [(Pointer(colors, value_type(format)) + index * LANES).load() for index in range(8)]
    source = Source(lanes[:4], lanes[4:], Pointer(blend_constant, F32))
    _merge(load_row(row), source, Block(format, block), covered)


def merger(format: Format, blend: TargetBlend | TableTier, source: Source) -> Merger:
    """Something that merges `source` into any block: inline, or by a call to the table tier."""
    if isinstance(blend, TargetBlend):
        row = blend_row(blend)
        if blend.enabled:
            return lambda block, covered: _merge(row, source, block, covered)
        codes = encode(format, source.color)  # once for all samples
        return lambda block, covered: block.update(codes, lanes_of(covered), row.write_mask)
    colors = stack_array(source.color[0].dtype, 8 * LANES)
    for index, value in enumerate([*source.color, *(source.second or ())]):
        (colors + index * LANES).store(value.splat())

    def through_table(block: Block, covered: Value) -> None:
        call(
            blend.routine,
            blend.row,
            colors.address,
            source.constant.address,
            block.address,
            covered,
        )

    return through_table


def merge_samples(merge: Merger, samples: Samples, coverage: Coverage) -> None:
    """Merge one sample, or all. Samples that are equal and equally covered are merged only once."""
    first = coverage[0]
    if len(coverage) == 1:
        samples.separate()
        merge(samples[first.sample], first.lanes)
        return
    masks = stack_array(I32, len(coverage))
    differences = constant(0, I32)
    for sample, lanes in coverage:
        masks[sample] = lanes
        differences |= lanes ^ first.lanes
    with when(differences != 0):
        samples.separate()
    with count_up(0, select(samples.are_separate(), len(coverage), 1)) as each:
        merge(samples[each], masks[each])
