"""The pictures of `softrhi explain`. The device draws every swatch; Pillow only lays them out.

A swatch is three soft, overlapping discs drawn one after another over a backdrop, so it shows
what a state does to the destination, to its own earlier fragments, and at each alpha.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

import softrhi as rhi
from softrhi.cli.report import shown_groups
from softrhi.shader import (
    SecondSource,
    clamp,
    discard,
    fract,
    fragment,
    length,
    vec2,
    vec3,
    vec4,
    vertex,
)
from softrhi.state.algebra import equations

_CONSTANT = (1.0, 0.75, 0.25, 0.5)
_DISCS = (
    {"centre": (0.5, 0.35), "color": (0.95, 0.2, 0.15)},
    {"centre": (0.35, 0.62), "color": (0.2, 0.85, 0.3)},
    {"centre": (0.65, 0.62), "color": (0.2, 0.35, 0.95)},
)
_RADIUS = 0.31
_COVERING_TRIANGLE = {"uv": np.array([[0, 0], [2, 0], [0, 2]], np.float32)}

_PAPER, _INK = (250, 250, 248), (30, 30, 34)
_GAP, _LINE = 12, 20  # pixels


class Corner(NamedTuple):
    position: vec4
    uv: vec2


@vertex
def _cover(uv: vec2) -> Corner:
    return Corner(vec4(uv.x * 2.0 - 1.0, 1.0 - uv.y * 2.0, 0.5, 1.0), uv)


@fragment
def _backdrop(at: Corner, *, fade: float) -> vec4:
    """Stripes on a colour ramp. `fade` takes alpha, and the colour with it, to 0 on the right."""
    stripe = 0.55 if fract((at.uv.x + at.uv.y) * 3.0 + 0.01) < 0.5 else 1.0
    color = vec3(0.9 - 0.6 * at.uv.y, 0.7, 0.3 + 0.6 * at.uv.y) * stripe
    return vec4(color, 1.0) * (1.0 - fade * at.uv.x)


@fragment
def _disc(at: Corner, *, centre: vec2, color: vec3, premultiply: bool) -> tuple[vec4, SecondSource]:
    distance = length(at.uv - centre) / _RADIUS
    if distance > 1.0:
        discard()
    alpha = clamp(1.5 - 1.3 * distance, 0.0, 0.8)
    return vec4(color * (alpha if premultiply else 1.0), alpha), vec4(color.gbr, 1.0 - alpha)


class _Swatches:
    def __init__(self, side: int) -> None:
        self._device = rhi.Device(specialize="never")
        self._backdrop = self._device.create_pipeline(_cover, _backdrop)
        self._side = side

    def draw(
        self,
        blend: rhi.BlendState,
        discs: Sequence[Mapping[str, Any]] = _DISCS,
        *,
        fade: float | None,
        premultiply: bool = False,
    ) -> NDArray[np.uint8]:
        """Without `fade` there is no backdrop."""
        samples = 4 if blend.alpha_to_coverage else 1
        target = self._device.create_render_target(self._side, self._side, samples=samples)
        pipeline = self._device.create_pipeline(_cover, _disc, blend=blend)
        with self._device.render_pass([target]) as commands:
            commands.set_blend_constant(_CONSTANT)
            if fade is not None:
                commands.draw(self._backdrop, _COVERING_TRIANGLE, uniforms={"fade": fade})
            for disc in discs:
                uniforms = {**disc, "premultiply": premultiply}
                commands.draw(pipeline, _COVERING_TRIANGLE, uniforms=uniforms)
        return target.read()


class _Page:
    def __init__(self, width: int, height: int) -> None:
        self.image = Image.new("RGB", (width, height), _PAPER)
        self._pen, self._font = ImageDraw.Draw(self.image), ImageFont.load_default(14)

    def write(self, x: int, y: int, text: str, anchor: str = "la") -> None:
        self._pen.text((x, y), text, _INK, self._font, anchor)

    def paste(self, x: int, y: int, pixels: NDArray[np.uint8]) -> None:
        self.image.paste(Image.fromarray(np.ascontiguousarray(pixels)), (x, y))


def state_sheet(states: Mapping[str, Any]) -> Image.Image:
    """A panel for each distinct target blend among the titled states."""
    panels: dict[rhi.BlendState, str] = {}
    for title, state in states.items():
        blend = getattr(state, "blend", state)
        if not isinstance(blend, rhi.BlendState):
            raise rhi.ValidationError("-o draws blend states, and this is not one")
        for label, target in shown_groups(blend).items():
            alone = rhi.BlendState([target], alpha_to_coverage=blend.alpha_to_coverage)
            panels.setdefault(alone, f"{title}: {label}".removeprefix(": "))
    side = 160
    swatches = _Swatches(side)
    pictures = [_panel(swatches, side, blend, title) for blend, title in panels.items()]
    return Image.fromarray(np.vstack([np.asarray(picture) for picture in pictures]))


def _panel(swatches: _Swatches, side: int, blend: rhi.BlendState, title: str) -> Image.Image:
    heading = [title, *equations(blend.targets[0])]
    columns = ("source", "source alpha", "destination", "result", "result alpha", "order reversed")
    rows = ("Straight alpha, opaque destination", "Premultiplied, destination fading to the right")
    top, row_height = _GAP + _LINE * len(heading), side + 2 * _LINE + _GAP
    page = _Page(_GAP + len(columns) * (side + _GAP), top + len(rows) * row_height + _GAP)
    for number, line in enumerate(heading):
        page.write(_GAP, _GAP + number * _LINE, line)
    for row, caption in enumerate(rows):
        y, premultiply = top + _GAP + row * row_height, bool(row)
        source = swatches.draw(rhi.BlendState(), fade=None, premultiply=premultiply)
        destination, result, backwards = (
            swatches.draw(blend, discs, fade=float(row), premultiply=premultiply)
            for discs in ((), _DISCS, _DISCS[::-1])
        )
        cells = (
            *(source[..., :3], source[..., 3], destination[..., :3]),
            *(result[..., :3], result[..., 3], backwards[..., :3]),
        )
        page.write(_GAP, y, caption)
        for column, (label, pixels) in enumerate(zip(columns, cells, strict=True)):
            x = _GAP + column * (side + _GAP)
            page.paste(x, y + _LINE, pixels)
            page.write(x + side // 2, y + _LINE + side + 2, label, "ma")
    return page.image


def factor_chart() -> Image.Image:
    """Source factors down the side and destination factors along the top, under the add op."""
    side, pitch, margin = 64, 68, 190
    factors = list(rhi.BlendFactor)
    size = margin + len(factors) * pitch + _GAP
    page, tops, swatches = _Page(size, size), _Page(margin, size - margin), _Swatches(side)
    for row, src in enumerate(factors):
        page.write(margin - _GAP, margin + row * pitch + side // 2, src, "rm")
        tops.write(_GAP, row * pitch + side // 2, src, "lm")
        for column, dst in enumerate(factors):
            pixels = swatches.draw(rhi.BlendState(src=src, dst=dst), fade=0.4)
            page.paste(margin + column * pitch, margin + row * pitch, pixels[..., :3])
    page.image.paste(tops.image.transpose(Image.Transpose.ROTATE_90), (margin, 0))
    legend = ("rows: source factor", "columns: destination factor", "constant:", str(_CONSTANT))
    for number, line in enumerate(legend):
        page.write(_GAP, _GAP + number * _LINE, line)
    return page.image
