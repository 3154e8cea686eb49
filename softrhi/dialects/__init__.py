"""Unreal's, Unity's and WebGPU's spellings of render state, to and from `softrhi.state`."""

from softrhi.dialects.specs import (
    blend_state,
    depth_stencil_state,
    rasterizer_state,
    render_state,
    sampler_state,
)

__all__ = [
    "blend_state",
    "depth_stencil_state",
    "rasterizer_state",
    "render_state",
    "sampler_state",
]
