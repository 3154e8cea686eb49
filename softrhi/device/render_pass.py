"""A render pass: its targets and clears, and what happens when its block ends."""

from collections.abc import Sequence
from numbers import Real
from types import TracebackType
from typing import Any

from softrhi.device.arrays import allocating, as_numbers
from softrhi.device.commands import Commands
from softrhi.device.recording import Compiler, Recording
from softrhi.device.target import RenderTarget
from softrhi.device.variant import PassContext
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.launch import Launcher
from softrhi.merger.records import DEPTH_SURFACE, STENCIL_SURFACE
from softrhi.state.blend import MAX_TARGETS
from softrhi.state.formats import Format
from softrhi.state.values import Choice, instance, integer, number

_CALL = "render_pass"


class Order(Choice):
    SUBMISSION = "submission"
    DEPTH = "depth"


def _check_targets(colors: list[RenderTarget], depth: RenderTarget | None) -> None:
    if len(colors) > MAX_TARGETS:
        raise ValidationError(f"{_CALL}: {len(colors)} colour targets; the limit is {MAX_TARGETS}")
    named = {f"target {index}": target for index, target in enumerate(colors)}
    if depth is not None:
        named["depth"] = depth
    if not named:
        raise ValidationError(f"{_CALL}: it needs a colour target or a depth target")
    first_name, first = next(iter(named.items()))
    for name, target in named.items():
        instance(f"{_CALL}: {name}", target, RenderTarget)
        if target._format.depth != (name == "depth"):
            needed = "a depth format" if name == "depth" else "a colour format; use depth="
            raise ValidationError(f"{_CALL}: {name} is {target.format}, but needs {needed}")
        if (target._size, target._samples) != (first._size, first._samples):
            raise ValidationError(
                f"{_CALL}: all targets need the same size and sample count, "
                f"but {first_name} is {first} and {name} is {target}"
            )
    if len(set(colors)) < len(colors):
        raise ValidationError(f"{_CALL}: the same target is listed twice")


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


class RenderPass:
    """A context manager. The pass is drawn when its block ends, and dropped on an exception."""

    def __init__(
        self,
        targets: Sequence[RenderTarget] | RenderTarget,
        depth: RenderTarget | None,
        clear: object,
        clear_depth: object,
        clear_stencil: int | None,
        order: str,
        launcher: Launcher,
        compile: Compiler,
        reversed_z: bool,
    ) -> None:
        if not isinstance(targets, list | tuple | RenderTarget):
            raise ArgumentTypeError(
                f"{_CALL}: targets must be a list, not {type(targets).__name__}"
            )
        colors = [targets] if isinstance(targets, RenderTarget) else list(targets)
        _check_targets(colors, depth)
        self._targets = colors if depth is None else [*colors, depth]
        self._attachments = {
            index: colors[index]._pixels.attachment(color)
            for index, color in enumerate(_clear_colors(clear, colors))
        }
        far = _depth_clear(depth, clear, clear_depth)
        if depth is not None:
            self._attachments[DEPTH_SURFACE] = depth._pixels.attachment(_four(far))
        if clear_stencil is not None:
            clear_stencil = integer(f"{_CALL}: clear_stencil", clear_stencil, 0, 0xFF)
        if depth is not None and depth._stencil is not None:
            stencil = 0 if clear_stencil is None and far is not None else clear_stencil
            self._attachments[STENCIL_SURFACE] = depth._stencil.attachment(_four(stencil))
        elif clear_stencil is not None:
            raise ValidationError(f"{_CALL}: clear_stencil is given, but no target has a stencil")
        self._context = PassContext(
            tuple(target.format for target in colors),
            None if depth is None else depth.format,
            self._targets[0].samples,
            Order.parse(f"{_CALL}: order", order) is Order.DEPTH,
            reversed_z,
        )
        self._launcher, self._compile = launcher, compile

    def __enter__(self) -> Commands:
        for target in self._targets:
            target._check_idle(_CALL)
        for target in self._targets:
            target._in_pass = True
        self._recording = Recording(self._context, self._targets[0]._size, self._compile)
        self._commands = Commands(self._recording)
        return self._commands

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        at: TracebackType | None,
    ) -> None:
        self._commands._open = self._commands._uploaded = None
        try:
            if kind is None:
                with allocating(_CALL):
                    counters = self._recording.run(self._launcher, self._attachments)
                for counter, query in self._commands._queries.items():
                    query._samples = counters[counter]
        finally:
            del self._recording
            for target in self._targets:
                target._in_pass, target._texture = False, None


def _four(value: float | None) -> list[float] | None:
    return None if value is None else [value] * 4
