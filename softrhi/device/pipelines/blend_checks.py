"""The checks of blending that draws share with `blend` on images."""

from softrhi.device.arrays import as_numbers
from softrhi.errors import ValidationError
from softrhi.state.blend import TargetBlend
from softrhi.state.formats import Encoding, Format


def check_blend(what: str, blend: TargetBlend, format: Format, has_second_source: bool) -> None:
    """Refuse what a target's format, or its source, cannot do."""
    if blend.op.is_logical and not format.takes_logic_ops:
        raise ValidationError(
            f"{what} is {format.name}, but {blend.op} needs an integer or linear normalized format"
        )
    if blend.dual_source and not has_second_source and not format.is_integer:
        raise ValidationError(f"{what} has a src1 factor, but there is no second source for it")
    if format.encoding is Encoding.SHARED_EXPONENT and blend.write_mask[:3] not in ("rgb", "a", ""):
        raise ValidationError(
            f"{what} is {format.name}, whose channels share an exponent: "
            f"it cannot take the write mask {blend.write_mask!r}"
        )


def blend_constant(what: str, color: object) -> tuple[float, ...]:
    values = as_numbers(what, color)
    if values.shape != (4,):
        raise ValidationError(f"{what} must be four numbers, not of shape {values.shape}")
    return tuple([float(value) + 0.0 for value in values])  # -0 would equal a remembered 0
