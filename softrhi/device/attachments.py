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
from softrhi.state.formats import Format
from softrhi.state.values import Choice, instance, integer, number

_CALL = "render_pass"


class Order(Choice):
    SUBMISSION = "submission"
    DEPTH = "depth"


def _check_targets(call: str, colors: list[RenderTarget], depth: RenderTarget | None) -> None:
    if len(colors) > MAX_TARGETS:
        raise ValidationError(f"{call}: {len(colors)} colour targets; the limit is {MAX_TARGETS}")
    named = {f"target {index}": target for index, target in enumerate(colors)}
    if depth is not None:
        named["depth"] = depth
    if not named:
        raise ValidationError(f"{call}: it needs a colour target or a depth target")
    first_name, first = next(iter(named.items()))
    for name, target in named.items():
        instance(f"{call}: {name}", target, RenderTarget)
        if target._format.depth != (name == "depth"):
            needed = "a depth format" if name == "depth" else "a colour format; use depth="
            raise ValidationError(f"{call}: {name} is {target.format}, but needs {needed}")
        if (target._size, target._samples) != (first._size, first._samples):
            raise ValidationError(
                f"{call}: all targets need the same size and sample count, "
                f"but {first_name} is {first} and {name} is {target}"
            )
    if len(set(colors)) < len(colors):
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


def _clear_colors(clear: Any, colors: list[RenderTarget]) -> list[list[float] | None]:
    is_list = (
        hasattr(clear, "__iter__") and not isinstance(clear, str) and getattr(clear, "ndim", 1) > 0
    )
    entries = list(clear) if is_list else []
    numbers_for_each = len(entries) == len(colors) != 4 and all(
        target._format.channels == 1 for target in colors
    )
    is_shared = not numbers_for_each and all(isinstance(entry, Real) for entry in entries)
    if is_shared:
        entries = [clear] * len(colors)
    elif len(entries) != len(colors):
        raise ValidationError(
            f"{_CALL}: clear lists {len(entries)} colours for {len(colors)} colour targets"
        )
    is_shared &= not all(target._format.is_integer for target in colors)
    return [
        None if entry is None else _clear_color(f"{_CALL}: clear", entry, target._format, is_shared)
        for entry, target in zip(entries, colors, strict=True)
    ]


def _depth_clear(depth: RenderTarget | None, clear: object, clear_depth: object) -> float | None:
    if clear_depth is None and clear is not None and depth is not None:
        raise ValidationError(
            f'{_CALL}: with `clear` and a depth target, give clear_depth too: a depth, or "keep"'
        )
    if clear_depth is None or (isinstance(clear_depth, str) and clear_depth == "keep"):
        return None
    if depth is None:
        raise ValidationError(f"{_CALL}: clear_depth is given, but there is no depth target")
    return number(f'{_CALL}: clear_depth, unless "keep",', clear_depth, 0, 1) + 0.0


def _four(value: float | None) -> list[float] | None:
    return None if value is None else [value] * 4


class Attachments:
    def __init__(
        self, call: str, targets: Sequence[RenderTarget] | RenderTarget, depth: RenderTarget | None
    ) -> None:
        if not isinstance(targets, list | tuple | RenderTarget):
            raise ArgumentTypeError(f"{call}: targets must be a list, not {type(targets).__name__}")
        self._colors = [targets] if isinstance(targets, RenderTarget) else list(targets)
        self._call, self._depth = call, depth
        _check_targets(call, self._colors, depth)
        self.all = self._colors if depth is None else [*self._colors, depth]
        self.size = self.all[0]._size

    def context(self, order: str, reversed_z: bool, keeps_stats: bool) -> PassContext:
        return PassContext(
            tuple([target._format.name for target in self._colors]),
            None if self._depth is None else self._depth.format,
            self.all[0]._samples,
            Order.parse(f"{self._call}: order", order) is Order.DEPTH,
            reversed_z,
            keeps_stats,
        )

    def surfaces(self, clear: object, clear_depth: object, clear_stencil: Any) -> dict[int, Any]:
        """A SURFACE record for each surface, by its number."""
        colors, depth = self._colors, self._depth
        surfaces = {
            index: colors[index]._pixels.attachment(color)
            for index, color in enumerate(_clear_colors(clear, colors))
        }
        far = _depth_clear(depth, clear, clear_depth)
        if depth is not None:
            surfaces[DEPTH_SURFACE] = depth._pixels.attachment(_four(far))
        if clear_stencil is not None:
            clear_stencil = integer(f"{_CALL}: clear_stencil", clear_stencil, 0, 0xFF)
        if depth is not None and depth._stencil is not None:
            stencil = 0 if clear_stencil is None and far is not None else clear_stencil
            surfaces[STENCIL_SURFACE] = depth._stencil.attachment(_four(stencil))
        elif clear_stencil is not None:
            raise ValidationError(f"{_CALL}: clear_stencil is given, but no target has a stencil")
        return surfaces
