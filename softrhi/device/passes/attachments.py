"""The targets of a pass or a command list, checked against each other."""

from collections.abc import Sequence
from functools import lru_cache

from softrhi.device.pipelines.contexts import PassContext
from softrhi.device.textures.target import RenderTarget, TargetKind
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.limits import MAX_TARGETS
from softrhi.pipeline.fragment_key import Instruments
from softrhi.state.formats import FORMATS
from softrhi.state.values import instance, unknown

_CONTEXTS_IN_MEMORY = 256
_ORDERS = "submission", "depth"
_READ_ONLY = {
    None: frozenset[str](),
    "depth": frozenset({"depth"}),
    "stencil": frozenset({"stencil"}),
    "all": frozenset({"depth", "stencil"}),
}
Slots = Sequence[RenderTarget | None]
_TARGET_LISTS = list, tuple, RenderTarget


@lru_cache(_CONTEXTS_IN_MEMORY)
def _checked_context(
    call: str,
    kinds: tuple[TargetKind | None, ...],
    is_deferred: bool,
    read_only: frozenset[str],
    reversed_z: bool,
    instruments: Instruments,
) -> PassContext:
    """`kinds` has the colour slots, and then the depth's. Most passes repeat in every frame."""
    *colors, depth = kinds
    if len(colors) > MAX_TARGETS:
        raise ValidationError(f"{call}: {len(colors)} colour targets; the limit is {MAX_TARGETS}")
    named = {_slot_name(index, len(colors)): kind for index, kind in enumerate(kinds) if kind}
    if not named:
        raise ValidationError(f"{call}: it needs a colour target or a depth target")
    first_name, first = next(iter(named.items()))
    for name, kind in named.items():
        if FORMATS[kind.format].is_color == (name == "depth"):
            needed = "a depth format" if name == "depth" else "a colour format; use depth="
            raise ValidationError(f"{call}: {name} is {kind.format}, but needs {needed}")
        if kind._replace(format=first.format) != first:
            raise ValidationError(
                f"{call}: all targets need the same size and sample count, "
                f"but {first_name} is {first} and {name} is {kind}"
            )
    return PassContext(
        tuple(kind.format if kind else None for kind in colors),
        depth.format if depth else None,
        first.samples,
        is_deferred,
        _READ_ONLY["all"] if is_deferred else read_only,
        reversed_z,
        instruments,
    )


def _slot_name(index: int, colors: int) -> str:
    return f"target {index}" if index < colors else "depth"


class Attachments:
    def __init__(
        self,
        call: str,
        targets: Slots | RenderTarget,
        depth: RenderTarget | None,
        order: str,
        read_only: str | None,
        reversed_z: bool,
        instruments: Instruments,
    ) -> None:
        if not isinstance(targets, _TARGET_LISTS):
            raise ArgumentTypeError(f"{call}: targets must be a list, not {type(targets).__name__}")
        colors = (targets,) if isinstance(targets, RenderTarget) else tuple(targets)
        self.all: list[RenderTarget] = []
        kinds: list[TargetKind | None] = []
        for target in (*colors, depth):
            if isinstance(target, RenderTarget):
                self.all.append(target)
            elif target is not None:
                instance(f"{call}: {_slot_name(len(kinds), len(colors))}", target, RenderTarget)
            kinds.append(target._kind if target else None)
        if read_only is not None:
            if not isinstance(read_only, str) or read_only not in _READ_ONLY:
                raise unknown(f"{call}: read_only", read_only, filter(None, _READ_ONLY))
            if depth is None:
                raise ValidationError(f"{call}: read_only is given, but there is no depth target")
        self.slots, self.read_only = (colors, depth), _READ_ONLY[read_only]
        if not isinstance(order, str) or order not in _ORDERS:
            raise unknown(f"{call}: order", order, _ORDERS)
        self.context = _checked_context(
            call, tuple(kinds), order == "depth", self.read_only, reversed_z, instruments
        )
        if len(colors) > 1 and len({target._surface for target in self.all}) < len(self.all):
            raise ValidationError(f"{call}: the same target is listed twice")
        self.size = self.all[0]._size
