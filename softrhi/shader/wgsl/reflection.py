"""What a module tells of its entry points, in WebGPU's words."""

from typing import NamedTuple


class Binding(NamedTuple):
    """A resource that an entry point uses. An immediate has no group or binding."""

    name: str
    group: int | None
    binding: int | None
    kind: str  # "uniform", "storage", "immediate", "texture" or "sampler"
    min_size: int = 0  # in bytes, with one item in a runtime-sized array
    writable: bool = False
    dimension: str | None = None
    sample_type: str | None = None  # "float", "sint", "uint" or "depth"
    multisampled: bool = False
    comparison: bool = False


class Location(NamedTuple):
    """An attribute, a varying or a colour."""

    name: str
    location: int
    type: str  # of each component: "f32", "i32" or "u32"
    components: int
    interpolation: tuple[str, str]  # its type and its sampling
    blend_src: int | None = None


class EntryPoint(NamedTuple):
    """Of a compute shader, only the name and the stage are known."""

    name: str
    stage: str
    bindings: tuple[Binding, ...] = ()
    inputs: tuple[Location, ...] = ()
    outputs: tuple[Location, ...] = ()
    builtins: frozenset[str] = frozenset()
    sampled: frozenset[tuple[str, str]] = frozenset()  # each texture with each of its samplers


class Override(NamedTuple):
    name: str
    id: int | None
    type: str
    has_default: bool
