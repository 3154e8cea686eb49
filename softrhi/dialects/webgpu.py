"""States as the members of WebGPU's `GPURenderPipelineDescriptor`, ready for JSON."""

from typing import Any

from softrhi.dialects.syntax import inexpressible
from softrhi.state.blend import BlendFactor, BlendState, Equation, TargetBlend
from softrhi.state.depth_stencil import DepthStencilState, StencilFace
from softrhi.state.rasterizer import Fill, RasterizerState

_DIALECT = "WebGPU"
_CONSTANT_ALPHAS = {
    BlendFactor.CONSTANT_ALPHA: BlendFactor.CONSTANT,
    BlendFactor.ONE_MINUS_CONSTANT_ALPHA: BlendFactor.ONE_MINUS_CONSTANT,
}

Descriptor = dict[str, Any]


def blend_members(state: BlendState) -> Descriptor:
    """Lists as many targets as the state tells apart. Formats are the caller's to add."""
    targets = state.listed_targets
    if len(targets) > 1 and any(target.dual_source for target in targets):
        raise inexpressible(_DIALECT, "dual-source blending with more than one target")
    members: Descriptor = {"fragment": {"targets": [_target(target) for target in targets]}}
    if state.alpha_to_coverage:
        members["multisample"] = {"alphaToCoverageEnabled": True}
    return members


def _target(target: TargetBlend) -> Descriptor:
    members: Descriptor = {"writeMask": target.write_bits}
    if not target.op.is_basic:
        raise inexpressible(_DIALECT, f"the blend op {target.op!r}")
    if factor := next(
        (part for part in (target.src, target.dst) if part in _CONSTANT_ALPHAS), None
    ):
        raise inexpressible(_DIALECT, f"the blend factor {factor!r} on colour")
    if target.enabled:
        members["blend"] = {"color": _component(target.color), "alpha": _component(target.alpha)}
    return members


def _component(equation: Equation) -> Descriptor:
    op, *factors = equation
    src, dst = (_CONSTANT_ALPHAS.get(factor, factor) for factor in factors)
    return {"operation": op, "srcFactor": src, "dstFactor": dst}


def depth_stencil_members(state: DepthStencilState, reversed_z: bool = False) -> Descriptor:
    """The stencil reference is not among them: WebGPU sets it on the pass."""

    def face(side: StencilFace) -> Descriptor:
        return {
            "compare": side.compare.literal(reversed_z),
            "failOp": side.fail_op,
            "depthFailOp": side.depth_fail_op,
            "passOp": side.pass_op,
        }

    members: Descriptor = {
        "depthWriteEnabled": state.depth_write,
        "depthCompare": state.depth_compare.literal(reversed_z),
    }
    if state.uses_stencil:
        members |= {
            "stencilFront": face(state.stencil_front),
            "stencilBack": face(state.stencil_back),
            "stencilReadMask": state.stencil_read_mask,
            "stencilWriteMask": state.stencil_write_mask,
        }
    return {"depthStencil": members}


def rasterizer_members(state: RasterizerState, reversed_z: bool = False) -> Descriptor:
    """WebGPU keeps the depth bias under `depthStencil`."""
    if state.fill is not Fill.SOLID:
        raise inexpressible(_DIALECT, "wireframe")
    if state.conservative:
        raise inexpressible(_DIALECT, "conservative rasterization")
    if not state.depth_bias.is_integer():
        raise inexpressible(_DIALECT, f"the fractional depth bias {state.depth_bias:g}")
    members: Descriptor = {"primitive": {"frontFace": state.front_face, "cullMode": state.cull}}
    if state.depth_clamp:
        members["primitive"]["unclippedDepth"] = True
    bias = {
        "depthBias": int(state.depth_bias),
        "depthBiasSlopeScale": state.depth_bias_slope_scale,
        "depthBiasClamp": state.depth_bias_clamp,
    }
    if used := {name: -value if reversed_z else value for name, value in bias.items() if value}:
        members["depthStencil"] = used
    return members
