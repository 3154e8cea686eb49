"""Blend states, kept in a canonical form so that states that blend alike are equal."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.limits import MAX_TARGETS
from softrhi.state.lazy import cached_property
from softrhi.state.values import Choice, flag, freeze, instance


class BlendFactor(Choice):
    ZERO = "zero"
    ONE = "one"
    SRC = "src"
    ONE_MINUS_SRC = "one-minus-src"
    SRC_ALPHA = "src-alpha"
    ONE_MINUS_SRC_ALPHA = "one-minus-src-alpha"
    DST = "dst"
    ONE_MINUS_DST = "one-minus-dst"
    DST_ALPHA = "dst-alpha"
    ONE_MINUS_DST_ALPHA = "one-minus-dst-alpha"
    SRC_ALPHA_SATURATED = "src-alpha-saturated"
    CONSTANT = "constant"
    ONE_MINUS_CONSTANT = "one-minus-constant"
    CONSTANT_ALPHA = "constant-alpha"
    ONE_MINUS_CONSTANT_ALPHA = "one-minus-constant-alpha"
    SRC1 = "src1"
    ONE_MINUS_SRC1 = "one-minus-src1"
    SRC1_ALPHA = "src1-alpha"
    ONE_MINUS_SRC1_ALPHA = "one-minus-src1-alpha"

    @cached_property
    def anatomy(self) -> tuple[bool, str, bool]:
        """Whether it is one minus something, its operand, and whether it reads only alpha."""
        name = self.removeprefix("one-minus-")
        return name != self, name.removesuffix("-alpha"), name.endswith("-alpha")

    @cached_property
    def on_alpha(self) -> "BlendFactor":
        """The factor that this one amounts to in an alpha slot."""
        if self is BlendFactor.SRC_ALPHA_SATURATED:
            return BlendFactor.ONE
        if self in (BlendFactor.ZERO, BlendFactor.ONE) or self.endswith("-alpha"):
            return self
        return BlendFactor(f"{self}-alpha")


class BlendOp(Choice):
    ADD = "add"
    SUBTRACT = "subtract"
    REVERSE_SUBTRACT = "reverse-subtract"
    MIN = "min"
    MAX = "max"

    LOGICAL_CLEAR = "logical-clear"
    LOGICAL_SET = "logical-set"
    LOGICAL_COPY = "logical-copy"
    LOGICAL_COPY_INVERTED = "logical-copy-inverted"
    LOGICAL_NOOP = "logical-noop"
    LOGICAL_INVERT = "logical-invert"
    LOGICAL_AND = "logical-and"
    LOGICAL_NAND = "logical-nand"
    LOGICAL_OR = "logical-or"
    LOGICAL_NOR = "logical-nor"
    LOGICAL_XOR = "logical-xor"
    LOGICAL_EQUIV = "logical-equiv"
    LOGICAL_AND_REVERSE = "logical-and-reverse"
    LOGICAL_AND_INVERTED = "logical-and-inverted"
    LOGICAL_OR_REVERSE = "logical-or-reverse"
    LOGICAL_OR_INVERTED = "logical-or-inverted"

    MULTIPLY = "multiply"
    SCREEN = "screen"
    OVERLAY = "overlay"
    DARKEN = "darken"
    LIGHTEN = "lighten"
    COLOR_DODGE = "color-dodge"
    COLOR_BURN = "color-burn"
    HARD_LIGHT = "hard-light"
    SOFT_LIGHT = "soft-light"
    DIFFERENCE = "difference"
    EXCLUSION = "exclusion"
    HSL_HUE = "hsl-hue"
    HSL_SATURATION = "hsl-saturation"
    HSL_COLOR = "hsl-color"
    HSL_LUMINOSITY = "hsl-luminosity"

    @cached_property
    def uses_factors(self) -> bool:
        return self in (BlendOp.ADD, BlendOp.SUBTRACT, BlendOp.REVERSE_SUBTRACT)

    @cached_property
    def is_basic(self) -> bool:
        """Whether colour and alpha may each have their own op."""
        return self.uses_factors or self in (BlendOp.MIN, BlendOp.MAX)

    @cached_property
    def is_logical(self) -> bool:
        return self.startswith("logical-")

    @property
    def is_advanced(self) -> bool:
        return not (self.is_basic or self.is_logical)


Equation = tuple[BlendOp, BlendFactor, BlendFactor]
REPLACE: Equation = (BlendOp.ADD, BlendFactor.ONE, BlendFactor.ZERO)


@cache
def _canonical(op: BlendOp, src: BlendFactor, dst: BlendFactor) -> Equation:
    if not op.uses_factors:
        return op, BlendFactor.ONE, BlendFactor.ONE
    subtracted = {BlendOp.SUBTRACT: dst, BlendOp.REVERSE_SUBTRACT: src}.get(op)
    return BlendOp.ADD if subtracted is BlendFactor.ZERO else op, src, dst


def _write_mask(letters: object) -> str:
    chosen = instance("write_mask", letters, str).lower()
    if not set(chosen) <= set("rgba"):
        raise ValidationError(
            f'write_mask takes letters of "rgba", or "" for none, not {letters!r}'
        )
    return "".join(letter for letter in "rgba" if letter in chosen)


@dataclass(frozen=True, init=False)
class TargetBlend:
    """How one target merges: `op(source * src, destination * dst)`, then the write mask.

    Alpha blends as colour does, except for the `alpha_` arguments that are given. Logical and
    advanced ops take no factors and cover all four channels.
    """

    src: BlendFactor
    dst: BlendFactor
    op: BlendOp
    alpha_src: BlendFactor
    alpha_dst: BlendFactor
    alpha_op: BlendOp
    write_mask: str

    def __init__(
        self,
        src: str = "one",
        dst: str = "zero",
        op: str = "add",
        alpha_src: str | None = None,
        alpha_dst: str | None = None,
        alpha_op: str | None = None,
        write_mask: str = "rgba",
    ) -> None:
        color = _canonical(
            BlendOp.parse("op", op), BlendFactor.parse("src", src), BlendFactor.parse("dst", dst)
        )
        alpha = _canonical(
            BlendOp.parse("alpha_op", op if alpha_op is None else alpha_op),
            BlendFactor.parse("alpha_src", src if alpha_src is None else alpha_src).on_alpha,
            BlendFactor.parse("alpha_dst", dst if alpha_dst is None else alpha_dst).on_alpha,
        )
        mask = _write_mask(write_mask)
        if color[0].is_basic and alpha[0].is_basic:
            color = color if mask.rstrip("a") else REPLACE
            alpha = alpha if "a" in mask else REPLACE
        elif color[0] is not alpha[0]:
            raise ValidationError(
                f"a logical or advanced op covers colour and alpha together, "
                f"so op {color[0]!r} cannot go with alpha_op {alpha[0]!r}"
            )
        elif not mask:
            color = alpha = REPLACE
        freeze(self, op=color[0], src=color[1], dst=color[2], write_mask=mask)
        freeze(self, alpha_op=alpha[0], alpha_src=alpha[1], alpha_dst=alpha[2])

    @property
    def color(self) -> Equation:
        return self.op, self.src, self.dst

    @property
    def alpha(self) -> Equation:
        return self.alpha_op, self.alpha_src, self.alpha_dst

    @property
    def enabled(self) -> bool:
        """False where the source simply replaces the destination."""
        return not self.color == self.alpha == REPLACE

    @property
    def write_bits(self) -> int:
        """The write mask with red as bit 0."""
        return sum(1 << "rgba".index(letter) for letter in self.write_mask)

    @property
    def dual_source(self) -> bool:
        return "src1" in "".join(self.color + self.alpha)


OPAQUE = TargetBlend()


@dataclass(frozen=True, init=False, repr=False)
class BlendState:
    """The blending of all 8 targets.

    `BlendState(src="one", dst="one")` takes `TargetBlend`'s arguments and sets every target.
    `BlendState([first, second])` takes a `TargetBlend` for each target; the rest stay opaque.
    """

    targets: tuple[TargetBlend, ...]
    alpha_to_coverage: bool

    def __init__(
        self,
        targets: Iterable[TargetBlend] | None = None,
        *,
        alpha_to_coverage: bool = False,
        **every_target: Any,
    ) -> None:
        if unexpected := every_target.keys() - TargetBlend.__annotations__.keys():
            raise ArgumentTypeError(f"BlendState has no argument {min(unexpected)!r}")
        if targets is None:
            listed = (TargetBlend(**every_target),) * MAX_TARGETS
        elif every_target or isinstance(targets, str) or not isinstance(targets, Iterable):
            raise ArgumentTypeError(
                "BlendState takes either a list of TargetBlend or keywords for every target; "
                "blend_state() reads text"
            )
        else:
            listed = tuple(instance("each target", target, TargetBlend) for target in targets)
        if len(listed) > MAX_TARGETS:
            raise ValidationError(f"a blend state has {MAX_TARGETS} targets, not {len(listed)}")
        freeze(
            self,
            targets=listed + (OPAQUE,) * (MAX_TARGETS - len(listed)),
            alpha_to_coverage=flag("alpha_to_coverage", alpha_to_coverage),
        )

    @property
    def listed_targets(self) -> tuple[TargetBlend, ...]:
        """One target if all are alike, or else all up to the last that is not opaque."""
        if len(set(self.targets)) == 1:
            return self.targets[:1]
        last = max(index for index, target in enumerate(self.targets) if target != OPAQUE)
        return self.targets[: last + 1]

    @cached_property
    def _hash(self) -> int:
        return hash((self.targets, self.alpha_to_coverage))

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy makes its own hash, since strings hash differently in each process."""
        return partial(BlendState, alpha_to_coverage=self.alpha_to_coverage), (self.targets,)

    def __repr__(self) -> str:
        if len(set(self.targets)) == 1:
            arguments = repr(self.targets[0]).removeprefix("TargetBlend(").removesuffix(")")
        else:
            arguments = repr(list(self.listed_targets))
        return f"BlendState({arguments}{', alpha_to_coverage=True' * self.alpha_to_coverage})"


PRESETS = {
    "opaque": BlendState(),
    "alpha": BlendState(src="src-alpha", dst="one-minus-src-alpha", alpha_src="one"),
    "premultiplied": BlendState(src="one", dst="one-minus-src-alpha"),
    "additive": BlendState(src="one", dst="one"),
    "multiply": BlendState(src="dst", dst="zero", alpha_src="zero", alpha_dst="one"),
}
