"""A shader without the work for outputs that nothing takes."""

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from functools import partial

from softrhi.shader import ir
from softrhi.shader.program import Code, Program
from softrhi.shader.stack import deep_stack


def _copied(region: ir.Region) -> ir.Region:
    """Pruning changes regions and instructions, but not the scalars that they share."""
    instructions = [copy(each) for each in region.instructions]
    for each in instructions:
        if isinstance(each, ir.If):
            each.arms = _copied(each.arms[0]), _copied(each.arms[1])
        elif isinstance(each, ir.Loop):
            each.body = _copied(each.body)
    return ir.Region(instructions)


@deep_stack()
def _pruned_code(program: Program, unused: Collection[int]) -> Code:
    code = program.code()
    results = tuple(
        tuple(ir.Constant(part.dtype, 0) for part in parts) if position in unused else parts
        for position, parts in enumerate(code.results)
    )
    body = _copied(code.body)
    ir.prune(body, [part for parts in results for part in parts])
    return Code(body, results)


def without_outputs(program: Program, unused: Collection[int]) -> Program:
    """The outputs at those positions become zeros, and its inputs are those that it still reads."""
    if not unused:
        return program
    needs = tuple(frozenset() if at in unused else own for at, own in enumerate(program.needs))
    read = frozenset().union(*needs)
    inputs = tuple(  # one that is interpolated by sample also decides how often the shader runs
        field for field in program.inputs if field.name in read or field.interpolation.is_per_sample
    )
    digest, code = (
        f"{program.digest} without {sorted(unused)}",
        partial(_pruned_code, program, unused),
    )
    return replace(program, digest=digest, inputs=inputs, needs=needs, code=code)
