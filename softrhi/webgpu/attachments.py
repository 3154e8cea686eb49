"""The targets of a render pass, and what happens to them as it starts and ends."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from wgpu import TextureUsage

import softrhi as rhi
from softrhi.webgpu.capabilities import aspects_of
from softrhi.webgpu.descriptors import REQUIRED, Members, choice, color, listed, real, whole
from softrhi.webgpu.errors import GPUValidationError
from softrhi.webgpu.states import Formats
from softrhi.webgpu.texture import GPUTextureView, default_view

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

CALL = "begin_render_pass"
_DEPTH_VIEW = "the depth-stencil view"
_COLOR = Members(
    "RenderPassColorAttachment",
    view=REQUIRED,
    depth_slice=None,
    resolve_target=None,
    clear_value=(0, 0, 0, 0),
    load_op=REQUIRED,
    store_op=REQUIRED,
)
_DEPTH_STENCIL = Members(
    "RenderPassDepthStencilAttachment",
    view=REQUIRED,
    depth_clear_value=None,
    depth_load_op=None,
    depth_store_op=None,
    depth_read_only=False,
    stencil_clear_value=0,
    stencil_load_op=None,
    stencil_store_op=None,
    stencil_read_only=False,
)


def _clears(load_op: object, name: str = "load_op") -> bool:
    return choice(f"{CALL}: {name}", load_op, ("load", "clear")) == "clear"


def _discards(store_op: object, name: str = "store_op") -> bool:
    return choice(f"{CALL}: {name}", store_op, ("store", "discard")) == "discard"


def _clear_color(given: object, name: str) -> Sequence[float]:
    """Integers are clamped to the format's range."""
    format = rhi.FORMATS[name]
    if not format.is_integer:
        return color(given)
    pairs = zip(color(given), map(format.max_code, range(format.channels)), strict=False)
    return [int(min(top, max(-top - 1 if format.is_signed else 0, part))) for part, top in pairs]


class Attachments:
    def __init__(self, device: GPUDevice, colors: Sequence[object], depth_stencil: object) -> None:
        self._device = device
        self.views: dict[rhi.RenderTarget, GPUTextureView] = {}
        self.read_only: set[str] = set()
        self._colors: list[rhi.RenderTarget] = []
        self._depth: rhi.RenderTarget | None = None
        self._resolves: list[tuple[rhi.RenderTarget, rhi.RenderTarget]] = []
        # Arguments of `render_pass`. WebGPU says that a discarded target reads as zeros.
        self._load: dict[str, Any] = {"clear": [], "clear_depth": "keep"}
        self._discard: dict[str, Any] = {"clear": [], "clear_depth": "keep"}
        self._discards_any = False

        colors = listed(f"{CALL}: color_attachments", colors)
        most = device.limits["max-color-attachments"]
        whole(f"{CALL}: the number of colours", len(colors), most)
        formats = [None if each is None else self._add_color(_COLOR(each)) for each in colors]
        depth = None if depth_stencil is None else self._add_depth(_DEPTH_STENCIL(depth_stencil))
        if not self.views:
            raise GPUValidationError(f"{CALL}: it needs a colour or depth-stencil attachment")
        first, *others = self._colors if self._depth is None else [*self._colors, self._depth]
        self.size = first.width, first.height
        for other in others:
            if (other.width, other.height, other.samples) != (*self.size, first.samples):
                raise GPUValidationError(
                    f"{CALL}: attachments need one size and sample count, not {first} and {other}"
                )
        self.formats = Formats.of(formats, depth, first.samples)

    def _target(self, name: str, given: object, depth_slice: object = None) -> rhi.RenderTarget:
        what = f"{CALL}: {name}"
        view = self._device._sibling(what, default_view(given), GPUTextureView)
        view._check_usage(what, TextureUsage.RENDER_ATTACHMENT)
        texture, level, layer = view._texture, view._levels.start, view._layers.start
        if len(view._levels) > 1 or len(view._layers) > 1 or view._aspect != texture._whole_aspect:
            raise GPUValidationError(f"{what} must have one level, one layer and every aspect")
        if texture._facts.is_color == (name == _DEPTH_VIEW):
            raise GPUValidationError(f"{what} cannot have the format {view._format}")
        if (view._dimension == "3d") != (depth_slice is not None):
            raise GPUValidationError(f"{what} needs a depth_slice if it is 3d, and only then")
        if depth_slice is not None:
            layer = whole(f"{CALL}: depth_slice", depth_slice, texture._level_size(level)[2] - 1)
        target: rhi.RenderTarget = texture._internal.target(level, layer, view._format)
        if target in self.views:
            raise GPUValidationError(f"{what}: {texture} is attached twice")
        self.views[target] = view
        return target

    def _add_color(self, given: Any) -> str:
        target = self._target("a colour view", given.view, given.depth_slice)
        format, discards = rhi.FORMATS[target.format], _discards(given.store_op)
        self._colors.append(target)
        self._load["clear"].append(
            _clear_color(given.clear_value, format.name) if _clears(given.load_op) else None
        )
        self._discard["clear"].append((0, 0, 0, 0) if discards else None)
        self._discards_any |= discards
        if given.resolve_target is not None:
            into = self._target("resolve_target", given.resolve_target)
            if (
                format.is_integer
                or not target.samples > into.samples == 1
                or (into.width, into.height, into.format)
                != (target.width, target.height, target.format)
            ):
                raise GPUValidationError(
                    f"{CALL}: cannot resolve {target} into {into}. The view must be multisampled "
                    "and not of integers, and resolve_target the same but for its one sample"
                )
            self._resolves.append((target, into))
        return format.name

    def _add_depth(self, given: Any) -> str:
        self._depth = self._target(_DEPTH_VIEW, given.view)
        members, aspects = vars(given), aspects_of(self._depth.format)
        for aspect in ("depth", "stencil"):
            load, store, clear = f"{aspect}_load_op", f"{aspect}_store_op", f"clear_{aspect}"
            if aspect in aspects:
                self._load[clear] = self._discard[clear] = "keep"
                if members[f"{aspect}_read_only"]:
                    self.read_only.add(aspect)
            if aspect not in aspects or aspect in self.read_only:
                for key in filter(members.get, (load, store)):  # as wgpu-py words it
                    self._device._warn(f"Unexpected key {key} in depth_stencil_attachment")
                continue
            if _clears(members[load], load):
                self._load[clear] = _clear_value(aspect, given)
            if _discards(members[store], store):
                self._discard[clear], self._discards_any = 0, True
        if self.read_only:
            self._load["read_only"] = "all" if len(self.read_only) > 1 else min(self.read_only)
        return self._depth.format

    @contextmanager
    def drawing(self) -> Iterator[rhi.Commands]:
        device = self._device._internal
        with device.render_pass(self._colors, self._depth, **self._load) as commands:
            yield commands
        for target, into in self._resolves:
            target.resolve(into)
        if self._discards_any:
            with device.render_pass(self._colors, self._depth, **self._discard):
                pass


def _clear_value(aspect: str, given: Any) -> float:
    if aspect == "stencil":
        return whole(f"{CALL}: stencil_clear_value", given.stencil_clear_value) & 0xFF
    value = real(f"{CALL}: depth_clear_value", given.depth_clear_value)
    if not 0 <= value <= 1:
        raise GPUValidationError(f"{CALL}: depth_clear_value must be from 0 to 1, not {value}")
    return value
