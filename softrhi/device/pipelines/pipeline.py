"""Pipelines: shaders and render state, checked against each other."""

from __future__ import annotations

from collections.abc import Hashable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from softrhi.errors import ArgumentTypeError, ShaderError, ValidationError
from softrhi.jit.routines import Routine
from softrhi.limits import MAX_VARYING_COMPONENTS
from softrhi.shader.program import Program, Role, Shader, Stage
from softrhi.shader.uniforms import uniform_packer
from softrhi.shader.wgsl.module import ShaderModule, wgsl
from softrhi.state.blend import BlendState
from softrhi.state.depth_stencil import DepthStencilState
from softrhi.state.rasterizer import RasterizerState, Topology
from softrhi.state.values import unknown

if TYPE_CHECKING:
    from softrhi.device.draws.vertex_inputs import Uploaded
    from softrhi.device.pipelines.merger import Merger

Found = TypeVar("Found")

_REMEMBERED_MERGERS, _REMEMBERED_INPUTS = 1 << 8, 1 << 14


class _Memo(dict[Hashable, Found]):
    """Starts again when it is full, since a pipeline may outlive any number of its keys."""

    def __init__(self, limit: int) -> None:
        self._limit = limit

    def remember(self, key: Hashable, found: Found) -> Found:
        if len(self) >= self._limit:
            self.clear()
        return self.setdefault(key, found)


@lru_cache(_REMEMBERED_MERGERS)
def _checked_buffers(vertex: Program, topology: Topology) -> _Memo[Uploaded | None]:
    """What each set of buffers was found to be, for all the pipelines that read them alike."""
    return _Memo(_REMEMBERED_INPUTS)


class Description(NamedTuple):
    """All of a pipeline but its blending. Equal descriptions share their compiled code."""

    vertex: Program
    fragment: Program | None
    alpha_to_coverage: bool
    depth_stencil: DepthStencilState
    rasterizer: RasterizerState
    topology: Topology
    sample_mask: int


def _program_of(stage: Stage, shader: object) -> Program:
    if isinstance(shader, str | ShaderModule):
        shader = (wgsl(shader) if isinstance(shader, str) else shader).shader(stage)
    if not isinstance(shader, Shader) or shader.stage != stage:
        raise ArgumentTypeError(
            f"create_pipeline: {stage} must be a function decorated with @{stage}, or WGSL, "
            f"not {shader!r}"
        )
    return shader.program


def programs_of(vertex: object, fragment: object) -> tuple[Program, Program | None]:
    """WGSL that is given alone is both stages, if it has both."""
    vertex = wgsl(vertex) if isinstance(vertex, str) else vertex
    if fragment is None and isinstance(vertex, ShaderModule):
        has_both = any(each.stage == "fragment" for each in vertex.entry_points.values())
        fragment = vertex if has_both else None
    first = _program_of("vertex", vertex)
    return first, None if fragment is None else _program_of("fragment", fragment)


@lru_cache(_REMEMBERED_MERGERS)
def _check_varyings(vertex: Program, fragment: Program) -> None:
    written = {field.name: field for field in vertex.outputs}
    read = [field for field in fragment.inputs if field.role is not Role.POSITION]
    for field in read:
        reads = f"create_pipeline: `{fragment.name}` reads the varying {field.name!r}"
        if field.name not in written:
            raise ShaderError(f"{reads}, which `{vertex.name}` does not return")
        if field.type != written[field.name].type:
            raise ShaderError(
                f"{reads} as a {field.type}, "
                f"but `{vertex.name}` returns a {written[field.name].type}"
            )
    if (components := sum(field.components for field in read)) > MAX_VARYING_COMPONENTS:
        raise ShaderError(
            f"create_pipeline: `{fragment.name}` reads {components} components of varyings; "
            f"the limit is {MAX_VARYING_COMPONENTS}"
        )


class Pipeline:
    """Shaders with their render state, from `Device.create_pipeline`.

    It takes its formats and sample count from each pass that it is drawn in.
    """

    def __init__(self, description: Description, blend: BlendState) -> None:
        vertex, fragment = description.vertex, description.fragment
        if fragment is not None:
            _check_varyings(vertex, fragment)
        outputs = fragment.outputs if fragment else ()
        first = next((field for field in outputs if field.role is Role.PLAIN), None)
        if description.alpha_to_coverage and (first is None or first.dtype.kind != "f"):
            raise ValidationError(
                "create_pipeline: alpha-to-coverage needs a fragment shader "
                "whose first output is a float colour"
            )
        self._description, self._blend = description, blend
        self._stages = [(p, uniform_packer(p)) for p in (vertex, fragment) if p is not None]
        self._takes_uniforms = any(p.uniforms or p.resources for p, _ in self._stages)
        self._writes_buffers = any(p.writes_buffers for p, _ in self._stages)
        self._mergers: _Memo[Merger] = _Memo(_REMEMBERED_MERGERS)  # by device, pass and draw
        self._uploaded = _checked_buffers(vertex, description.topology)
        self._last_drawn: Merger | None = None

    @property
    def blend(self) -> BlendState:
        return self._blend

    @property
    def depth_stencil(self) -> DepthStencilState:
        return self._description.depth_stencil

    @property
    def rasterizer(self) -> RasterizerState:
        return self._description.rasterizer

    @property
    def topology(self) -> Topology:
        return self._description.topology

    def assembly(self, stage: Stage = "fragment") -> str:
        """The machine code of a stage, as it last ran. The fragment stage includes the merger."""
        return self._routine("assembly", stage).assembly()

    def llvm_ir(self, stage: Stage = "fragment") -> str:
        """What `assembly` was compiled from."""
        return self._routine("llvm_ir", stage).llvm_ir()

    def _routine(self, call: str, stage: Stage) -> Routine:
        names = {"vertex": "shade_vertices", "fragment": "shade_fragments"}
        if stage not in names:
            raise unknown(f"{call}: stage", stage, names)
        if self._last_drawn is None:
            raise ValidationError(f"{call}: draw first, since the code depends on the targets")
        return self._last_drawn.routines()[names[stage]]

    def __deepcopy__(self, memo: object) -> Pipeline:
        """It never changes, and its machine code cannot be copied."""
        return self

    def __repr__(self) -> str:
        return f"<Pipeline {', '.join(program.name for program, _ in self._stages)}>"
