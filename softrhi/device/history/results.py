"""What happened to one pixel, as plain data. Stored values are as `read()` gives them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from softrhi.device.pipelines.pipeline import Pipeline
from softrhi.state.blend import TargetBlend

Numbers = tuple[float, ...]
Rejection = Literal["scissor", "sample-mask", "discard", "alpha-to-coverage", "stencil", "depth"]


class Stored(NamedTuple):
    """What the targets of a pass hold at one place. None stands for a target that it lacks."""

    colors: tuple[Numbers | None, ...]
    depth: float | None
    stencil: int | None


@dataclass(frozen=True)
class Merge:
    """A fragment's colour on its way into one target.

    `source` and `destination` are what the op took: RGBA in linear light, clamped if the target is
    normalized, or stored integers for a logic op or an integer target. The factors are None unless
    the op uses them.
    """

    target: int
    blend: TargetBlend
    source: Numbers
    src_factor: Numbers | None
    destination: Numbers
    dst_factor: Numbers | None
    before: Numbers
    after: Numbers


@dataclass(frozen=True)
class Fragment:
    """One primitive at one sample. Its draw counts from 0 through the pass, lists included."""

    draw: int
    part: int  # its position in the arrays of a multi-draw
    instance: int
    primitive: int  # counted from the start of its part, as `primitive_index` is
    sample: int
    front_facing: bool
    depth: float
    rejected_by: Rejection | None
    depth_before: float | None
    depth_after: float | None
    stencil_before: int | None
    stencil_after: int | None
    stencil_reference: int
    merges: tuple[Merge, ...]
    pipeline: Pipeline = field(compare=False)


@dataclass(frozen=True)
class PixelHistory:
    """From `Capture.history`. Print it for a table.

    `fragments` has those of sample 0, then of sample 1, and so on. `before` and `after` have an
    entry for each sample, and `result` is the pixel that `read()` gives after the pass.
    """

    x: int
    y: int
    before: tuple[Stored, ...]
    fragments: tuple[Fragment, ...]
    after: tuple[Stored, ...]
    result: Stored

    def __str__(self) -> str:
        from softrhi.device.history.table import table

        return table(self)
