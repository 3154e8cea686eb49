"""The fixed-function parts of a pipeline's descriptor, as softrhi's states."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import wgpu

import softrhi as rhi
from softrhi.webgpu.capabilities import aspects_of, is_blendable, is_renderable, sample_counts
from softrhi.webgpu.descriptors import MAX_UINT32, REQUIRED, Members, choice, flags, whole
from softrhi.webgpu.errors import GPUValidationError, UnsupportedError

if TYPE_CHECKING:
    from softrhi.webgpu.device import GPUDevice

CALL = "create_render_pipeline"

PRIMITIVE = Members(
    "PrimitiveState",
    topology="triangle-list",
    strip_index_format=None,
    front_face="ccw",
    cull_mode="none",
    unclipped_depth=False,
    polygon_mode="Fill",
    conservative=False,
)
MULTISAMPLE = Members("MultisampleState", count=1, mask=MAX_UINT32, alpha_to_coverage_enabled=False)
DEPTH_STENCIL = Members(
    "DepthStencilState",
    format=REQUIRED,
    depth_write_enabled=False,
    depth_compare="always",
    stencil_front=None,
    stencil_back=None,
    stencil_read_mask=MAX_UINT32,
    stencil_write_mask=MAX_UINT32,
    depth_bias=0,
    depth_bias_slope_scale=0,
    depth_bias_clamp=0,
)
_FACE = Members(
    "StencilFaceState", compare="always", fail_op="keep", depth_fail_op="keep", pass_op="keep"
)
_TARGET = Members("ColorTargetState", format=REQUIRED, blend=None, write_mask=wgpu.ColorWrite.ALL)
_BLEND = Members("BlendState", color=REQUIRED, alpha=REQUIRED)
_COMPONENT = Members("BlendComponent", src_factor="one", dst_factor="zero", operation="add")


class Formats(NamedTuple):
    """What a pipeline or a bundle must have in common with its pass."""

    colors: tuple[str | None, ...]
    depth_stencil: str | None
    samples: int

    @classmethod
    def of(cls, colors: Sequence[str | None], depth_stencil: str | None, samples: int) -> Formats:
        count = max((index + 1 for index, format in enumerate(colors) if format), default=0)
        return cls(tuple(colors[:count]), depth_stencil, samples)

    @classmethod
    def checked(
        cls,
        device: GPUDevice,
        call: str,
        colors: Sequence[str | None],
        depth_stencil: str | None,
        samples: int,
    ) -> Formats:
        whole(f"{call}: the number of colours", len(colors), device.limits["max-color-attachments"])
        for format in filter(None, colors):
            if aspects_of(device._format(call, format)) or not is_renderable(
                format, device.features
            ):
                raise GPUValidationError(f"{call}: {format} is not a renderable colour format")
        if depth_stencil and not aspects_of(device._format(call, depth_stencil)):
            raise GPUValidationError(f"{call}: {depth_stencil} is not a depth or stencil format")
        for format in filter(None, [*colors, depth_stencil]):
            if samples not in (counts := sample_counts(format, device.features)):
                raise GPUValidationError(f"{call}: {format} takes {counts} samples, not {samples}")
        if not (any(colors) or depth_stencil):
            raise GPUValidationError(f"{call}: it needs a colour or depth-stencil format")
        return cls.of(colors, depth_stencil, samples)

    def __str__(self) -> str:
        return (
            f"colour {list(self.colors)}, depth {self.depth_stencil} and {self.samples} sample(s)"
        )


def _equation(device: GPUDevice, given: object) -> tuple[str, str, str]:
    src, dst, op = vars(_COMPONENT(given)).values()
    choice(f"{CALL}: a blend operation", op, [*wgpu.BlendOperation])
    for factor in (src, dst):
        if "src1" in choice(f"{CALL}: a blend factor", factor, [*wgpu.BlendFactor]):
            device._require(f"{CALL}: the factor {factor}", "dual-source-blending")
    if op in ("min", "max") and (src, dst) != ("one", "one"):
        raise GPUValidationError(f'{CALL}: both factors of the blend operation {op} must be "one"')
    return src, dst, op


def color_target(device: GPUDevice, given: object) -> tuple[str, rhi.TargetBlend]:
    target = _TARGET(given)
    format = device._format(f"{CALL}: a target's format", target.format)
    bits = flags(f"{CALL}: write_mask", target.write_mask, wgpu.ColorWrite)
    mask = "".join(letter for index, letter in enumerate("rgba") if bits >> index & 1)
    if not target.blend:
        return format, rhi.TargetBlend(write_mask=mask)
    if not is_blendable(format, device.features):
        raise GPUValidationError(f"{CALL}: {format} is not blendable with the device's features")
    blend = _BLEND(target.blend)
    color, alpha = _equation(device, blend.color), _equation(device, blend.alpha)
    return format, rhi.TargetBlend(*color, *alpha, write_mask=mask)


def depth_stencil_state(given: Any) -> rhi.DepthStencilState:
    front, back = (
        rhi.StencilFace(**vars(_FACE(f))) for f in (given.stencil_front, given.stencil_back)
    )
    state = rhi.DepthStencilState(
        choice(f"{CALL}: depth_compare", given.depth_compare, [*wgpu.CompareFunction]),
        bool(given.depth_write_enabled),
        front,
        back,
        whole(f"{CALL}: stencil_read_mask", given.stencil_read_mask) & 0xFF,
        whole(f"{CALL}: stencil_write_mask", given.stencil_write_mask) & 0xFF,
    )
    facts = rhi.FORMATS[given.format]
    if not facts.depth and (state.depth_write or state.depth_compare != "always"):
        raise GPUValidationError(f"{CALL}: {given.format} has no depth to test or write")
    if (
        not facts.stencil
        and state.uses_stencil
        and (state.stencil_read_mask or state.stencil_write_mask)
    ):
        raise GPUValidationError(f"{CALL}: {given.format} has no stencil to test or write")
    return state


def written_aspects(pipeline: rhi.Pipeline) -> set[str]:
    state, cull = pipeline.depth_stencil, pipeline.rasterizer.cull
    faces = {"front": state.stencil_front, "back": state.stencil_back}
    ops = {
        op
        for side, f in faces.items()
        if side != cull
        for op in (f.fail_op, f.depth_fail_op, f.pass_op)
    }
    writes = {"depth": state.depth_write, "stencil": state.stencil_write_mask and ops != {"keep"}}
    return {aspect for aspect, is_written in writes.items() if is_written}


def rasterizer_state(device: GPUDevice, primitive: Any, depth: Any) -> rhi.RasterizerState:
    mode = str(primitive.polygon_mode).lower()
    if mode not in ("fill", "line"):
        raise UnsupportedError(CALL, f"the polygon mode {primitive.polygon_mode!r}")
    for member, is_used, feature in (
        ("conservative", primitive.conservative, "conservative-rasterization"),
        ("polygon_mode", mode == "line", "polygon-mode-line"),
    ):
        if is_used:
            device._require(f"{CALL}: {member}", feature)
    bias = {name: value for name, value in vars(depth).items() if "bias" in name} if depth else {}
    if any(bias.values()) and not primitive.topology.startswith("triangle"):
        raise GPUValidationError(f"{CALL}: a {primitive.topology} takes no depth bias")
    return rhi.RasterizerState(
        cull=primitive.cull_mode,
        front_face=primitive.front_face,
        fill="wireframe" if mode == "line" else "solid",
        depth_clamp=bool(primitive.unclipped_depth),
        conservative=bool(primitive.conservative),
        # WebGPU leaves both open, and golden images from lavapipe hold these choices.
        rectangular_lines=True,
        unsnapped_interpolation=True,
        **bias,
    )
