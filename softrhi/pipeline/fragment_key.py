"""What a fragment routine is specialised on. All other state is data in the draw's record."""

from dataclasses import dataclass
from typing import NamedTuple

from softrhi.merger.depth_stencil import Tests
from softrhi.pipeline.varyings import VaryingLayout
from softrhi.shader.program import Field, Interpolation, Program, Role
from softrhi.state.blend import TargetBlend
from softrhi.state.formats import Format
from softrhi.texel.descriptor import TextureKey


class Output(NamedTuple):
    """A colour target that the shader writes."""

    target: int
    format: Format
    sources: tuple[int, ...]  # the positions of its colour, and of a second source, in the outputs
    blend: TargetBlend | None  # None on the table tier


class Instruments(NamedTuple):
    """What a routine measures beside its work."""

    keeps_stats: bool
    is_traced: bool = False


def colors_by_location(fields: tuple[Field, ...]) -> dict[int, tuple[int, ...]]:
    """The position of each colour output, with that of the next second source after it."""
    colors = [index for index, field in enumerate(fields) if field.role is Role.PLAIN]
    seconds = [index for index, field in enumerate(fields) if field.role is Role.SECOND_SOURCE]
    located = {}
    for turn, index in enumerate(colors):
        location = fields[index].location
        later = [second for second in seconds if second > index or location == 0]
        located[turn if location is None else location] = (index, *later[:1])
    return located


@dataclass(frozen=True)
class FragmentKey:
    program: Program | None
    textures: tuple[TextureKey, ...]
    varyings: VaryingLayout
    samples: int
    depth_format: Format | None
    tests: Tests
    is_biased: bool
    has_sample_mask: bool
    alpha_to_coverage: bool
    outputs: tuple[Output, ...]
    is_deferred: bool  # in a pass in depth order
    instruments: Instruments

    def writes(self, role: Role) -> bool:
        return self.program is not None and any(f.role is role for f in self.program.outputs)

    @property
    def shades_samples(self) -> bool:
        if self.program is None or self.samples == 1:
            return False
        return "sample_index" in self.program.builtins or any(
            field.interpolation.is_per_sample for field in self.program.inputs
        )

    @property
    def weighs_ahead(self) -> bool:
        """Whether to find a block's weights a turn early. A test would often waste them."""
        inputs = self.program.inputs if self.program else ()
        is_smooth = (
            f.role is Role.PLAIN and f.interpolation is Interpolation.PERSPECTIVE for f in inputs
        )
        return any(is_smooth) and not (self.tests.uses_depth or self.tests.uses_stencil)

    @property
    def merges_behind(self) -> bool:
        """Whether to merge a block a turn late. A second colour would not stay in registers."""
        is_lone = self.samples == len(self.outputs) == 1
        return is_lone and self.outputs[0].blend is not None and not self.instruments.is_traced

    @property
    def shader_drops_samples(self) -> bool:
        discards = self.program is not None and self.program.discards
        return discards or self.alpha_to_coverage or self.writes(Role.SAMPLE_MASK)
