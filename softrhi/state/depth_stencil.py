"""The depth and stencil tests."""

from dataclasses import dataclass

from softrhi.state.values import Choice, flag, freeze, instance, integer


class Compare(Choice):
    """`incoming OP stored`. The last four follow the device's depth direction."""

    NEVER = "never"
    LESS = "less"
    EQUAL = "equal"
    LESS_EQUAL = "less-equal"
    GREATER = "greater"
    NOT_EQUAL = "not-equal"
    GREATER_EQUAL = "greater-equal"
    ALWAYS = "always"

    NEARER = "nearer"
    NEARER_EQUAL = "nearer-equal"
    FARTHER = "farther"
    FARTHER_EQUAL = "farther-equal"

    def literal(self, reversed_z: bool) -> "Compare":
        """The plain comparison that this one means on a device."""
        nearer, farther = ("greater", "less") if reversed_z else ("less", "greater")
        return Compare(self.replace("nearer", nearer).replace("farther", farther))


class StencilOp(Choice):
    KEEP = "keep"
    ZERO = "zero"
    REPLACE = "replace"
    INCREMENT_CLAMP = "increment-clamp"
    DECREMENT_CLAMP = "decrement-clamp"
    INVERT = "invert"
    INCREMENT_WRAP = "increment-wrap"
    DECREMENT_WRAP = "decrement-wrap"


@dataclass(frozen=True, init=False)
class StencilFace:
    """The stencil test for one side of a triangle, and what each outcome stores."""

    compare: Compare
    fail_op: StencilOp
    depth_fail_op: StencilOp
    pass_op: StencilOp

    def __init__(
        self,
        compare: str = "always",
        fail_op: str = "keep",
        depth_fail_op: str = "keep",
        pass_op: str = "keep",
    ) -> None:
        freeze(
            self,
            compare=Compare.parse("compare", compare),
            fail_op=StencilOp.parse("fail_op", fail_op),
            depth_fail_op=StencilOp.parse("depth_fail_op", depth_fail_op),
            pass_op=StencilOp.parse("pass_op", pass_op),
        )


NO_STENCIL = StencilFace()


@dataclass(frozen=True, init=False)
class DepthStencilState:
    """Back faces use `stencil_front` unless `stencil_back` is given.

    A draw's own `stencil_reference` takes the place of the one here.
    """

    depth_compare: Compare
    depth_write: bool
    stencil_front: StencilFace
    stencil_back: StencilFace
    stencil_read_mask: int
    stencil_write_mask: int
    stencil_reference: int

    def __init__(
        self,
        depth_compare: str = "nearer",
        depth_write: bool = True,
        stencil_front: StencilFace = NO_STENCIL,
        stencil_back: StencilFace | None = None,
        stencil_read_mask: int = 0xFF,
        stencil_write_mask: int = 0xFF,
        stencil_reference: int = 0,
    ) -> None:
        back = stencil_front if stencil_back is None else stencil_back
        freeze(
            self,
            depth_compare=Compare.parse("depth_compare", depth_compare),
            depth_write=flag("depth_write", depth_write),
            stencil_front=instance("stencil_front", stencil_front, StencilFace),
            stencil_back=instance("stencil_back", back, StencilFace),
            stencil_read_mask=integer("stencil_read_mask", stencil_read_mask, 0, 0xFF),
            stencil_write_mask=integer("stencil_write_mask", stencil_write_mask, 0, 0xFF),
            stencil_reference=integer("stencil_reference", stencil_reference, 0, 0xFF),
        )

    @property
    def uses_stencil(self) -> bool:
        return not self.stencil_front == self.stencil_back == NO_STENCIL
