"""ShaderLab's keywords, in the order of the numbers that a material stores for them."""

from collections.abc import Mapping
from typing import Any

from softrhi.state.blend import BlendFactor, BlendOp
from softrhi.state.depth_stencil import Compare, StencilOp
from softrhi.state.rasterizer import Cull
from softrhi.state.render import GEOMETRY_QUEUE


class Keywords:
    """One of Unity's enums. `aliases` are other spellings of its names, such as those of C#."""

    def __init__(self, what: str, meanings: Mapping[str, Any], **aliases: str) -> None:
        self.what = what
        self.meanings = meanings
        self.by_number = list(meanings.values())
        self.by_word = {name.lower(): meaning for name, meaning in meanings.items()}
        self.by_word |= {alias.lower(): meanings[name] for alias, name in aliases.items()}


FACTORS = Keywords(
    "blend factor",
    {
        "Zero": BlendFactor.ZERO,
        "One": BlendFactor.ONE,
        "DstColor": BlendFactor.DST,
        "SrcColor": BlendFactor.SRC,
        "OneMinusDstColor": BlendFactor.ONE_MINUS_DST,
        "SrcAlpha": BlendFactor.SRC_ALPHA,
        "OneMinusSrcColor": BlendFactor.ONE_MINUS_SRC,
        "DstAlpha": BlendFactor.DST_ALPHA,
        "OneMinusDstAlpha": BlendFactor.ONE_MINUS_DST_ALPHA,
        "SrcAlphaSaturate": BlendFactor.SRC_ALPHA_SATURATED,
        "OneMinusSrcAlpha": BlendFactor.ONE_MINUS_SRC_ALPHA,
    },
)

OPS = Keywords(
    "blend op",
    {
        "Add": BlendOp.ADD,
        "Sub": BlendOp.SUBTRACT,
        "RevSub": BlendOp.REVERSE_SUBTRACT,
        "Min": BlendOp.MIN,
        "Max": BlendOp.MAX,
        # BlendOp lists the logical and advanced ops in Unity's order.
        **{
            op.value.title().replace("-", "").replace("Hsl", "HSL"): op
            for op in BlendOp
            if not op.is_basic
        },
    },
    Subtract="Sub",
    ReverseSubtract="RevSub",
    LogicalEquivalence="LogicalEquiv",
)

STENCIL_TESTS = Keywords(
    "stencil comparison",
    {
        "Disabled": None,
        "Never": Compare.NEVER,
        "Less": Compare.LESS,
        "Equal": Compare.EQUAL,
        "LEqual": Compare.LESS_EQUAL,
        "Greater": Compare.GREATER,
        "NotEqual": Compare.NOT_EQUAL,
        "GEqual": Compare.GREATER_EQUAL,
        "Always": Compare.ALWAYS,
    },
    LessEqual="LEqual",
    GreaterEqual="GEqual",
    Off="Disabled",
)

# ZTest is written as if smaller were nearer, and Unity flips it where depth is reversed.
DEPTH_TESTS = Keywords(
    "depth comparison",
    {
        **STENCIL_TESTS.meanings,
        "Less": Compare.NEARER,
        "LEqual": Compare.NEARER_EQUAL,
        "Greater": Compare.FARTHER,
        "GEqual": Compare.FARTHER_EQUAL,
    },
    LessEqual="LEqual",
    GreaterEqual="GEqual",
    Off="Disabled",
    On="LEqual",
    **{"False": "Disabled", "True": "LEqual"},
)

STENCIL_OPS = Keywords(
    "stencil op",
    {
        "Keep": StencilOp.KEEP,
        "Zero": StencilOp.ZERO,
        "Replace": StencilOp.REPLACE,
        "IncrSat": StencilOp.INCREMENT_CLAMP,
        "DecrSat": StencilOp.DECREMENT_CLAMP,
        "Invert": StencilOp.INVERT,
        "IncrWrap": StencilOp.INCREMENT_WRAP,
        "DecrWrap": StencilOp.DECREMENT_WRAP,
    },
    IncrementSaturate="IncrSat",
    DecrementSaturate="DecrSat",
    IncrementWrap="IncrWrap",
    DecrementWrap="DecrWrap",
)

CULL_MODES = Keywords(
    "cull mode", {"Off": Cull.NONE, "Front": Cull.FRONT, "Back": Cull.BACK}, **{"False": "Off"}
)
TOGGLES = Keywords("toggle", {"Off": False, "On": True}, **{"False": "Off", "True": "On"})

MASK_BITS = {"r": 8, "g": 4, "b": 2, "a": 1}

# The keys of a Stencil block. Those of a face also take the suffixes Front and Back.
STENCIL_NUMBERS = {
    "Ref": "stencil_reference",
    "ReadMask": "stencil_read_mask",
    "WriteMask": "stencil_write_mask",
}
STENCIL_FACE = {"Comp": "compare", "Pass": "pass_op", "Fail": "fail_op", "ZFail": "depth_fail_op"}

QUEUES = {
    "Background": 1000,
    "Geometry": GEOMETRY_QUEUE,
    "AlphaTest": 2450,
    "GeometryLast": 2500,
    "Transparent": 3000,
    "Overlay": 4000,
}
