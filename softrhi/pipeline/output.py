"""The end of the pipeline: colours go to the merger at once, or wait for their turn by depth."""

from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import count
from operator import add

from softrhi.jit.flow import Latch, when
from softrhi.jit.lanes import (
    I32,
    I64,
    LANES,
    U32,
    Value,
    bitmask,
    constant,
    count_ones,
    lanes_of,
    select,
)
from softrhi.jit.memory import Pointer, Record
from softrhi.jit.routines import routine
from softrhi.merger.merge import Coverage, Covered, Source, TableTier, merge_samples, merger
from softrhi.merger.records import (
    DRAW,
    FRAGMENT,
    OVERDRAW_SURFACE,
    TILE_JOB,
    TILE_SCRATCH,
    UNCOVERED,
)
from softrhi.merger.rows import BLEND_ROW
from softrhi.pipeline.fragment_key import Instruments, Output
from softrhi.pipeline.trace import LiveProbes, Probes
from softrhi.raster.records import TALLY
from softrhi.state.formats import FORMATS, Format
from softrhi.texel.codec import value_type
from softrhi.texel.tiles import Layout, Samples

OVERDRAW_LAYOUT = Layout(FORMATS["r32uint"], 1)


def count_samples(coverage: Coverage) -> Value:
    return reduce(add, (count_ones(lanes) for _, lanes in coverage))


class Targets:
    """The surfaces of the current tile."""

    def __init__(
        self, scratch_address: Value, draw: Record, samples: int, instruments: Instruments
    ) -> None:
        self.scratch = Record(scratch_address, TILE_SCRATCH, fixed=True)
        self._job = Record(self.scratch.job, TILE_JOB, fixed=True)
        self._draw, self._samples, self._keeps_stats = draw, samples, instruments.keeps_stats
        self.probes = (LiveProbes if instruments.is_traced else Probes)(self._job)

    def block(self, surface: int, format: Format, block: Value) -> Samples:
        return Samples(Layout(format, self._samples), self.scratch.at("tiles")[surface], block)

    def tally(self, field: str, lanes: Iterable[Value]) -> None:
        """Add the set bits to one of the worker's statistics."""
        if self._keeps_stats:
            total = Record(self.scratch.tally, TALLY).at(field)
            total[0] += reduce(add, map(count_ones, lanes)).to(I64)

    def merge(
        self,
        outputs: Sequence[Output],
        colors: Sequence[Sequence[Value]],
        block: Value,
        coverage: Coverage,
    ) -> None:
        """A colour has four values, and four more if there is a second source."""
        if self._keeps_stats:
            with when(self._job.nested("surfaces", OVERDRAW_SURFACE).address != 0):
                tile = self.scratch.at("tiles")[OVERDRAW_SURFACE]
                counts = Samples(OVERDRAW_LAYOUT, tile, block)[0]
                hits = (lanes_of(lanes).to(I32) for _, lanes in coverage)
                counts.store([reduce(add, hits, counts.load()[0].view(I32)).view(U32)])
        self.probes.take_turn(coverage)
        for index, (output, color) in enumerate(zip(outputs, colors, strict=True)):
            row = self._draw.blend_rows + output.target * BLEND_ROW.itemsize
            tier = output.blend or TableTier(self._draw.at("table_mergers")[index], row)
            source = Source(color[:4], color[4:] or None, self._draw.at("blend_constant"))
            samples = self.block(output.target, output.format, block)
            with self.probes.merging(output.target, row, source, samples, coverage):
                merge_samples(merger(output.format, tier, source), samples, coverage)

    def defer(
        self,
        colors: Sequence[Sequence[Value]],
        block: Value,
        coverage: Coverage,
        depths: Sequence[Value],
    ) -> None:
        cursor = Record(self.scratch.pointer.address, TILE_SCRATCH).at("next_fragment")
        address = cursor[0]
        cursor[0] = address + self._job.fragment_bytes
        header = Record(address, FRAGMENT)
        header.at("draw")[0] = self._draw.pointer.address
        header.at("block")[0] = block
        self.probes.suspend(header)
        keys = _depth_keys(address)
        if len(coverage) < self._samples:
            keys.store(constant(UNCOVERED, U32).splat(self._samples * LANES))
        for (sample, lanes), depth in zip(coverage, depths, strict=True):
            key = depth.view(U32) ^ self._job.depth_key_flip.to(U32)
            (keys + sample * LANES).store(select(lanes_of(lanes), key, UNCOVERED))
        values = (value for color in colors for value in color)
        for value, place in zip(values, _color_places(address, self._samples), strict=False):
            place.cast(value.dtype).store(value.splat())


class LaggingMerge:
    """Merges each block only after the next is shaded. It is for one target with one sample."""

    def __init__(self, targets: Targets, output: Output) -> None:
        self._targets, self._output = targets, output
        color = [constant(0, value_type(output.format)).splat()] * _values(output)
        self._latch = Latch([constant(0, I32), constant(0, I32), *color])  # it covers nothing

    def push(self, color: Sequence[Value], block: Value, lanes: Value) -> None:
        self._merge(*self._latch.swap([block, lanes, *color]))

    def finish(self) -> None:
        self._merge(*self._latch.held())

    def _merge(self, block: Value, lanes: Value, *color: Value) -> None:
        self._targets.merge([self._output], [color], block, [Covered(0, lanes)])


def _depth_keys(fragment: Value) -> Pointer:
    return Pointer(fragment + FRAGMENT.itemsize, U32)


def _color_places(fragment: Value, samples: int) -> Iterator[Pointer]:
    return (_depth_keys(fragment) + vector * LANES for vector in count(samples))


def _values(output: Output) -> int:
    return 4 * len(output.sources)


def fragment_bytes(outputs: Sequence[Output], samples: int) -> int:
    return FRAGMENT.itemsize + (samples + sum(map(_values, outputs))) * LANES * I32.itemsize


@routine
def merge_deferred(
    fragment: Value,
    scratch: Value,
    *,
    outputs: tuple[Output, ...],
    samples: int,
    instruments: Instruments,
) -> Value:
    """Merge those of a stored fragment's samples that its masks select, and count them."""
    header = Record(fragment, FRAGMENT, fixed=True)
    keys = [(_depth_keys(fragment) + sample * LANES).load() for sample in range(samples)]
    coverage = [
        Covered(sample, bitmask(key != UNCOVERED) & header.at("masks")[sample])
        for sample, key in enumerate(keys)
    ]
    places = _color_places(fragment, samples)
    colors = [
        [next(places).cast(value_type(output.format)).load() for _ in range(_values(output))]
        for output in outputs
    ]
    targets = Targets(scratch, Record(header.draw, DRAW, fixed=True), samples, instruments)
    targets.probes.resume(header)
    targets.merge(outputs, colors, header.block, coverage)
    return count_samples(coverage)
