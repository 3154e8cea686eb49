"""Cameras. Every kind comes down to a pose and OpenCV's K, and one projection is built from those.

A pose maps the camera's space to the world. As in glTF and OpenGL the camera looks along -z with y
up. OpenCV's camera looks along +z with y down, and its pixel centres are whole numbers.
"""

import math
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.checks import Array
from softrhi.scene.transforms import (
    IDENTITY,
    dot,
    facing,
    invert_rigid,
    move_directions,
    multiply,
    sin_cos,
    tan,
)

_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True, eq=False)
class Camera:
    """A perspective camera whose vertical field of view is `fov` degrees.

    With `height` it is orthographic and sees that many scene units from top to bottom. With `K` it
    has those intrinsics. `near` and `far` fit the scene unless given.
    """

    pose: Any = None
    _: KW_ONLY
    fov: float = 40.0
    height: float | None = None
    K: Any = None
    near: float | None = None
    far: float | None = None

    def __post_init__(self) -> None:
        pose = IDENTITY if self.pose is None else checks.array("pose", self.pose, (4, 4))
        turn = pose[:3, :3]
        if abs(multiply(turn.T, turn) - np.eye(3)).max() > 1e-2 or np.linalg.det(turn) < 0:
            raise rhi.ValidationError("a camera's pose must be a rotation and a translation")
        vars(self)["pose"] = pose
        if not 0 < checks.number("fov", self.fov) < 180:
            raise rhi.ValidationError(f"fov must be between 0 and 180 degrees, not {self.fov}")
        if self.height is not None:
            checks.positive("height", self.height)
        if self.K is not None:
            K = vars(self)["K"] = checks.array("K", self.K, (3, 3))
            if min(K[0, 0], K[1, 1]) <= 0 or [K[1, 0], *K[2]] != [0, 0, 0, 1]:
                raise rhi.ValidationError(
                    f"K must be [[fx, s, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, "
                    f"not {K.tolist()}"
                )
        if self.near is not None:
            (checks.number if self.orthographic else checks.positive)("near", self.near)
        if self.far is not None and checks.number("far", self.far) <= (self.near or 0):
            raise rhi.ValidationError(f"far must lie beyond near, not at {self.far}")

    @classmethod
    def look_at(
        cls, eye: ArrayLike, target: ArrayLike = (0, 0, 0), up: ArrayLike = (0, 1, 0), **lens: Any
    ) -> Self:
        origin = checks.array("eye", eye, (3,))
        forward = checks.array("target", target, (3,)) - origin
        return cls(facing(origin, forward, checks.array("up", up, (3,))), **lens)

    @classmethod
    def opencv(
        cls, K: ArrayLike, R: ArrayLike = IDENTITY[:3, :3], t: ArrayLike = (0, 0, 0), **lens: Any
    ) -> Self:
        """The camera that sees the world point p at the pixel K @ (R @ p + t)."""
        extrinsics = np.eye(4)
        extrinsics[:3, :3] = checks.array("R", R, (3, 3))
        extrinsics[:3, 3] = checks.array("t", np.ravel(t), (3,))
        return cls(multiply(invert_rigid(extrinsics), _TO_OPENCV), K=K, **lens)

    @property
    def orthographic(self) -> bool:
        return self.height is not None

    def placed(self, matrix: Array) -> Self:
        """This camera inside a node with the world matrix `matrix`, whose scale it ignores."""
        pose = multiply(matrix, self.pose)
        return replace(self, pose=facing(pose[:3, 3], -pose[:3, 2], pose[:3, 1]))

    def extrinsics(self) -> Array:
        """From the world to OpenCV's camera space, as a 4x4 matrix."""
        return multiply(_TO_OPENCV, invert_rigid(self.pose))

    def intrinsics(self, size: tuple[int, int]) -> Array:
        """K. An orthographic camera's takes (x, y, 1) to the pixel, whatever the depth."""
        if self.K is not None:
            return np.array(self.K)
        width, height = size
        focal = height / (self.height or 2 * tan(self.fov / 2))
        return np.array([[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]])

    def depth_range(self, points: Array) -> tuple[float, float]:
        """Near and far planes that hold every one of `points` that lies ahead."""
        depths = dot(self.pose[:3, 3] - points, self.pose[:3, 2])
        farthest = max(float(depths.max(initial=0)), self.near or 0) or 1.0
        far = self.far or 1.01 * farthest
        closest = 0.0 if self.orthographic else 1e-6 * min(far, farthest)
        fitted = max(0.5 * float(depths.min(initial=far)), closest)
        return fitted if self.near is None else self.near, far

    def projection(self, size: tuple[int, int], near: float, far: float) -> Array:
        """From OpenCV's camera space to clip space, with depth 1 at `near` and 0 at `far`."""
        width, height = size
        to_clip = np.array([[2 / width, 0, 1 / width - 1], [0, -2 / height, 1 - 1 / height]])
        matrix = np.zeros((4, 4))
        divisor = 3 if self.orthographic else 2
        matrix[:2, [0, 1, divisor]] = multiply(to_clip, self.intrinsics(size))
        matrix[2, 2:] = np.array([-1, far]) * (1 if self.orthographic else near) / (far - near)
        matrix[3, divisor] = 1
        return matrix


@dataclass(frozen=True, eq=False)
class Orbit:
    """A camera that looks at the scene from `azimuth` degrees to the right and `elevation` up.

    `target` is the middle of the scene unless given. Without a `distance`, the scene fits the
    picture from every direction at one size, as a turntable needs; `tight` fits this view alone.
    """

    azimuth: float = 30.0
    elevation: float = 20.0
    _: KW_ONLY
    distance: float | None = None
    target: ArrayLike | None = None
    fov: float = 30.0
    orthographic: bool = False
    tight: bool = False

    def __post_init__(self) -> None:
        checks.number("azimuth", self.azimuth)
        checks.number("elevation", self.elevation)
        Camera(fov=self.fov)
        if self.distance is not None:
            checks.positive("distance", self.distance)
        if self.target is not None:
            checks.array("target", self.target, (3,))

    def around(self, points: Array, up: Array, size: tuple[int, int]) -> Camera:
        """The camera for a scene that lies within `points`."""
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        target = middle if self.target is None else np.asarray(self.target, float)
        (right, front), (rise, level) = sin_cos(self.azimuth), sin_cos(self.elevation)
        back = np.array([right * level, rise, front * level])
        above = np.array([-right * rise, level, -front * rise])
        pose = multiply(upright(up), facing(np.zeros(3), -back, above))

        seen = move_directions(pose.T, points - target)
        radius = math.sqrt(dot(seen, seen).max()) or 1.0
        slopes = np.array([size[0] / size[1], 1]) * tan(self.fov / 2)
        usable = slopes * 0.9
        if not self.tight:
            sideways = 0 if self.orthographic else 1
            distance = radius * math.sqrt(sideways + 1 / float(np.square(usable.min())))
        else:
            nearness = 0 if self.orthographic else seen[:, 2:]
            # How far back the camera must be for each edge of the picture to clear the scene.
            high, low = ((sign * seen[:, :2] / usable + nearness).max(axis=0) for sign in (1, -1))
            if self.target is None:
                target = target + move_directions(pose, np.append((high - low) / 2 * usable, 0))
                high = low = (high + low) / 2
            distance = float(max(*high, *low))
        distance = self.distance or max(distance, 1.05 * seen[:, 2].max(), 0.1 * radius)
        height = 2 * distance * float(slopes[1]) if self.orthographic else None
        if self.orthographic and self.distance is None:
            distance = max(distance, 2 * radius)
        pose[:3, 3] = target + pose[:3, 2] * distance
        return Camera(pose, fov=self.fov, height=height)


def upright(up: Array) -> Array:
    """Axes whose y is `up` and whose z is the front: +z of a y-up model, -y of a z-up one."""
    return facing(np.zeros(3), -up, np.array([0.0, 0.0, -1.0]))[:, [0, 2, 1, 3]] * [1, 1, -1, 1]


def flattering_orbit(points: Array, up: Array) -> Orbit:
    """A three-quarter view, unless the scene is so flat or long that it is better seen face on."""
    width, height, depth = np.ptp(move_directions(upright(up).T, points), axis=0)
    if depth <= 0.25 * min(width, height):
        return Orbit(0, 0, tight=True)
    if width >= 2 * max(height, depth) and height > 0.25 * depth:
        return Orbit(10, 15, tight=True)
    if width <= 0.1 * min(height, depth):
        return Orbit(70, 15, tight=True)
    return Orbit(30, 50 if height <= 0.25 * min(width, depth) else 20, tight=True)
