"""A pixel's history in words."""

from collections.abc import Iterator, Sequence

from softrhi.device.history.results import Fragment, Merge, Numbers, PixelHistory, Stored
from softrhi.state.blend import REPLACE, BlendOp, Equation

_HEADINGS = "draw", "instance", "primitive", "depth", "outcome"


def _number(value: float) -> str:
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _numbers(values: Numbers) -> str:
    words = [f"{value:.4g}" if isinstance(value, float) else str(value) for value in values]
    return words[0] if len(words) == 1 else f"({', '.join(words)})"


def _stored(stored: Stored) -> str:
    parts = [f"target {n} = {_numbers(color)}" for n, color in enumerate(stored.colors) if color]
    others = {"depth": stored.depth, "stencil": stored.stencil}
    parts += [f"{name} = {_number(value)}" for name, value in others.items() if value is not None]
    return ", ".join(parts)


def _formula(merge: Merge, equation: Equation, channels: slice) -> str:
    op, src, dst = equation
    source, destination = _numbers(merge.source[channels]), _numbers(merge.destination[channels])
    if equation == REPLACE:
        return source
    if not (op.uses_factors and merge.src_factor and merge.dst_factor):
        return f"{op}({source}, {destination})"

    def term(value: str, factor: Numbers, name: str) -> str:
        return f"{value} * {_numbers(factor[:1] if len(set(factor)) == 1 else factor)} [{name}]"

    terms = [
        term(source, merge.src_factor[channels], src),
        term(destination, merge.dst_factor[channels], dst),
    ]
    order = -1 if op is BlendOp.REVERSE_SUBTRACT else 1
    return (" + " if op is BlendOp.ADD else " - ").join(terms[::order])


def _merge(merge: Merge) -> Iterator[str]:
    blend, letters = merge.blend, "rgba"[: len(merge.after)]
    mask = "" if set(letters) <= set(blend.write_mask) else f', write mask "{blend.write_mask}"'
    yield f"target {merge.target}: {_numbers(merge.before)} -> {_numbers(merge.after)}{mask}"
    if blend.op.is_basic and blend.enabled and len(letters) == 4:
        yield f"  rgb = {_formula(merge, blend.color, slice(3))}"
        yield f"  a   = {_formula(merge, blend.alpha, slice(3, 4))}"
    else:
        channels = slice(4 if blend.op.is_advanced else len(letters))
        yield f"  {letters} = {_formula(merge, blend.color, channels)}"


def _outcome(fragment: Fragment) -> str:
    state = fragment.pipeline.depth_stencil
    match fragment.rejected_by:
        case None:
            return "passed"
        case "depth" if fragment.depth_before is not None:
            test = (
                f"{_number(fragment.depth)} {state.depth_compare} {_number(fragment.depth_before)}"
            )
            return f"rejected by depth: {test} is false"
        case "stencil":
            face = state.stencil_front if fragment.front_facing else state.stencil_back
            test = f"{fragment.stencil_reference} {face.compare} {fragment.stencil_before}"
            mask = f" under the mask {state.stencil_read_mask:#04x}"
            return f"rejected by stencil: {test} is false{mask * (state.stencil_read_mask != 0xFF)}"
    return f"rejected by {fragment.rejected_by}"


def _details(fragment: Fragment) -> Iterator[str]:
    for name, before, after in (
        ("stencil", fragment.stencil_before, fragment.stencil_after),
        ("depth", fragment.depth_before, fragment.depth_after),
    ):
        if before is not None and after is not None and before != after:
            yield f"{name}: {_number(before)} -> {_number(after)}"
    for merge in fragment.merges:
        yield from _merge(merge)


def _rows(fragments: Sequence[Fragment]) -> Iterator[str]:
    rows = [
        (
            f"{each.draw}[{each.part}]" if each.part else str(each.draw),
            str(each.instance),
            f"{each.primitive}{'' if each.front_facing else ' (back)'}",
            _number(each.depth),
            _outcome(each),
        )
        for each in fragments
    ]
    widths = [max(map(len, column)) for column in zip(_HEADINGS, *rows, strict=True)]

    def line(cells: Sequence[str]) -> str:
        return "  ".join(map(str.ljust, cells, widths)).rstrip()

    yield line(_HEADINGS) if rows else "no fragments"
    for row, fragment in zip(rows, fragments, strict=True):
        yield line(row)
        yield from (" " * (widths[0] + 2) + detail for detail in _details(fragment))


def table(history: PixelHistory) -> str:
    lines, is_multisampled = [], len(history.before) > 1
    for sample, (before, after) in enumerate(zip(history.before, history.after, strict=True)):
        lines.append(f"Pixel ({history.x}, {history.y})" + f", sample {sample}" * is_multisampled)
        lines.append(f"before: {_stored(before)}")
        lines += _rows([each for each in history.fragments if each.sample == sample])
        lines += f"after: {_stored(after)}", ""
    if is_multisampled:
        lines.append(f"resolved: {_stored(history.result)}")
    return "\n".join(lines).rstrip()
