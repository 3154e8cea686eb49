"""The renderer: what lasts between frames, and the passes of one frame."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cache
from typing import Any, TypeAlias

import numpy as np

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.camera import Camera, Orbit, upright
from softrhi.scene.checks import Array
from softrhi.scene.drawing import probe, sky
from softrhi.scene.drawing.eye import EyeSpace
from softrhi.scene.drawing.lamps import LAMP_WORDS, ShadowAtlas, lamp_table
from softrhi.scene.drawing.shading import Lighting, Look, material_shader
from softrhi.scene.drawing.surface import Layout, Lookup, cutoff, surface_shader
from softrhi.scene.drawing.uploads import Geometry, Uploads
from softrhi.scene.frame import Frame
from softrhi.scene.graph import Scene
from softrhi.scene.pose import Batch, Pose
from softrhi.scene.settings import Settings
from softrhi.shader import Shader

Blend: TypeAlias = rhi.BlendState | str | None  # None is opaque, and writes depth.

_TOPOLOGIES = {"points": "point-list", "lines": "line-list", "triangles": "triangle-list"}
_BARE = Layout(False, False, False, False, False)
_SHADOW_SAMPLER = rhi.SamplerState(compare="nearer-equal")
_MANY_FACES = 1000  # From here on, a second draw costs less than the shading that it saves.
_FAR = 0.0  # Reversed depth spreads float32's precision evenly over distance.


class Renderer:
    """A device, with the uploads, pipelines and targets that make the next frame cheap.

    Threads may share one. `threads` and `specialize` go to the device.
    """

    def __init__(self, threads: int | None = None, specialize: str = "auto") -> None:
        self.device = rhi.Device(threads, specialize=specialize, reversed_z=True)
        self._uploads = Uploads(self.device)
        self._pipelines: dict[object, rhi.Pipeline] = {}
        self._targets = threading.local()
        # A draw must bind all that a shader declares, though a variant may read none of these.
        self._unused = {
            "sky_color": np.zeros(3, np.float32),
            "sky_axes": np.zeros((3, 3), np.float32),
            "sky_up": np.zeros(3, np.float32),
            "sky_image": self._uploads.no_texture,
            "lamps": self.device.create_buffer(np.zeros((1, LAMP_WORDS), np.float32)),
            "lamp_count": 0,
            "shadow_lookups": self.device.create_buffer(np.zeros((1, 4, 4), np.float32)),
            "shadow_atlas": self._uploads.no_texture,
        }

    @checks.calculating("render the scene")
    def render(self, scene: Scene, settings: Settings) -> Frame:
        pose = Pose(checks.instance("scene", scene, Scene), settings.time, settings.animation)
        camera = settings.choose_camera(scene, pose)
        shot, arrays = _Shot(self, pose, camera, settings), {}
        if "color" in settings.outputs:
            arrays["color"] = shot.color(scene.up)
        if probed := [name for name in settings.outputs if name in probe.TARGETS]:
            arrays |= shot.probe(probed)
        return Frame(arrays, tuple(node.name for node in scene.nodes), camera, settings.size)

    def _target(
        self, role: str, size: tuple[int, int], format: str, samples: int = 1
    ) -> rhi.RenderTarget:
        """This thread's target for `role`. Only the latest is kept, so memory stays flat."""
        targets, wanted = vars(self._targets), (*size, format, samples)
        if role not in targets or targets[role][0] != wanted:
            targets.pop(role, None)
            targets[role] = wanted, self.device.create_render_target(*wanted)
        target: rhi.RenderTarget = targets[role][1]
        return target

    def _pipeline(
        self, shaders: tuple[Shader, Shader], batch: Batch, blend: Blend, cull: str
    ) -> rhi.Pipeline:
        topology = batch.mesh.topology
        key = (shaders, topology, batch.mirrored, blend, cull)
        if key not in self._pipelines:
            self._pipelines[key] = self.device.create_pipeline(
                *shaders,
                blend=blend or "opaque",
                depth_stencil=rhi.DepthStencilState(depth_write=blend is None),
                rasterizer=rhi.RasterizerState(cull, "cw" if batch.mirrored else "ccw"),
                topology=_TOPOLOGIES[topology],
            )
        return self._pipelines[key]


class _Shot:
    """One frame in the making."""

    def __init__(self, renderer: Renderer, pose: Pose, camera: Camera, settings: Settings) -> None:
        self.renderer, self.device, self.uploads = renderer, renderer.device, renderer._uploads
        self.pose, self.camera, self.settings = pose, camera, settings
        self.eye = eye = EyeSpace(camera, pose.hull)
        origins = np.empty((len(pose.matrices), 3))
        for batch in pose.batches:
            origins[batch.rows] = self.uploads.geometry(batch.mesh).origin
        self.models = eye.models(pose.matrices, origins)
        back = camera.pose[:3, 2]
        self.uniforms: dict[str, Any] = renderer._unused | {
            "to_clip": eye.to_clip(camera, settings.size, pose.hull),
            "to_world": np.array([*eye.origin, eye.unit], np.float32),
            "viewer": np.array([*back, 0] if camera.orthographic else [0, 0, 0, 1], np.float32),
            "forward": (-back * eye.unit).astype(np.float32),
            "exposure": settings.exposure,
            "point_size": settings.point_size,
        }

    def color(self, up: Array) -> Array:
        settings, target, lighting = self.settings, self.renderer._target, self._light(up)
        size, samples = settings.size, settings.samples
        translucent = [batch for batch in self.pose.batches if batch.material.translucent]
        *rgb, alpha = settings.background.tolist()
        # Eight bits would not survive many blends, nor the division by a small alpha.
        deep = bool(translucent) or 0 < alpha < 1
        picture = target("picture", size, "rgba16float" if deep else "rgba8unorm-srgb", samples)
        depth = target("picture depth", size, "depth32float", samples)
        clear = (*(channel * alpha for channel in rgb), alpha)
        with self.device.render_pass([picture], depth, clear=clear, clear_depth=_FAR) as commands:
            for batch in self.pose.batches:
                if not batch.material.translucent:
                    self._shade(commands, batch, lighting, None)
        if translucent:
            with self.device.render_pass([picture], depth, order="depth") as commands:
                for batch in translucent:
                    self._shade(commands, batch, lighting, batch.material.blend or "alpha")
        pixels: Array = picture.read(format="rgba8unorm-srgb", straight_alpha=True)
        return pixels

    def probe(self, wanted: Sequence[str]) -> dict[str, Array]:
        size, target = self.settings.size, self.renderer._target
        names = probe.targets_for(wanted)
        targets = {name: target(name, size, probe.TARGETS[name][0]) for name in names}
        clear = [(probe.TARGETS[name][1],) * 4 for name in names]
        depth = target("probe depth", size, "depth32float")
        with self.device.render_pass(
            list(targets.values()), depth, clear=clear, clear_depth=_FAR
        ) as commands:
            for batch in self.pose.batches:
                self._probe(commands, batch, len(names), self.uniforms)
        arrays = {name: targets[name].read() for name in wanted}
        return {name: a if a.ndim == 2 else a[..., :3] for name, a in arrays.items()}

    def _light(self, up: Array) -> Lighting:
        """Set the uniforms of the sky and the lamps, and draw the shadow maps."""
        lights, environment = self.settings.choose_lighting(self.pose, self.camera)
        kind, atlas = None, None
        if environment is not None:
            kind = environment.sky if isinstance(environment.sky, str) else "panorama"
            self.uniforms |= sky.orientation(kind, self.camera.pose, upright(up))
            self.uniforms["sky_color"] = environment.color[:3] * environment.intensity
            if kind == "panorama":
                self.uniforms["sky_image"] = self.uploads.panorama(environment)
        if lights and self.settings.shadows:
            self._cast_shadows(atlas := ShadowAtlas(lights, self.pose.hull, self.eye))
        if lights:
            self.uniforms["lamps"] = self.device.create_buffer(lamp_table(lights, self.eye, atlas))
            self.uniforms["lamp_count"] = len(lights)
        return Lighting(kind, bool(lights), atlas is not None, self.settings.tone_map)

    def _cast_shadows(self, atlas: ShadowAtlas) -> None:
        depth = self.renderer._target("shadows", (atlas.side, atlas.side), "depth32float")
        with self.device.render_pass([], depth, clear_depth=_FAR) as commands:
            for x, y, to_clip in atlas.views:
                commands.set_viewport(x, y, atlas.tile, atlas.tile)
                for batch in self.pose.batches:
                    self._probe(commands, batch, 0, self.uniforms | {"to_clip": to_clip})
        self.uniforms["shadow_atlas"] = depth.with_sampler(_SHADOW_SAMPLER)
        self.uniforms["shadow_lookups"] = self.device.create_buffer(atlas.lookups)

    def _shade(
        self, commands: rhi.Commands, batch: Batch, lighting: Lighting, blend: Blend
    ) -> None:
        material, topology = batch.material, batch.mesh.topology
        geometry = self.uploads.geometry(batch.mesh)
        layout = geometry.layout

        def shaders() -> tuple[Shader, Shader]:
            look = Look.of(material, layout, topology)
            return surface_shader(layout), material.shader or material_shader(look, lighting)

        chosen = self.uploads.keep(material, (layout, topology, lighting), shaders)
        uniforms = self.uniforms | {"handedness": -1.0 if batch.mirrored else 1.0}
        if not material.double_sided:
            culls = ["back"]
        elif blend is None and topology == "triangles" and len(batch.mesh.faces) >= _MANY_FACES:
            # Fronts go first, since they hide most backs from the shader.
            culls = ["back", "front"]
        else:
            culls = ["none"]
        for cull in culls:
            pipeline = self.renderer._pipeline(chosen, batch, blend, cull)
            self._draw(commands, pipeline, batch, geometry, uniforms)

    def _probe(
        self, commands: rhi.Commands, batch: Batch, outputs: int, uniforms: dict[str, Any]
    ) -> None:
        mesh, material = batch.mesh, batch.material
        geometry = self.uploads.geometry(mesh, unshared=outputs > probe.INDEXED)
        if material.translucent or cutoff(material) is not None:
            shaders = probe.probe_shaders(
                outputs, True, geometry.layout, Lookup.of(material.color_map)
            )
        else:
            shaders = probe.probe_shaders(outputs, False, _BARE, Lookup())
        # Both sides of a surface cast a shadow.
        cull = "none" if outputs == 0 or material.double_sided else "back"
        pipeline = self.renderer._pipeline(shaders, batch, None, cull)
        first_face = batch.first_face if mesh.face_ids is None else 0
        self._draw(commands, pipeline, batch, geometry, uniforms | {"first_face": first_face})

    def _draw(
        self,
        commands: rhi.Commands,
        pipeline: rhi.Pipeline,
        batch: Batch,
        geometry: Geometry,
        uniforms: dict[str, Any],
    ) -> None:
        rows = batch.rows
        commands.draw(
            pipeline,
            geometry.attributes,
            geometry.indices,
            uniforms | self.uploads.material(batch.material),
            instances=rows.stop - rows.start,
            instance_attributes={
                "model": self.models[rows],
                "normal_matrix": self.pose.normal_matrices[rows],
                "object_id": self.pose.object_ids[rows],
            },
        )


_shared_renderer: Callable[[], Renderer] = cache(Renderer)


def render(
    scene: Scene,
    size: tuple[int, int] = Settings.size,
    camera: Camera | Orbit | int | str | None = None,
    samples: int = Settings.samples,
    outputs: Sequence[str] = Settings.outputs,
    **settings: Any,
) -> Frame:
    """Draw a scene. `settings` are the other fields of `Settings`.

    Without a camera it uses the scene's first, or else frames the scene.
    """
    for name in settings:
        checks.choice("a setting", name, [field.name for field in fields(Settings)])
    return _shared_renderer().render(scene, Settings(size, camera, samples, outputs, **settings))
