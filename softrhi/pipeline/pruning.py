"""A shader without the work for outputs that nothing takes."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace

from softrhi.shader import ir
from softrhi.shader.program import Code, Program


def _copied(region: ir.Region) -> ir.Region:
    """Pruning changes regions and instructions, but not the scalars that they share."""
    instructions = [copy(each) for each in region.instructions]
    for each in instructions:
        if isinstance(each, ir.If):
            each.arms = _copied(each.arms[0]), _copied(each.arms[1])
        elif isinstance(each, ir.Loop):
            each.body = _copied(each.body)
    return ir.Region(instructions)


def without_outputs(program: Program, unused: Collection[int]) -> Program:
    """The outputs at those positions become zeros, and its inputs are those that it still reads."""
    if not unused:
        return program
    code = program.code()
    results = tuple(
        tuple(ir.Constant(part.dtype, 0) for part in parts) if position in unused else parts
        for position, parts in enumerate(code.results)
    )
    body = _copied(code.body)
    needed = ir.prune(body, [part for parts in results for part in parts])
    read = {each.name for each in needed if isinstance(each, ir.Input)}
    inputs = tuple(  # one that is interpolated by sample also decides how often the shader runs
        field for field in program.inputs if field.name in read or field.interpolation.is_per_sample
    )
    digest = f"{program.digest} without {sorted(unused)}"
    return replace(program, digest=digest, inputs=inputs, code=lambda: Code(body, results))
