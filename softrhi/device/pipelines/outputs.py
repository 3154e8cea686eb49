"""Which of a fragment shader's colours goes to which of a pass's targets."""

from collections.abc import Sequence

from softrhi.errors import ValidationError
from softrhi.pipeline.fragment_key import Output, colors_by_location
from softrhi.shader.program import Program, Role
from softrhi.state.blend import BlendState
from softrhi.state.formats import FORMATS


def _goes_by_position(program: Program) -> bool:
    """Such a shader must match the pass, since a miscount is likely to shift its colours."""
    return all(field.location is None for field in program.outputs)


def _color_count(program: Program) -> int:
    return [field.role for field in program.outputs].count(Role.PLAIN)


def _miscounted(program: Program, targets: int) -> ValidationError:
    return ValidationError(
        f"draw: `{program.name}` returns {_color_count(program)} colour(s), but "
        f"the pass has {targets} colour target(s); return a tuple with one value for each target"
    )


def pair_outputs(program: Program | None, formats: Sequence[str | None]) -> tuple[Output, ...]:
    """A colour without a target is dropped. A pass without any takes just the depth."""
    if program is None or not formats:
        return ()
    colors = colors_by_location(program.outputs)
    if len(colors) > len(formats) and _goes_by_position(program):
        raise _miscounted(program, len(formats))
    outputs = []
    for target, name in enumerate(formats):
        if name is not None and target in colors:
            format, field = FORMATS[name], program.outputs[colors[target][0]]
            if (field.dtype.kind != "f") != format.is_integer:
                raise ValidationError(
                    f"draw: target {target} is {format.name}, which takes "
                    f"{'integers' if format.is_integer else 'floats'}, "
                    f"but `{program.name}` returns a {field.type} for it"
                )
            outputs.append(Output(target, format, colors[target], None))
    return tuple(outputs)


def check_targets_fed(program: Program, formats: Sequence[str | None], blend: BlendState) -> None:
    count = _color_count(program)
    if 0 < count < len(formats) and _goes_by_position(program):
        unfed = zip(formats[count:], blend.targets[count:], strict=False)
        if any(name and target.write_mask for name, target in unfed):
            raise _miscounted(program, len(formats))


def masked_targets(formats: Sequence[str | None], blend: BlendState) -> frozenset[int]:
    """Those to compile out. A lone target never is, so that any new state for it runs at once."""
    several = range(len(formats)) if len(formats) > 1 else ()
    return frozenset(target for target in several if not blend.targets[target].write_mask)
