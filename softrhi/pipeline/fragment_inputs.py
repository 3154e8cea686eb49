"""What a fragment shader sees: interpolated varyings and built-in values."""

from functools import cache, reduce
from operator import and_, or_

from softrhi.jit.lanes import F32, I32, Value, constant, lanes_of, lift, select
from softrhi.jit.memory import Record, table
from softrhi.merger.merge import Coverage, any_sample
from softrhi.merger.records import TILE_JOB
from softrhi.pipeline.arguments import Arguments
from softrhi.pipeline.fragment_key import FragmentKey
from softrhi.raster.interpolation import Interpolator, Place, Varying
from softrhi.raster.shapes import SAMPLE_POSITIONS
from softrhi.shader.program import Field, Interpolation, Role


def at_sample(centres: Place, samples: int, sample: Value | int) -> Place:
    if samples == 1:
        return centres
    axes = ([(at - 8) / 16 for at in axis] for axis in zip(*SAMPLE_POSITIONS[samples], strict=True))
    if isinstance(sample, Value):
        return centres.moved(*(table(offsets, F32)[sample] for offsets in axes))
    return centres.moved(*(offsets[sample] for offsets in axes))


def _centroid(centres: Place, samples: int, coverage: Coverage) -> Place:
    """The centre of a pixel that is wholly covered, or else its first covered sample."""
    chosen = centres
    whole = reduce(and_, (lanes for _, lanes in coverage)) if len(coverage) == samples else 0
    for sample, lanes in reversed(coverage):
        pairs = zip(at_sample(centres, samples, sample), chosen, strict=True)
        chosen = Place(*(select(lanes_of(lanes & ~whole), *pair) for pair in pairs))
    return chosen


def _whole_quads(lanes: Value) -> Value:
    """Derivatives need all four pixels of each quad that has any."""
    across = lanes | (lanes & 0x5555) << 1 | (lanes & 0xAAAA) >> 1
    return across | (across & 0x0F0F) << 4 | (across & 0xF0F0) >> 4


class PrimitiveInputs:
    """One primitive's varyings, loaded once for all its blocks."""

    def __init__(self, key: FragmentKey, interpolator: Interpolator) -> None:
        self.interpolator = interpolator
        self.centre_weights: list[Value] | None = None  # of the current block, if found ahead
        self.flat: dict[str, list[Value]] = {}
        self.smooth: dict[str, list[Varying]] = {}
        for field in key.program.inputs if key.program else ():
            words = key.varyings.words(field)
            if field.interpolation is not Interpolation.FLAT:
                self.smooth[field.name] = [interpolator.varying(word) for word in words]
            else:
                self.flat[field.name] = [interpolator.flat(w).view(field.dtype) for w in words]


class Fragments(Arguments):
    """The shader's environment for one block, or for one sample of it."""

    def __init__(
        self,
        key: FragmentKey,
        draw: Record,
        scratch: Record,
        primitive: PrimitiveInputs,
        centres: Place,
        coverage: Coverage,
    ) -> None:
        assert key.program is not None
        address, fault = draw.pointer.address, Record(scratch.job, TILE_JOB).at("fault")
        arguments = address + draw.fragment_arguments.to(address.dtype)
        super().__init__(
            key.program,
            key.textures,
            arguments,
            address,
            fault,
            scratch.at("pace"),
            is_fragment=True,
        )
        self._coverage, self._covered = coverage, any_sample(coverage)
        self.active = lanes_of(_whole_quads(self._covered))
        self._sample = lift(coverage[0].sample, I32) if key.shades_samples else constant(0, I32)
        interpolator = primitive.interpolator
        here = at_sample(centres, key.samples, self._sample) if key.shades_samples else centres

        @cache
        def weights(interpolation: Interpolation) -> list[Value]:
            match interpolation:
                case Interpolation.PERSPECTIVE if primitive.centre_weights:
                    return primitive.centre_weights
                case Interpolation.CENTROID | Interpolation.NO_PERSPECTIVE_CENTROID:
                    place = _centroid(centres, key.samples, coverage)
                case _:
                    place = here if interpolation.is_per_sample else centres
            if interpolation.is_in_screen_space:
                return interpolator.screen_weights(place)
            return interpolator.weights(place)

        self._primitive = primitive
        self._inputs = dict(primitive.flat)
        for field in key.program.inputs:
            if field.role is Role.POSITION:
                self._inputs[field.name] = interpolator.position(here)
            elif field.name in primitive.smooth:
                smooth = primitive.smooth[field.name]
                self._inputs[field.name] = [v.at(weights(field.interpolation)) for v in smooth]

    @property
    def covered(self) -> Value:
        return lanes_of(self._covered)

    def input(self, field: Field) -> list[Value]:
        return self._inputs[field.name]

    def builtin(self, name: str) -> Value:
        if name == "sample_mask":
            return reduce(or_, (lanes_of(lanes).to(I32) << at for at, lanes in self._coverage))
        interpolator = self._primitive.interpolator
        return {
            "primitive_index": interpolator.index,
            "front_facing": interpolator.front_facing,
            "sample_index": self._sample,
        }[name]
