"""Unreal's RHI enums, with its names and numbers. Each member knows what it means here."""

from enum import IntEnum, IntFlag
from typing import Any, Self

from softrhi.state.blend import BlendFactor, BlendOp
from softrhi.state.depth_stencil import Compare, StencilOp
from softrhi.state.rasterizer import Cull, Fill
from softrhi.state.sampler import AddressMode, Filter


class UnrealEnum(IntEnum):
    meaning: Any

    def __new__(cls, number: int, meaning: Any = None) -> Self:
        member = int.__new__(cls, number)
        member._value_ = number
        member.meaning = meaning
        return member

    def __repr__(self) -> str:
        return self.name


class EBlendFactor(UnrealEnum):
    BF_Zero = 0, BlendFactor.ZERO
    BF_One = 1, BlendFactor.ONE
    BF_SourceColor = 2, BlendFactor.SRC
    BF_InverseSourceColor = 3, BlendFactor.ONE_MINUS_SRC
    BF_SourceAlpha = 4, BlendFactor.SRC_ALPHA
    BF_InverseSourceAlpha = 5, BlendFactor.ONE_MINUS_SRC_ALPHA
    BF_DestAlpha = 6, BlendFactor.DST_ALPHA
    BF_InverseDestAlpha = 7, BlendFactor.ONE_MINUS_DST_ALPHA
    BF_DestColor = 8, BlendFactor.DST
    BF_InverseDestColor = 9, BlendFactor.ONE_MINUS_DST
    BF_ConstantBlendFactor = 10, BlendFactor.CONSTANT
    BF_InverseConstantBlendFactor = 11, BlendFactor.ONE_MINUS_CONSTANT
    BF_Source1Color = 12, BlendFactor.SRC1
    BF_InverseSource1Color = 13, BlendFactor.ONE_MINUS_SRC1
    BF_Source1Alpha = 14, BlendFactor.SRC1_ALPHA
    BF_InverseSource1Alpha = 15, BlendFactor.ONE_MINUS_SRC1_ALPHA


class EBlendOperation(UnrealEnum):
    BO_Add = 0, BlendOp.ADD
    BO_Subtract = 1, BlendOp.SUBTRACT
    BO_Min = 2, BlendOp.MIN
    BO_Max = 3, BlendOp.MAX
    BO_ReverseSubtract = 4, BlendOp.REVERSE_SUBTRACT


class EColorWriteMask(IntFlag):
    CW_RED = 1
    CW_GREEN = 2
    CW_BLUE = 4
    CW_ALPHA = 8
    CW_NONE = 0
    CW_RG = 3
    CW_RGB = 7
    CW_BA = 12
    CW_RGBA = 15

    @property
    def meaning(self) -> str:
        return "".join(letter for bit, letter in enumerate("rgba") if self.value >> bit & 1)

    def __repr__(self) -> str:
        name = self.name or str(self.value)
        return f"EColorWriteMask({name.replace('|', ' | ')})" if "|" in name else name


class ECompareFunction(UnrealEnum):
    CF_Less = 0, Compare.LESS
    CF_LessEqual = 1, Compare.LESS_EQUAL
    CF_Greater = 2, Compare.GREATER
    CF_GreaterEqual = 3, Compare.GREATER_EQUAL
    CF_Equal = 4, Compare.EQUAL
    CF_NotEqual = 5, Compare.NOT_EQUAL
    CF_Never = 6, Compare.NEVER
    CF_Always = 7, Compare.ALWAYS


class DepthCompareFunction(UnrealEnum):
    """Aliases in Unreal, whose depth is always reversed. Here they follow the device."""

    CF_DepthFarther = 0, Compare.FARTHER
    CF_DepthFartherOrEqual = 1, Compare.FARTHER_EQUAL
    CF_DepthNear = 2, Compare.NEARER
    CF_DepthNearOrEqual = 3, Compare.NEARER_EQUAL


class EStencilOp(UnrealEnum):
    SO_Keep = 0, StencilOp.KEEP
    SO_Zero = 1, StencilOp.ZERO
    SO_Replace = 2, StencilOp.REPLACE
    SO_SaturatedIncrement = 3, StencilOp.INCREMENT_CLAMP
    SO_SaturatedDecrement = 4, StencilOp.DECREMENT_CLAMP
    SO_Invert = 5, StencilOp.INVERT
    SO_Increment = 6, StencilOp.INCREMENT_WRAP
    SO_Decrement = 7, StencilOp.DECREMENT_WRAP


class ERasterizerFillMode(UnrealEnum):
    """`FM_Point` draws solid, as Unreal does on Direct3D."""

    FM_Solid = 2, Fill.SOLID
    FM_Wireframe = 1, Fill.WIREFRAME
    FM_Point = 0, Fill.SOLID


class ERasterizerCullMode(UnrealEnum):
    """Names the winding that is removed. Front faces are counter-clockwise."""

    CM_None = 0, Cull.NONE
    CM_CW = 1, Cull.BACK
    CM_CCW = 2, Cull.FRONT


class ERasterizerDepthClipMode(UnrealEnum):
    DepthClip = 0, "clip"
    DepthClamp = 1, "clamp"


class ESamplerFilter(UnrealEnum):
    """Means the filter within a level, the filter between levels, and whether it is anisotropic."""

    SF_Point = 0, (Filter.NEAREST, Filter.NEAREST, False)
    SF_Bilinear = 1, (Filter.LINEAR, Filter.NEAREST, False)
    SF_Trilinear = 2, (Filter.LINEAR, Filter.LINEAR, False)
    SF_AnisotropicLinear = 4, (Filter.LINEAR, Filter.LINEAR, True)
    SF_AnisotropicPoint = 3, (Filter.LINEAR, Filter.LINEAR, True)


class ESamplerAddressMode(UnrealEnum):
    AM_Wrap = 0, AddressMode.REPEAT
    AM_Clamp = 1, AddressMode.CLAMP_TO_EDGE
    AM_Mirror = 2, AddressMode.MIRROR_REPEAT
    AM_Border = 3, AddressMode.CLAMP_TO_BORDER


class ESamplerCompareFunction(UnrealEnum):
    SCF_Never = 0, None
    SCF_Less = 1, Compare.LESS


ENUMS: dict[str, Any] = {enum.__name__: enum for enum in UnrealEnum.__subclasses__()}
ENUMS["EColorWriteMask"] = EColorWriteMask
MEMBERS = {name: member for enum in ENUMS.values() for name, member in enum.__members__.items()}


def members(enum: Any) -> list[Any]:
    """Everything that may stand where Unreal's type `enum` belongs."""
    aliases = DepthCompareFunction if enum is ECompareFunction else ()
    return [*enum.__members__.values(), *aliases]
