"""The targets of a pass, and what they are cleared to."""

from collections.abc import Sequence
from functools import lru_cache
from numbers import Real
from typing import Any

from softrhi.device.arrays import as_numbers
from softrhi.device.pipelines.variant import PassContext
from softrhi.device.textures.target import RenderTarget, TargetKind
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.limits import MAX_TARGETS
from softrhi.merger.records import DEPTH_SURFACE, STENCIL_SURFACE
from softrhi.pipeline.fragment_key import Instruments
from softrhi.state.formats import FORMATS, Format
from softrhi.state.values import instance, integer, number, unknown

_CALL = "render_pass"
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


def _clear_color(what: str, color: object, format: Format, is_shared: bool) -> list[float]:
    """RGBA. A number fills every channel, and alpha is 1 if it is left out."""
    values = as_numbers(what, color)
    if values.ndim and not (values.ndim == 1 and min(format.channels, 3) <= len(values) <= 4):
        raise ValidationError(f"{what} must be a colour for {format.name}, not {color!r}")
    rgba = (
        [values.item()] * 4 if values.ndim == 0 else values.tolist() + [0, 0, 0, 1][len(values) :]
    )
    if format.is_integer:
        for channel, value in enumerate(rgba[: format.channels]):
            whole = int(number(what, value, *format.code_ranges[channel]))
            if whole != value and not is_shared:  # a colour meant for other targets is truncated
                raise ValidationError(f"{what} must be integers for {format.name}, not {color!r}")
            rgba[channel] = whole
        rgba[format.channels :] = [0] * (4 - format.channels)
    return rgba


def _clear_colors(clear: Any, colors: Slots) -> list[list[float] | None]:
    is_list = (
        hasattr(clear, "__iter__") and not isinstance(clear, str) and getattr(clear, "ndim", 1) > 0
    )
    entries = list(clear) if is_list else []
    is_shared = all(isinstance(entry, Real) for entry in entries)
    if is_shared and len(entries) == len(colors) != 4:  # it may be a number for each
        is_shared = any(target._format.channels > 1 for target in colors if target)
    if is_shared:
        entries = [clear] * len(colors)
    elif len(entries) != len(colors):
        raise ValidationError(
            f"{_CALL}: clear lists {len(entries)} colours for {len(colors)} colour targets"
        )
    if is_shared:
        is_shared = len(colors) > 1 and not all(t._format.is_integer for t in colors if t)
    return [
        None
        if entry is None or target is None
        else _clear_color(f"{_CALL}: clear", entry, target._format, is_shared)
        for entry, target in zip(entries, colors, strict=True)
    ]


def _is_keep(clear: object) -> bool:
    return isinstance(clear, str) and clear == "keep"


def _depth_clear(depth: RenderTarget | None, clear: object, clear_depth: object) -> float | None:
    if clear_depth is None and clear is not None and depth is not None:
        raise ValidationError(
            f'{_CALL}: with `clear` and a depth target, give clear_depth too: a depth, or "keep"'
        )
    if clear_depth is None or _is_keep(clear_depth):
        return None
    if depth is None:
        raise ValidationError(f"{_CALL}: clear_depth is given, but there is no depth target")
    return number(f'{_CALL}: clear_depth, unless "keep",', clear_depth, 0, 1) + 0.0


def _four(value: float | None) -> list[float] | None:
    return None if value is None else [value] * 4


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
        self.slots, self._read_only = (colors, depth), _READ_ONLY[read_only]
        if not isinstance(order, str) or order not in _ORDERS:
            raise unknown(f"{call}: order", order, _ORDERS)
        self.context = _checked_context(
            call, tuple(kinds), order == "depth", self._read_only, reversed_z, instruments
        )
        if len(colors) > 1 and len({target._surface for target in self.all}) < len(self.all):
            raise ValidationError(f"{call}: the same target is listed twice")
        self.size = self.all[0]._size

    def surfaces(self, clear: object, clear_depth: object, clear_stencil: Any) -> dict[int, Any]:
        """A SURFACE record for each surface, by its number."""
        colors, depth = self.slots
        pairs = enumerate(zip(colors, _clear_colors(clear, colors), strict=True))
        surfaces = {
            index: target._pixels.attachment(color) for index, (target, color) in pairs if target
        }
        if depth is None is clear_depth is clear_stencil:
            return surfaces
        far = _depth_clear(depth, None if "depth" in self._read_only else clear, clear_depth)
        if clear_stencil is None:
            stencil = None if far is None or "stencil" in self._read_only else 0
        elif _is_keep(clear_stencil):
            stencil = None
        else:
            stencil = integer(f'{_CALL}: clear_stencil, unless "keep",', clear_stencil, 0, 0xFF)
            if depth is None or depth._stencil is None:
                raise ValidationError(
                    f"{_CALL}: clear_stencil is given, but no target has a stencil"
                )
        for aspect in self._read_only:
            if (far if aspect == "depth" else stencil) is not None:
                raise ValidationError(
                    f"{_CALL}: the {aspect} is read-only, so it cannot be cleared"
                )
        if depth is not None:
            has_depth = depth._format.depth
            surfaces[DEPTH_SURFACE] = depth._pixels.attachment(_four(far if has_depth else None))
            if depth._stencil is not None:
                surfaces[STENCIL_SURFACE] = depth._stencil.attachment(_four(stencil))
        return surfaces
