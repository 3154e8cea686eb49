"""The blend states that Unreal gives its materials and its canvas items."""

from softrhi.dialects.unreal.enums import UnrealEnum
from softrhi.state.blend import BlendState, TargetBlend

_COVERED = "one-minus-src-alpha"


def _first_target(color: tuple[str, str], alpha: tuple[str, str] | None = None) -> BlendState:
    """Without alpha factors, alpha is not written."""
    if alpha is None:
        return BlendState([TargetBlend(*color, write_mask="rgb")])
    return BlendState([TargetBlend(*color, "add", *alpha)])


class MaterialPreset(UnrealEnum):
    """A member stands for its blend state wherever one belongs."""


class EBlendMode(MaterialPreset):
    """Materials. The target's alpha is transmittance: how much of the background still shows."""

    BLEND_Opaque = 0, BlendState()
    BLEND_Masked = 1, BlendState()
    BLEND_Translucent = 2, _first_target(("src-alpha", _COVERED), ("zero", _COVERED))
    BLEND_Additive = 3, _first_target(("one", "one"), ("zero", _COVERED))
    BLEND_Modulate = 4, _first_target(("dst", "zero"))
    BLEND_AlphaComposite = 5, _first_target(("one", _COVERED), ("zero", _COVERED))
    BLEND_AlphaHoldout = 6, _first_target(("zero", _COVERED), ("one", _COVERED))
    BLEND_TranslucentColoredTransmittance = 7, BLEND_Translucent[1]
    BLEND_TranslucentGreyTransmittance = BLEND_Translucent
    BLEND_ColoredTransmittanceOnly = BLEND_Modulate


_OVER_COLOR = _first_target(("src-alpha", _COVERED))
_OVER = _first_target(("src-alpha", _COVERED), ("one-minus-dst-alpha", "one"))


class ESimpleElementBlendMode(MaterialPreset):
    """Canvas items. The target's alpha is coverage."""

    SE_BLEND_Opaque = 0, BlendState()
    SE_BLEND_Masked = 1, BlendState()
    SE_BLEND_Translucent = 2, _OVER_COLOR
    SE_BLEND_Additive = 3, _first_target(("one", "one"))
    SE_BLEND_Modulate = 4, _first_target(("dst", "zero"))
    SE_BLEND_MaskedDistanceField = 5, BlendState()
    SE_BLEND_MaskedDistanceFieldShadowed = 6, BlendState()
    SE_BLEND_TranslucentDistanceField = 7, _OVER_COLOR
    SE_BLEND_TranslucentDistanceFieldShadowed = 8, _OVER_COLOR
    SE_BLEND_AlphaComposite = 9, _first_target(("one", _COVERED), ("one", _COVERED))
    SE_BLEND_AlphaHoldout = 10, _first_target(("zero", _COVERED), ("zero", _COVERED))
    SE_BLEND_AlphaBlend = 11, _OVER
    SE_BLEND_TranslucentAlphaOnly = 12, _OVER_COLOR
    SE_BLEND_TranslucentAlphaOnlyWriteAlpha = 13, _OVER


MATERIAL_PRESETS: dict[str, MaterialPreset] = {
    **EBlendMode.__members__,
    **ESimpleElementBlendMode.__members__,
}
