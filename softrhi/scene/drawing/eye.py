"""Eye space, and the way into and out of it."""

import math

import numpy as np

import softrhi as rhi
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.transforms import multiply

_FARTHEST = 2.0**127


class EyeSpace:
    def __init__(self, camera: Camera, hull: Array) -> None:
        self.origin: Array = camera.pose[:3, 3]
        reach = float(abs(hull - self.origin).max())
        if not reach < _FARTHEST:
            raise rhi.ValidationError(
                f"the scene lies {reach:g} units from the camera, beyond float32"
            )
        self.unit = math.ldexp(1, math.frexp(reach)[1])

    def models(self, matrices: Array, origins: Array) -> Array:
        """World matrices as matrices into eye space, for meshes stored relative to `origins`."""
        moved = matrices / self.unit
        moved[:, :3, 3:] += multiply(moved[:, :3, :3], origins[:, :, None])
        moved[:, :3, 3] -= self.origin / self.unit
        return moved.astype(np.float32)

    def to_clip(self, camera: Camera, size: tuple[int, int], hull: Array) -> Array:
        """From eye space to the clip space of any camera."""
        to_world = np.diag([self.unit, self.unit, self.unit, 1])
        to_world[:3, 3] = self.origin
        to_camera = multiply(camera.extrinsics(), to_world)
        matrix = multiply(camera.projection(size, *camera.depth_range(hull)), to_camera)
        return (matrix if camera.orthographic else matrix / self.unit).astype(np.float32)
