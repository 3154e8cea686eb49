"""The device."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from typing import Any, Literal

from numpy.typing import ArrayLike

from softrhi import dialects
from softrhi.device.buffers.buffer import Buffer
from softrhi.device.buffers.raw_buffer import RawBuffer, copy_buffer
from softrhi.device.draws.recording import Recording
from softrhi.device.history.capture import Capture, capture
from softrhi.device.passes.attachments import Attachments
from softrhi.device.passes.clears import surface_records
from softrhi.device.passes.commands import CommandList
from softrhi.device.passes.render_pass import RenderPass
from softrhi.device.passes.stats import Stats
from softrhi.device.pipelines.blend_table import BlendTable
from softrhi.device.pipelines.contexts import DrawContext, PassContext
from softrhi.device.pipelines.merger import Merger
from softrhi.device.pipelines.outputs import masked_targets
from softrhi.device.pipelines.pipeline import Description, Pipeline, programs_of
from softrhi.device.pipelines.tiers import Specialize, Tiered
from softrhi.device.pipelines.variant import Variant
from softrhi.device.textures.copying import copy_texture
from softrhi.device.textures.creation import TextureMaker
from softrhi.device.textures.target import RenderTarget, make_target
from softrhi.device.textures.texture import Texture, Triple
from softrhi.jit.helpers import available_cores
from softrhi.jit.launch import Launcher, Scheduler
from softrhi.jit.routines import Routine, in_ieee_mode
from softrhi.limits import MAX_THREADS
from softrhi.merger.images import blend_images
from softrhi.pipeline.fragment_key import Instruments
from softrhi.shader.program import Shader
from softrhi.shader.wgsl.module import ShaderModule
from softrhi.state.blend import BlendState, TargetBlend
from softrhi.state.formats import Format
from softrhi.state.rasterizer import Topology
from softrhi.state.render import RenderState
from softrhi.state.values import flag, integer

_DEFAULT_STATE = RenderState()
_VARIANTS_IN_MEMORY = 256  # of some 60 KB each; a pipeline keeps those that it uses
_variant = lru_cache(_VARIANTS_IN_MEMORY)(Variant)


class Device:
    """Owns render targets, buffers, textures and the static blend-state table.

    `threads` defaults to every core. `scheduler` is "threads" for softrhi's own pool or
    "prange" for Numba's. `specialize` pins a tier of the merger with "never" or "always". None of
    the three changes a byte of the result. With `reversed_z`, 0 is the far plane. With `stats`,
    each pass leaves its figures in `device.stats`.
    """

    def __init__(
        self,
        threads: int | None = None,
        *,
        scheduler: str = "threads",
        specialize: str = "auto",
        reversed_z: bool = False,
        stats: bool | Literal["overdraw"] = False,
    ) -> None:
        threads = available_cores() if threads is None else threads
        self._launcher = Launcher(
            integer("Device: threads", threads, 1, MAX_THREADS),
            Scheduler.parse("Device: scheduler", scheduler),
        )
        self._specialize = policy = Specialize.parse("Device: specialize", specialize)
        self._reversed_z = flag("Device: reversed_z", reversed_z)
        self._blend_states = table = BlendTable()

        self._stats, self._identity = Stats(stats), object()
        self._instruments = Instruments(self._stats.enabled)

        @lru_cache(_VARIANTS_IN_MEMORY)
        def mergers(variant: Variant, blend: BlendState) -> Merger:
            return Merger(variant, blend, table.intern(blend), policy)

        @lru_cache(_VARIANTS_IN_MEMORY)
        def image_mergers(formats: tuple[Format, ...], blend: TargetBlend) -> Tiered[Routine]:
            return Tiered(
                policy, lambda own: blend_images(formats=formats, blend=blend if own else None)
            )

        self._mergers, self._image_mergers = mergers, image_mergers

    @property
    def threads(self) -> int:
        return self._launcher.threads

    @property
    def reversed_z(self) -> bool:
        return self._reversed_z

    @property
    def blend_states(self) -> BlendTable:
        return self._blend_states

    @property
    def stats(self) -> Stats:
        return self._stats

    def __repr__(self) -> str:
        return (
            f"Device(threads={self.threads}, scheduler={self._launcher.scheduler!r}, "
            f"specialize={self._specialize!r}, reversed_z={self.reversed_z})"
        )

    def create_render_target(
        self, width: int, height: int, format: str = "rgba8unorm", samples: int = 1
    ) -> RenderTarget:
        """A colour target starts as zeros, and a depth target at the far plane."""
        return make_target(width, height, format, samples, self._launcher, self._reversed_z)

    def create_buffer(self, array: ArrayLike) -> Buffer:
        """Upload an array once. The buffer goes wherever a draw takes an array."""
        return Buffer(array)

    def create_raw_buffer(self, contents: Any) -> RawBuffer:
        """Bytes that can change: a number of zeros, or a copy of bytes or of an array."""
        return RawBuffer(contents)

    def copy_buffer(
        self,
        source: RawBuffer,
        source_offset: int,
        destination: RawBuffer,
        destination_offset: int,
        size: int | None = None,
    ) -> None:
        """Copy bytes between raw buffers, or within one. `size` defaults to the source's rest."""
        copy_buffer(source, source_offset, destination, destination_offset, size)

    def create_texture(
        self,
        array: ArrayLike,
        format: str | None = None,
        mipmaps: bool | Sequence[ArrayLike] = False,
        sampler: object = None,
        dimension: str = "2d",
    ) -> Texture:
        """The format follows the dtype unless it is given. By default it is linear and clamped.

        For "2d-array", "cube", "cube-array" and "3d", the first axis is the layer, face or slice.
        """
        maker = TextureMaker(self._launcher, self._reversed_z)
        return maker.from_array(array, format, mipmaps, sampler, dimension)

    def create_empty_texture(
        self,
        size: Triple,
        format: str = "rgba8unorm",
        dimension: str = "2d",
        levels: int = 1,
        samples: int = 1,
        sampler: object = None,
    ) -> Texture:
        """Zeros, to write or draw into. `size` is the width, the height and the layers."""
        maker = TextureMaker(self._launcher, self._reversed_z)
        return maker.empty(size, format, dimension, levels, samples, sampler)

    def copy_texture(
        self,
        source: Texture,
        destination: Texture,
        size: Triple | None = None,
        *,
        source_level: int = 0,
        source_origin: Triple = (0, 0, 0),
        destination_level: int = 0,
        destination_origin: Triple = (0, 0, 0),
    ) -> None:
        """Copy texels as they are stored. Without a size, all that follow the source's origin."""
        taken, filled = (source_level, source_origin), (destination_level, destination_origin)
        copy_texture(source, destination, size, taken, filled)

    def create_pipeline(
        self,
        vertex: Shader | ShaderModule | str,
        fragment: Shader | ShaderModule | str | None = None,
        *,
        blend: object = None,
        depth_stencil: object = None,
        rasterizer: object = None,
        topology: str = "triangle-list",
        sample_mask: int = 0xFFFFFFFF,
        state: object = None,
        properties: Mapping[str, Any] | None = None,
    ) -> Pipeline:
        """A stage is a Python shader or WGSL. One WGSL text or module can be both.

        Each state is an object, or text in Unreal's or Unity's words.
        `state` sets all three at once, as a whole ShaderLab pass does, and the others override it.
        `properties` has the values of ShaderLab's `[_Name]`s.
        """
        base = _DEFAULT_STATE if state is None else dialects.render_state(state, properties)
        blending = dialects.blend_state(base.blend if blend is None else blend, properties)
        description = Description(
            *programs_of(vertex, fragment),
            blending.alpha_to_coverage,
            dialects.depth_stencil_state(
                base.depth_stencil if depth_stencil is None else depth_stencil, properties
            ),
            dialects.rasterizer_state(
                base.rasterizer if rasterizer is None else rasterizer, properties
            ),
            Topology.parse("create_pipeline: topology", topology),
            integer("create_pipeline: sample_mask", sample_mask, 0, 0xFFFFFFFF),
        )
        pipeline = Pipeline(description, blending)
        self._blend_states.intern(blending)
        return pipeline

    def render_pass(
        self,
        targets: Sequence[RenderTarget | None] | RenderTarget = (),
        depth: RenderTarget | None = None,
        *,
        clear: Any = None,
        clear_depth: float | Literal["keep"] | None = None,
        clear_stencil: int | Literal["keep"] | None = None,
        order: str = "submission",
        read_only: Literal["depth", "stencil", "all"] | None = None,
        capture: bool = False,
    ) -> RenderPass:
        """Use it in a `with` block, which gives the commands to record.

        `clear` is one colour, or a list with a colour or None for each target. `clear_depth` also
        zeroes the stencil, unless `clear_stencil` is given. With `order="depth"`, each sample is
        blended far to near, and the depth target is read-only. `read_only` turns off every
        write to the depth, the stencil or both, so that the pass may sample the depth target.
        With `capture`, the commands have a `.capture` after the block, for pixel history.
        """
        attachments = Attachments(
            "render_pass", targets, depth, order, read_only, self._reversed_z, self._instruments
        )
        with in_ieee_mode():
            surfaces = surface_records(attachments, clear, clear_depth, clear_stencil)
        recording = Recording(attachments.context, attachments.size, self._merger)
        captures = capture is not False and flag("render_pass: capture", capture)
        return RenderPass(attachments, surfaces, recording, self._launcher, self._stats, captures)

    def capture(self) -> AbstractContextManager[list[Capture]]:
        """Use it in a `with` block. It gives a list that gets each pass of this device."""
        return capture(self)

    def command_list(
        self,
        targets: Sequence[RenderTarget | None] | RenderTarget = (),
        depth: RenderTarget | None = None,
        *,
        order: str = "submission",
        read_only: Literal["depth", "stencil", "all"] | None = None,
    ) -> CommandList:
        """Record draws once, in a `with` block, for `commands.execute` to repeat in later passes.

        It takes only the size, formats and sample count from the targets.
        """
        attachments = Attachments(
            "command_list", targets, depth, order, read_only, self._reversed_z, self._instruments
        )
        return CommandList(Recording(attachments.context, attachments.size, self._merger))

    def _merger(self, pipeline: Pipeline, context: PassContext, draw: DrawContext) -> Merger:
        key = self._identity, context, draw  # far quicker to hash than all the state
        if found := pipeline._mergers.get(key):
            return found
        compiles_out = (
            self._specialize is not Specialize.NEVER and not context.instruments.is_traced
        )
        masked = masked_targets(context.color_formats if compiles_out else (), pipeline.blend)
        variant = _variant(pipeline._description, context, draw, masked)
        return pipeline._mergers.remember(key, self._mergers(variant, pipeline.blend))
