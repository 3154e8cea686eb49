"""Translating an entry point into a `Program`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice

from softrhi.jit.lanes import BOOL, I32
from softrhi.jit.routines import in_ieee_mode
from softrhi.limits import MAX_COMPONENTS
from softrhi.shader import ir, values
from softrhi.shader.builder import building
from softrhi.shader.control import Variables
from softrhi.shader.interface import Interface
from softrhi.shader.program import Field, Program, Stage
from softrhi.shader.stack import deep_stack
from softrhi.shader.types import UINT, ArrayType, Mark, Role, Struct
from softrhi.shader.values import Typed
from softrhi.shader.wgsl import blocks, flow, memory, signature
from softrhi.shader.wgsl.declarations import Declarations
from softrhi.shader.wgsl.nodes import evaluate, fit, materialize
from softrhi.shader.wgsl.reflection import EntryPoint, Override
from softrhi.shader.wgsl.scope import Function
from softrhi.shader.wgsl.signature import INTERPOLATIONS, Port
from softrhi.shader.wgsl.syntax import Fault, Source, at, too_deep
from softrhi.shader.wgsl.types import Type, layout, spell, stride, word_offsets

_MODULES_IN_MEMORY = 8
_ROLES = {"frag_depth": Role.DEPTH, "sample_mask": Role.SAMPLE_MASK}


@contextmanager
def _reporting(source: Source) -> Iterator[None]:
    try:
        with in_ieee_mode(), deep_stack():
            yield
    except Fault as fault:
        raise source.place(fault.token).error(str(fault)) from None
    except RecursionError:  # a long chain of declarations
        raise source.place(None).error(str(too_deep())) from None


@lru_cache(_MODULES_IN_MEMORY)
def _checked(source: Source) -> Declarations:
    with building("fragment"):  # Checking writes no IR, but it too has a budget.
        return Declarations(source)


def reflect(name: str, text: str) -> tuple[dict[str, EntryPoint], tuple[Override, ...]]:
    with _reporting(source := Source(name, text)):
        module = _checked(source)
        entry_points = {each: signature.reflect(module, each) for each in module.stages}
        return entry_points, tuple(
            Override(v.name, own.attributes.get("id", [None])[0], spell(v.type), bool(own.value))
            for v, own in module.globals.items()
            if v.space == "override"
        )


def translate(
    name: str,
    text: str,
    stage: Stage,
    entry_point: str,
    constants: Sequence[tuple[str, float]],
    targets: Sequence[int | None] | None,
    prefix: str,
) -> Program:
    with _reporting(source := Source(name, text)), building(stage) as body:
        module, interface = _checked(source), Interface(stage)
        function: Function = module.find(entry_point)
        with at(function.name):
            variables = _globals(module, function, interface, dict(constants), prefix)
            parameters, used = list(function.parameters), function.usage.variables
            ports = signature.inputs(stage, function)
            parts = (part for port in ports for part in _input(interface, port))
            arguments = [
                Typed(p.type, tuple(islice(parts, len(p.type.dtypes)))) for p in parameters
            ]
            call = function.body, parameters, used, function.returns
            result = flow.inline(*call, variables, *arguments)
            _output(interface, signature.outputs(stage, function), result, targets)
            return interface.program(entry_point, body)


def _globals(
    module: Declarations,
    function: Function,
    interface: Interface,
    constants: Mapping[str, float],
    prefix: str,
) -> Variables:
    outside = memory.Outside(module.source)
    variables: Variables = {memory.OUTSIDE: outside}
    used = ir.reachable(function.usage.variables, lambda each: each.needs)
    for variable, declared in module.globals.items():
        if variable not in used:
            continue
        name, of = prefix + variable.name, variable.type
        first = evaluate(declared.value, variables) if declared.value else None
        if variable.space == "private":
            memory.declare(variable, variables, first)
        elif variable.space == "override":
            if variable.name not in constants and first is None:
                raise Fault(declared.name, f"`{variable.name}` has no default, so it needs a value")
            given = constants.get(variable.name)
            with at(declared.name):
                value = first if given is None else materialize(of, fit(given, of.dtype))
            outside.values[variable] = value
        elif variable.space == "handle":
            outside.values[variable] = interface.binding(name, of)
        elif variable.space == "storage":
            outside.values[variable] = interface.buffer(name, UINT, _storage_packer(name, of))
            if variable in function.usage.writes:
                variables[variable.key] = memory.index(0)  # its first version
        else:
            packer = blocks.UniformPacker(name, _shape(of, size := layout(of).size))
            words = Field(name, ArrayType(UINT, size), packer=packer)
            outside.values[variable] = interface.uniform(words)
    return variables


def _shape(of: Type, size: int) -> blocks.Shape:
    return blocks.shape(of, size, word_offsets(of))


def _storage_packer(name: str, of: Type) -> blocks.StoragePacker:
    is_list = isinstance(of, ArrayType)
    item, size = (of.element, stride(of)) if is_list else (of, layout(of).size)
    fits = layout(item).is_sized and size <= MAX_COMPONENTS
    return blocks.StoragePacker(name, _shape(item, size) if fits else None, is_list)


def _varying(port: Port) -> tuple[str, Mark | None]:
    """Varyings match by name, so that is their location."""
    if port.builtin:
        return port.builtin, None
    return f"@location({port.place.location})", INTERPOLATIONS[port.place.interpolation]


def _input(interface: Interface, port: Port) -> Sequence[ir.Scalar]:
    if port.builtin not in (None, "position"):
        held = BOOL if port.type.dtype == BOOL else I32
        return values.cast(values.scalar(ir.SystemValue(held, str(port.builtin))), port.type.dtype)
    name, mark = (port.place.name, None) if interface.stage == "vertex" else _varying(port)
    return interface.input(name, port.type, mark).parts


def _output(
    interface: Interface,
    ports: list[Port],
    result: Typed | None,
    targets: Sequence[int | None] | None,
) -> None:
    parts = iter(result.parts if result else ())
    given = {port: tuple(islice(parts, port.place.components)) for port in ports}
    placed: list[tuple[int, Port]] = []
    if interface.stage == "vertex":
        labels = [_varying(port) for port in ports]
    else:
        colors = sorted((p for p in ports if not p.builtin), key=lambda p: p.place.blend_src or 0)
        placed = [(port.place.location, port) for port in colors]
        if targets is not None:
            placed = [
                (target, port)
                for target, wanted in enumerate(targets)
                for location, port in placed
                if location == wanted
            ]
        ports = [port for _, port in placed] + [port for port in ports if port.builtin]
        roles = [
            Role.SECOND_SOURCE if p.place.blend_src else _ROLES.get(p.builtin or "") for p in ports
        ]
        labels = [(str(number), role) for number, role in enumerate(roles)]
    names, marks = tuple(name for name, _ in labels), tuple(mark for _, mark in labels)
    of = Struct(tuple(port.type for port in ports), names, marks=marks)
    whole = Typed(of, tuple(part for port in ports for part in given[port]))
    interface.output(whole, None, [location for location, _ in placed])
