"""The text that `softrhi explain` prints for one state."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from textwrap import indent
from typing import Any

import softrhi as rhi
from softrhi.dialects import webgpu
from softrhi.limits import MAX_TARGETS
from softrhi.state.algebra import Order, equations, order_dependence
from softrhi.state.blend import TargetBlend
from softrhi.state.depth_stencil import Compare, StencilOp

_VERDICTS = {
    Order.INDEPENDENT: "does not depend on draw order",
    Order.UNLESS_CLAMPED: "does not depend on draw order, until a normalized target clamps it",
    Order.DEPENDENT: "depends on draw order",
}
_UNORDERED = (Compare.NEVER, Compare.EQUAL, Compare.ALWAYS)


def describe(title: str, state: Any, reversed_z: bool) -> str:
    blend = getattr(state, "blend", state)
    sections: dict[str, Any] = {}
    if isinstance(blend, rhi.BlendState):
        sections |= {label: equations(target) for label, target in target_groups(blend).items()}
        if blend.alpha_to_coverage:
            sections["Alpha-to-coverage"] = ["target 0's s.a is the share of samples drawn"]
        sections["Draw order"] = list(_order(state, blend))
    sections["ShaderLab"] = _translated(rhi.shaderlab.to_text, state, "cw")
    sections["Unreal"] = _translated(rhi.unreal.to_text, state, "ccw")
    if not isinstance(state, rhi.SamplerState):
        sections["WebGPU"] = _descriptor(state, reversed_z)
    heading = [title, "=" * len(title)] if title else []
    body = (f"{name}:\n" + indent("\n".join(lines), "  ") for name, lines in sections.items())
    return "\n".join([*heading, *body])


def target_groups(blend: rhi.BlendState) -> dict[str, TargetBlend]:
    """Each distinct target blend, under a label such as "Targets 1, 4-7"."""
    groups = {}
    for target in dict.fromkeys(blend.targets):
        marks = "".join("x" if other == target else " " for other in blend.targets)
        runs = [
            f"{run.start()}-{run.end() - 1}" if len(run[0]) > 1 else str(run.start())
            for run in re.finditer("x+", marks)
        ]
        count = marks.count("x")
        label = f"Target{'s' * (count > 1)} {', '.join(runs)}"
        groups["Every target" if count == MAX_TARGETS else label] = target
    return groups


def shown_groups(blend: rhi.BlendState) -> dict[str, TargetBlend]:
    """`target_groups` without the opaque targets that merely follow the listed ones."""
    groups = target_groups(blend).items()
    return {label: target for label, target in groups if target in blend.listed_targets}


def _order(state: Any, blend: rhi.BlendState) -> Iterator[str]:
    tests: Any = getattr(state, "depth_stencil", None)
    occludes = tests is not None and tests.depth_write and tests.depth_compare not in _UNORDERED
    for label, target in shown_groups(blend).items():
        if not (occludes and target.write_mask):
            yield f"{label}: the result {_VERDICTS[order_dependence(target)]}."
        elif not target.enabled and tests.depth_compare != "not-equal":
            yield f"{label}: the depth test picks the result, so order matters only at equal depth."
        else:
            yield f"{label}: the result {_VERDICTS[Order.DEPENDENT]}, because depth is written."
    if tests is not None and tests.stencil_write_mask:
        faces = (tests.stencil_front, tests.stencil_back)
        ops = {op for face in faces for op in (face.fail_op, face.depth_fail_op, face.pass_op)}
        if ops != {StencilOp.KEEP} and any(face.compare is not Compare.ALWAYS for face in faces):
            yield "The stencil is both tested and written, so order can decide what passes."


def _parts(state: Any) -> tuple[Any, ...]:
    return state.parts if isinstance(state, rhi.RenderState) else (state,)


def _translated(to_text: Callable[[Any], str], state: Any, front_face: str) -> list[str]:
    """Where the dialect cannot express the whole, it still gives the parts that it can."""
    try:
        return [to_text(state)]
    except rhi.ValidationError:
        turned = state.with_front_face(front_face) if isinstance(state, rhi.RenderState) else state
        texts, missing = _attempt(partial(to_text, part) for part in _parts(turned))
        return texts + missing


def _descriptor(state: Any, reversed_z: bool) -> list[str]:
    writers: list[Callable[..., webgpu.Descriptor]] = [
        webgpu.blend_members,
        partial(webgpu.depth_stencil_members, reversed_z=reversed_z),
        partial(webgpu.rasterizer_members, reversed_z=reversed_z),
    ]
    found, notes = _attempt(map(partial, writers, _parts(state)))
    descriptor: webgpu.Descriptor = {}
    for members in found:
        for name, fields in members.items():
            descriptor.setdefault(name, {}).update(fields)
    if isinstance(state, rhi.RenderState) and state.depth_stencil.stencil_reference:
        notes.append(f"// pass.setStencilReference({state.depth_stencil.stencil_reference})")
    # An object with no object inside it reads best on one line.
    text = re.sub(r"\{[^{}]*\}", lambda m: " ".join(m[0].split()), json.dumps(descriptor, indent=2))
    return [text, *notes] if descriptor else notes


def _attempt(calls: Iterable[Callable[[], Any]]) -> tuple[list[Any], list[str]]:
    """The results of the calls that succeed, and a comment for each that does not."""
    results, missing = [], []
    for call in calls:
        try:
            results.append(call())
        except rhi.ValidationError as error:
            missing.append(f"// {error}.")
    return results, missing
