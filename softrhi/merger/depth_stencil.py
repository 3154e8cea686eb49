"""The stencil and depth tests. Coverage goes in and out as a bit for each lane."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from softrhi.jit.lanes import I32, Value, bitmask, constant, lanes_of, maximum, minimum, select
from softrhi.state.depth_stencil import NO_STENCIL, Compare, StencilFace, StencilOp
from softrhi.state.formats import FORMATS
from softrhi.texel.blocks import Block
from softrhi.texel.codec import encode
from softrhi.texel.comparison import holds

STENCIL_FORMAT = FORMATS["r8uint"]  # stencil has its own surface, beside the depth


@dataclass(frozen=True)
class Tests:
    """The part of a depth-stencil state that is compiled in. Comparisons are literal."""

    depth_compare: Compare = Compare.ALWAYS
    depth_write: bool = False
    front: StencilFace = NO_STENCIL
    back: StencilFace = NO_STENCIL

    @property
    def uses_depth(self) -> bool:
        return self.depth_write or self.depth_compare is not Compare.ALWAYS

    @property
    def uses_stencil(self) -> bool:
        return not self.front == self.back == NO_STENCIL

    def read_only(self) -> "Tests":
        front, back = (StencilFace(face.compare) for face in (self.front, self.back))
        return replace(self, depth_write=False, front=front, back=back)


class Stencil(NamedTuple):
    """The run-time part of the stencil test."""

    reference: Value
    read_mask: Value
    write_mask: Value
    front_facing: Value


def _apply(op: StencilOp, stored: Value, reference: Value) -> Value:
    match op:
        case StencilOp.KEEP:
            return stored
        case StencilOp.ZERO:
            return constant(0, I32)
        case StencilOp.REPLACE:
            return reference
        case StencilOp.INCREMENT_CLAMP:
            return minimum(stored + 1, 0xFF)
        case StencilOp.DECREMENT_CLAMP:
            return maximum(stored - 1, 0)
        case StencilOp.INVERT:
            return ~stored
        case StencilOp.INCREMENT_WRAP:
            return stored + 1
        case StencilOp.DECREMENT_WRAP:
            return stored - 1


def _test_stencil(
    tests: Tests, stencil: Stencil, block: Block, covered: Value, depth_passes: Value
) -> Value:
    [stored] = block.codes()

    def run(face: StencilFace) -> tuple[Value, Value]:
        masked = (value & stencil.read_mask for value in (stencil.reference, stored))
        passes = holds(face.compare, *masked)
        fail, depth_fail, success = (
            _apply(op, stored, stencil.reference)
            for op in (face.fail_op, face.depth_fail_op, face.pass_op)
        )
        return bitmask(passes), select(passes, select(depth_passes, success, depth_fail), fail)

    passes, new = run(tests.front)
    if tests.back != tests.front:
        back_passes, back_new = run(tests.back)
        passes = select(stencil.front_facing, passes, back_passes)
        new = select(stencil.front_facing, new, back_new)
    if (tests.front, tests.back) != (tests.read_only().front, tests.read_only().back):
        block.update([new & stencil.write_mask | stored & ~stencil.write_mask], lanes_of(covered))
    return covered & passes


def run_tests(
    tests: Tests, stencil: Stencil, blocks: tuple[Block, Block], depth: Value, covered: Value
) -> tuple[Value, Value]:
    """Test one sample of a block, and update it. Give what passes the stencil, and then both."""
    depth_block, stencil_block = blocks
    format = depth_block.format
    # As in Direct3D, depth is compared after it is rounded to the format.
    [code] = encode(format, [depth]) if format.is_normalized else [depth]
    depth_passes = holds(tests.depth_compare, code, depth_block.codes()[0])
    if tests.uses_stencil:
        covered = _test_stencil(tests, stencil, stencil_block, covered, depth_passes)
    passes = lanes_of(covered) & depth_passes
    if tests.depth_write:
        depth_block.update([code], passes)
    return covered, bitmask(passes)
