"""What the targets of a pass are cleared to."""

from numbers import Real
from typing import Any

from softrhi.device.arrays import as_numbers
from softrhi.device.passes.attachments import Attachments, Slots
from softrhi.device.textures.target import RenderTarget
from softrhi.errors import ValidationError
from softrhi.merger.records import DEPTH_SURFACE, STENCIL_SURFACE
from softrhi.state.formats import Format
from softrhi.state.values import integer, number

_CALL = "render_pass"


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


def surface_records(
    attachments: Attachments, clear: object, clear_depth: object, clear_stencil: Any
) -> dict[int, Any]:
    """A SURFACE record for each surface, by its number, with what it is cleared to."""
    colors, depth = attachments.slots
    pairs = enumerate(zip(colors, _clear_colors(clear, colors), strict=True))
    surfaces = {
        index: target._pixels.attachment(color) for index, (target, color) in pairs if target
    }
    if depth is None is clear_depth is clear_stencil:
        return surfaces
    far = _depth_clear(depth, None if "depth" in attachments.read_only else clear, clear_depth)
    if clear_stencil is None:
        stencil = None if far is None or "stencil" in attachments.read_only else 0
    elif _is_keep(clear_stencil):
        stencil = None
    else:
        stencil = integer(f'{_CALL}: clear_stencil, unless "keep",', clear_stencil, 0, 0xFF)
        if depth is None or depth._stencil is None:
            raise ValidationError(f"{_CALL}: clear_stencil is given, but no target has a stencil")
    for aspect in attachments.read_only:
        if (far if aspect == "depth" else stencil) is not None:
            raise ValidationError(f"{_CALL}: the {aspect} is read-only, so it cannot be cleared")
    if depth is not None:
        has_depth = depth._format.depth
        surfaces[DEPTH_SURFACE] = depth._pixels.attachment(_four(far if has_depth else None))
        if depth._stencil is not None:
            surfaces[STENCIL_SURFACE] = depth._stencil.attachment(_four(stencil))
    return surfaces
