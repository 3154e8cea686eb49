"""An entry point's inputs, outputs and bindings: checking them, and reflecting them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from softrhi.jit.lanes import BOOL, F32
from softrhi.limits import MAX_TARGETS
from softrhi.shader.diagnostics import Mistake
from softrhi.shader.types import BOOLEAN, FLOAT, UINT, Numeric, SamplerType, TextureType, vector
from softrhi.shader.types import Interpolation as Mode
from softrhi.shader.wgsl.declarations import Declarations
from softrhi.shader.wgsl.nodes import Variable
from softrhi.shader.wgsl.reflection import Binding, EntryPoint, Location
from softrhi.shader.wgsl.scope import Function
from softrhi.shader.wgsl.syntax import Fault, at
from softrhi.shader.wgsl.types import Attributes, Record, Type, layout, spell

_BUILTINS = {
    "vertex input": {"vertex_index": UINT, "instance_index": UINT},
    "vertex output": {"position": vector(4)},
    "fragment input": {
        "position": vector(4),
        "front_facing": BOOLEAN,
        "sample_index": UINT,
        "sample_mask": UINT,
        "primitive_index": UINT,
    },
    "fragment output": {"frag_depth": FLOAT, "sample_mask": UINT},
}
_SAMPLE_TYPES = {"f": "float", "i": "sint", "u": "uint"}
INTERPOLATIONS = {
    ("perspective", "center"): Mode.PERSPECTIVE,
    ("perspective", "centroid"): Mode.CENTROID,
    ("perspective", "sample"): Mode.PER_SAMPLE,
    ("linear", "center"): Mode.NO_PERSPECTIVE,
    ("linear", "centroid"): Mode.NO_PERSPECTIVE_CENTROID,
    ("linear", "sample"): Mode.NO_PERSPECTIVE_PER_SAMPLE,
    ("flat", "first"): Mode.FLAT,
    ("flat", "either"): Mode.FLAT,
}


class Port(NamedTuple):
    """One input or output: a built-in value, or else one at a location."""

    type: Numeric
    builtin: str | None
    place: Location


def _port(side: str, name: str, of: Type, given: Attributes) -> Port:
    if ("builtin" in given) == ("location" in given):
        raise Mistake(f"`{name}` needs either @location or @builtin")
    builtin = given["builtin"][0] if "builtin" in given else None
    if builtin and builtin not in _BUILTINS[side]:
        raise Mistake(f"softrhi has no @builtin({builtin}) as a {side}")
    if builtin and of != _BUILTINS[side][builtin]:
        raise Mistake(f"@builtin({builtin}) is {spell(_BUILTINS[side][builtin])}, not {spell(of)}")
    if not builtin and (not isinstance(of, Numeric) or of.shape[1:] or of.dtype == BOOL):
        raise Mistake(f"`{name}` has a location, so it cannot be {spell(of)}")
    if "invariant" in given and builtin != "position":
        raise Mistake("only @builtin(position) can be @invariant")
    # The spec wants integers marked flat. Like naga, we take that as read.
    kind, *sampling = given.get("interpolate", ["perspective" if of.dtype == F32 else "flat"])
    interpolation = kind, *(sampling or ["first" if kind == "flat" else "center"])
    if interpolation not in INTERPOLATIONS or (of.dtype != F32 and kind != "flat"):
        raise Mistake(f"`{name}` cannot have @interpolate({', '.join(given['interpolate'])})")
    (location,), (source,) = given.get("location", [-1]), given.get("blend_src", [None])
    if side == "fragment output" and location >= MAX_TARGETS:
        raise Mistake(f"`{name}` is at location {location}, but there are {MAX_TARGETS} targets")
    scalar, count = spell(Numeric(of.dtype)), len(of.dtypes)
    return Port(of, builtin, Location(name, location, scalar, count, interpolation, source))


def _ports(side: str, wholes: Iterable[tuple[str, Type, Attributes]]) -> list[Port]:
    """A member goes by its own name, unless that is ambiguous: then by `parameter.member`."""
    leaves: list[tuple[Any, ...]] = [
        (whole, *leaf)
        for whole, of, given in wholes
        for leaf in (
            zip(of.names, of.members, of.attributes, strict=True)
            if isinstance(of, Record)
            else [(whole, of, given)]
        )
    ]
    uses = Counter(name for _, name, _, _ in leaves)
    ports = [
        _port(side, name if uses[name] == 1 or name == whole else f"{whole}.{name}", of, given)
        for whole, name, of, given in leaves
    ]
    taken: dict[object, Port] = {}
    for port in ports:
        key = port.builtin or (port.place.location, port.place.blend_src)
        if (first := taken.setdefault(key, port)) is not port:
            raise Mistake(f"`{first.place.name}` and `{port.place.name}` are the same {side}")
    places = {key for key in taken if isinstance(key, tuple)}
    is_dual = any(source is not None for _, source in places)
    if is_dual and (side != "fragment output" or places != {(0, 0), (0, 1)}):
        raise Mistake("@blend_src needs just two colours, 0 and 1, both at location 0")
    return ports


def inputs(stage: str, function: Function) -> list[Port]:
    wholes = ((each.name, each.type, given) for each, given in function.parameters.items())
    return _ports(f"{stage} input", wholes)


def outputs(stage: str, function: Function) -> list[Port]:
    wholes = [("result", function.returns, function.result_attributes)] if function.returns else []
    ports = _ports(f"{stage} output", wholes)
    if stage == "vertex" and not any(port.builtin for port in ports):
        raise Mistake("a vertex shader must return a @builtin(position)")
    return ports


def _binding(variable: Variable, given: Attributes) -> Binding:
    (group,), (number,) = given.get("group", [None]), given.get("binding", [None])
    of, binding = variable.type, Binding(variable.name, group, number, variable.space)
    if isinstance(of, SamplerType):
        return binding._replace(kind="sampler", comparison=of.comparison)
    if not isinstance(of, TextureType):
        return binding._replace(min_size=4 * layout(of).size, writable=variable.is_writable)
    return binding._replace(
        kind="texture",
        dimension=str(of.dimension),
        sample_type="depth" if of.depth else _SAMPLE_TYPES[of.dtype.kind],
        multisampled=of.multisampled,
    )


def reflect(module: Declarations, name: str) -> EntryPoint:
    if (stage := module.stages[name]) == "compute":
        return EntryPoint(name, stage)
    function: Function = module.find(name)
    usage = function.usage
    bindings: dict[object, Binding] = {}
    if stage == "vertex" and (word := usage.fragment_only):
        raise Fault(word, f"`{word}` works only in a fragment shader, but `{name}` reaches it")
    for variable, declared in module.globals.items():
        if variable in usage.variables and variable.space not in ("private", "override"):
            binding = _binding(variable, declared.attributes)
            slot = binding.group, binding.binding
            if (first := bindings.setdefault(slot, binding)) is not binding:
                raise Fault(declared.name, f"`{first.name}` and `{binding.name}` are one binding")
            if stage == "vertex" and variable in usage.writes:
                raise Fault(declared.name, f"the vertex shader `{name}` cannot write to a buffer")
    with at(function.name):
        sides = inputs(stage, function), outputs(stage, function)
    taken, given = (tuple(port.place for port in side if not port.builtin) for side in sides)
    return EntryPoint(
        name,
        stage,
        tuple(bindings.values()),
        taken,
        given,
        frozenset(port.builtin for side in sides for port in side if port.builtin),
        frozenset((texture.name, sampler.name) for texture, sampler in usage.sampled),
    )
