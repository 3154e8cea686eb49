"""The targets of a pass, and what they are cleared to."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from softrhi.device.arrays import as_numbers
from softrhi.device.target import RenderTarget
from softrhi.device.variant import PassContext
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.limits import MAX_TARGETS
from softrhi.merger.records import DEPTH_SURFACE, STENCIL_SURFACE
from softrhi.pipeline.fragment_key import Instruments
from softrhi.state.formats import Format
from softrhi.state.values import Choice, instance, integer, number, unknown

_CALL = "render_pass"


class Order(Choice):
    SUBMISSION = "submission"
    DEPTH = "depth"


_READ_ONLY = {
    None: frozenset[str](),
    "depth": frozenset({"depth"}),
    "stencil": frozenset({"stencil"}),
    "all": frozenset({"depth", "stencil"}),
}
Slots = Sequence[RenderTarget | None]


def _check_targets(call: str, colors: Slots, depth: RenderTarget | None) -> None:
    if len(colors) > MAX_TARGETS:
        raise ValidationError(f"{call}: {len(colors)} colour targets; the limit is {MAX_TARGETS}")
    named = {f"target {index}": target for index, target in enumerate(colors) if target is not None}
    listed = len(named)
    if depth is not None:
        named["depth"] = depth
    if not named:
        raise ValidationError(f"{call}: it needs a colour target or a depth target")
    first_name, first = next(iter(named.items()))
    for name, target in named.items():
        instance(f"{call}: {name}", target, RenderTarget)
        if target._format.is_color == (name == "depth"):
            needed = "a depth format" if name == "depth" else "a colour format; use depth="
            raise ValidationError(f"{call}: {name} is {target.format}, but needs {needed}")
        if (target._size, target._samples) != (first._size, first._samples):
            raise ValidationError(
                f"{call}: all targets need the same size and sample count, "
                f"but {first_name} is {first} and {name} is {target}"
            )
    if len({target._surface for target in colors if target}) < listed:
        raise ValidationError(f"{call}: the same target is listed twice")


def _clear_color(what: str, color: object, format: Format, is_shared: bool) -> list[float]:
    """RGBA. A number fills every channel, and alpha is 1 if it is left out."""
    values = as_numbers(what, color)
    if values.shape not in [(), *((n,) for n in range(min(format.channels, 3), 5))]:
        raise ValidationError(f"{what} must be a colour for {format.name}, not {color!r}")
    rgba = (
        [values.item()] * 4 if values.ndim == 0 else values.tolist() + [0, 0, 0, 1][len(values) :]
    )
    if format.is_integer:
        for channel, value in enumerate(rgba[: format.channels]):
            highest = format.max_code(channel)
            whole = int(number(what, value, -highest - 1 if format.is_signed else 0, highest))
            if whole != value and not is_shared:  # a colour meant for other targets is truncated
                raise ValidationError(f"{what} must be integers for {format.name}, not {color!r}")
            rgba[channel] = whole
        rgba[format.channels :] = [0] * (4 - format.channels)
    return rgba


def _clear_colors(clear: Any, colors: Slots) -> list[list[float] | None]:
    formats = [target._format for target in colors if target]
    is_list = (
        hasattr(clear, "__iter__") and not isinstance(clear, str) and getattr(clear, "ndim", 1) > 0
    )
    entries = list(clear) if is_list else []
    numbers_for_each = len(entries) == len(colors) != 4 and all(
        format.channels == 1 for format in formats
    )
    is_shared = not numbers_for_each and all(isinstance(entry, Real) for entry in entries)
    if is_shared:
        entries = [clear] * len(colors)
    elif len(entries) != len(colors):
        raise ValidationError(
            f"{_CALL}: clear lists {len(entries)} colours for {len(colors)} colour targets"
        )
    is_shared &= not all(format.is_integer for format in formats)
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
        read_only: str | None,
    ) -> None:
        if not isinstance(targets, list | tuple | RenderTarget):
            raise ArgumentTypeError(f"{call}: targets must be a list, not {type(targets).__name__}")
        self._colors = [targets] if isinstance(targets, RenderTarget) else list(targets)
        self._call, self._depth = call, depth
        _check_targets(call, self._colors, depth)
        if read_only is not None:
            if not isinstance(read_only, str) or read_only not in _READ_ONLY:
                raise unknown(f"{call}: read_only", read_only, filter(None, _READ_ONLY))
            if depth is None:
                raise ValidationError(f"{call}: read_only is given, but there is no depth target")
        self.slots = tuple(self._colors), depth
        self._read_only = _READ_ONLY[read_only]
        self.all = [target for target in (*self._colors, depth) if target is not None]
        self.size = self.all[0]._size

    def context(self, order: str, reversed_z: bool, instruments: Instruments) -> PassContext:
        is_deferred = Order.parse(f"{self._call}: order", order) is Order.DEPTH
        return PassContext(
            tuple([target._format.name if target else None for target in self._colors]),
            None if self._depth is None else self._depth.format,
            self.all[0]._samples,
            is_deferred,
            _READ_ONLY["all"] if is_deferred else self._read_only,
            reversed_z,
            instruments,
        )

    def surfaces(self, clear: object, clear_depth: object, clear_stencil: Any) -> dict[int, Any]:
        """A SURFACE record for each surface, by its number."""
        colors, depth = self._colors, self._depth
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
