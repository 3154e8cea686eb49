"""The fragment routine: every stage after coverage, in the spec's order, for one page.

A block's work is one long chain of dependent instructions, too long for a CPU to overlap with the
next. So where it can, the loop is software-pipelined: each turn finds the next block's weights,
shades this block, and merges the one before.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from softrhi.jit.flow import Latch, Variable, count_up, each_set_bit, when
from softrhi.jit.lanes import (
    I32,
    Value,
    bitmask,
    clamp,
    constant,
    floor,
    fma,
)
from softrhi.jit.memory import Record
from softrhi.jit.routines import routine
from softrhi.merger.depth_stencil import STENCIL_FORMAT, Stencil, Tests, run_tests
from softrhi.merger.merge import Coverage, Covered, any_sample
from softrhi.merger.records import DEPTH_SURFACE, DRAW, STENCIL_SURFACE
from softrhi.pipeline.fragment_inputs import Fragments, PrimitiveInputs, at_sample
from softrhi.pipeline.fragment_key import FragmentKey, colors_by_location
from softrhi.pipeline.output import LaggingMerge, Targets, count_samples
from softrhi.pipeline.trace import Gate
from softrhi.pipeline.varyings import INSTANCE
from softrhi.raster.interpolation import Interpolator, Place
from softrhi.raster.records import LISTED_BLOCKS, PAGE
from softrhi.shader.lowering import lower
from softrhi.shader.program import Role
from softrhi.state.formats import Format
from softrhi.texel.codec import ALPHA, complete, value_type
from softrhi.texel.tiles import Samples


@contextmanager
def _if_any(coverage: Coverage) -> Iterator[None]:
    with when(any_sample(coverage) != 0):
        yield


def _keep(coverage: Coverage, sample_bits: Value) -> Coverage:
    """The samples whose bits are set, in each lane or in all."""
    return [Covered(s, lanes & bitmask(sample_bits >> s & 1 != 0)) for s, lanes in coverage]


class _Stages:
    """The stages for the blocks of one page."""

    def __init__(self, key: FragmentKey, page: Record, scratch_address: Value) -> None:
        self._key, self._page, self._draw = key, page, Record(page.draw, DRAW, fixed=True)
        self._targets = Targets(scratch_address, self._draw, key.samples, key.instruments)
        self._probes = self._targets.probes
        self._listed = self._targets.scratch.nested("coverage")
        self._lagging = LaggingMerge(self._targets, *key.outputs) if key.merges_behind else None
        self._passed = Variable(constant(0, I32))

    def run_page(self) -> Value:
        start = Variable(constant(0, I32))
        with each_set_bit(self._listed.covering) as lane:
            end = self._listed.at("ends")[lane]
            self._run_primitive(lane, start.value, end)
            start.value = end
        if self._lagging:
            self._lagging.finish()
        return self._passed.value

    def _run_primitive(self, lane: Value, start: Value, end: Value) -> None:
        key, blocks, masks = self._key, self._listed.at("blocks"), self._listed.at("masks")
        self._inside = inside = Interpolator(self._listed, self._page, lane, key.is_biased)
        self._inputs = PrimitiveInputs(key, inside)

        def weights(entry: Value) -> list[Value]:
            return inside.weights(inside.centres(blocks[entry].to(I32)))

        ahead = Latch(weights(start)) if key.weighs_ahead else None
        with count_up(start, end) as entry:
            block = blocks[entry].to(I32)
            self._inputs.centre_weights = ahead.swap(weights(entry + 1)) if ahead else None

            def covered(sample: Value | int) -> Covered:
                return Covered(sample, (masks + sample * LISTED_BLOCKS)[entry].to(I32))

            def run(coverage: Coverage) -> None:
                with self._traced(lane, block, coverage):
                    self._run_block(block, coverage)

            if key.shades_samples:
                with count_up(0, key.samples) as sample:
                    run([covered(sample)])
            else:
                run([covered(sample) for sample in range(key.samples)])

    @contextmanager
    def _traced(self, lane: Value, block: Value, coverage: Coverage) -> Iterator[None]:
        """Tell pixel history whose block this is, and what it does to the depth and stencil."""
        key, inside, stored = self._key, self._inside, {}
        if key.instruments.is_traced:
            self._probes.begin(
                coverage,
                entry=(self._page.at("entries") + lane).address,
                call=self._draw.call,
                instance=inside.flat(key.varyings.words(INSTANCE)[0]),
                primitive=inside.index,
                front_facing=inside.front_facing,
            )
            if key.depth_format:
                depth, stencil = self._depth_and_stencil(key.depth_format, block)
                stored = {"stored_depth": depth} if key.depth_format.depth else {}
                stored |= {"stored_stencil": stencil} if key.depth_format.stencil else {}
        self._probes.note_stored(0, stored)
        yield
        self._probes.note_stored(1, stored)

    def _run_block(self, block: Value, coverage: Coverage) -> None:
        key, tests = self._key, self._key.tests
        centres = self._inside.centres(block)
        depths = [self._inside.depth(at_sample(centres, key.samples, s)) for s, _ in coverage]
        self._targets.tally("covered", (lanes for _, lanes in coverage))
        self._probes.note_depth(coverage, map(self._in_range, depths))
        if key.has_sample_mask:
            coverage = self._gate(Gate.SAMPLE_MASK, _keep(coverage, self._draw.sample_mask))

        # Tests come after the shader. They move before it only where nobody could tell.
        always_runs = key.writes(Role.DEPTH) or bool(key.program and key.program.writes_buffers)
        is_late = key.shader_drops_samples or always_runs
        if not is_late:
            coverage = self._test(tests, block, coverage, depths)
        elif not (always_runs or tests.uses_stencil):
            coverage = self._test(tests.read_only(), block, coverage, depths)

        with _if_any(coverage):
            colors, coverage, shader_depth = self._shade(centres, coverage)
            if shader_depth is not None:
                depths = [shader_depth.splat()] * len(depths)
                self._probes.note_depth(coverage, map(self._in_range, depths))
            if is_late:
                coverage = self._test(tests, block, coverage, depths)
            if key.is_deferred:
                self._targets.defer(colors, block, coverage, list(map(self._in_range, depths)))
                return
            self._passed.value += count_samples(coverage)
            if self._lagging:
                self._lagging.push(colors[0], block, coverage[0].lanes)
            else:
                self._targets.merge(key.outputs, colors, block, coverage)

    def _gate(self, gate: Gate, left: Coverage) -> Coverage:
        self._probes.passed(gate, left)
        return left

    def _depth_and_stencil(self, format: Format, block: Value) -> tuple[Samples, Samples]:
        depth = self._targets.block(DEPTH_SURFACE, format, block)
        return depth, self._targets.block(STENCIL_SURFACE, STENCIL_FORMAT, block)

    def _in_range(self, depth: Value) -> Value:
        limits = self._draw.nested("geometry").at("depth_range")
        return clamp(depth, limits[0], limits[1])

    def _test(
        self, tests: Tests, block: Value, coverage: Coverage, depths: Sequence[Value]
    ) -> Coverage:
        if self._key.depth_format is None or not (tests.uses_depth or tests.uses_stencil):
            return coverage
        draw, front_facing = self._draw, self._inside.front_facing
        masks = draw.stencil_read_mask, draw.stencil_write_mask
        stencil = Stencil(draw.stencil_reference, *masks, front_facing)
        stored_depth, stored_stencil = self._depth_and_stencil(self._key.depth_format, block)
        stored_depth.separate()
        if tests.uses_stencil:
            stored_stencil.separate()
        after_stencil, after_depth = [], []
        for (sample, lanes), depth in zip(coverage, depths, strict=True):
            blocks = stored_depth[sample], stored_stencil[sample]
            left = run_tests(tests, stencil, blocks, self._in_range(depth), lanes)
            after_stencil.append(Covered(sample, left[0]))
            after_depth.append(Covered(sample, left[1]))
        self._probes.passed(Gate.STENCIL, after_stencil)
        return self._gate(Gate.DEPTH, after_depth)

    def _shade(
        self, centres: Place, coverage: Coverage
    ) -> tuple[list[list[Value]], Coverage, Value | None]:
        """Each target's colour, the samples that are left, and the shader's depth if it has one."""
        key, scratch = self._key, self._targets.scratch
        if key.program is None:
            return [], coverage, None
        self._targets.tally("shaded", [any_sample(coverage)])
        fragments = Fragments(key, self._draw, scratch, self._inputs, centres, coverage)
        outputs, alive = lower(key.program, fragments)
        special = dict(zip((field.role for field in key.program.outputs), outputs, strict=True))

        if key.program.discards:
            left = [Covered(sample, lanes & bitmask(alive)) for sample, lanes in coverage]
            coverage = self._gate(Gate.DISCARD, left)
        if Role.SAMPLE_MASK in special:
            kept = _keep(coverage, special[Role.SAMPLE_MASK][0].view(I32))
            coverage = self._gate(Gate.SAMPLE_MASK, kept)
        if key.alpha_to_coverage:
            _, (first, *_) = min(colors_by_location(key.program.outputs).items())
            alpha = clamp(complete(outputs[first])[ALPHA], 0, 1)
            kept = _keep(coverage, (1 << floor(fma(alpha, key.samples, 0.5)).to(I32)) - 1)
            coverage = self._gate(Gate.ALPHA_TO_COVERAGE, kept)

        colors = []
        for output in key.outputs:
            values = [value for part in output.sources for value in complete(outputs[part])]
            colors.append([value.view(value_type(output.format)) for value in values])
        return colors, coverage, special.get(Role.DEPTH, [None])[0]


@routine
def shade_fragments(page_address: Value, scratch_address: Value, *, key: FragmentKey) -> Value:
    """Run the blocks that `rasterize` listed, and give how many samples passed."""
    return _Stages(key, Record(page_address, PAGE, fixed=True), scratch_address).run_page()
