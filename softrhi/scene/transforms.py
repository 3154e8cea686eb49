"""Vectors, matrices, quaternions and angles that come out the same on every machine.

BLAS and libm round differently from one CPU and platform to the next, so everything here is built
from the operations that IEEE 754 fixes: add, multiply, divide and square root. Functions take
stacks of their arguments. Vectors are columns, quaternions are (x, y, z, w), angles are degrees.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.checks import Array

IDENTITY = checks.array("identity", np.eye(4), (4, 4))
_NEXT, _PREVIOUS = np.array([1, 2, 0]), np.array([2, 0, 1])


def sin_cos(degrees: float) -> tuple[float, float]:
    """Exact at right angles."""
    quarters = round(degrees / 90)
    angle = (degrees - 90 * quarters) * (math.pi / 180)
    sine = cosine = 1.0
    for n in range(18, 0, -2):
        sine = 1 - sine * angle * angle / (n * (n + 1))
        cosine = 1 - cosine * angle * angle / (n * (n - 1))
    sine *= angle
    return [(sine, cosine), (cosine, -sine), (-sine, -cosine), (-cosine, sine)][quarters % 4]


def tan(degrees: float) -> float:
    sine, cosine = sin_cos(degrees)
    return sine / cosine


def dot(a: Array, b: Array) -> Array:
    total: Array = a[..., 0] * b[..., 0]
    for axis in range(1, a.shape[-1]):
        total = total + a[..., axis] * b[..., axis]
    return total


def cross(a: Array, b: Array) -> Array:
    product: Array = a[..., _NEXT] * b[..., _PREVIOUS] - a[..., _PREVIOUS] * b[..., _NEXT]
    return product


def normalize(vectors: Array) -> Array:
    """Zero vectors stay zero."""
    length = np.sqrt(dot(vectors, vectors))[..., None]
    unit: Array = vectors / np.where(length > 0, length, 1)
    return unit


def multiply(a: Array, b: Array) -> Array:
    return dot(a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :])


def move_directions(matrix: Array, directions: Array) -> Array:
    return dot(matrix[..., :3, :3], directions[..., None, :])


def move_points(matrix: Array, points: Array) -> Array:
    moved: Array = move_directions(matrix, points) + matrix[..., :3, 3]
    return moved


def normal_matrix(matrix: Array) -> tuple[Array, Array]:
    """What carries normals under `matrix`, up to a positive scale, and whether `matrix` mirrors.

    Cofactors serve where the inverse transpose cannot: on a matrix that flattens an axis.
    """
    rows = matrix[..., :3, :3]
    cofactors = cross(rows[..., _NEXT, :], rows[..., _PREVIOUS, :])
    mirrored = dot(rows[..., 0, :], cofactors[..., 0, :]) < 0
    largest = np.abs(cofactors).max(axis=(-2, -1), initial=np.finfo(float).tiny)
    return cofactors / np.where(mirrored, -largest, largest)[..., None, None], mirrored


def invert_rigid(pose: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3] = pose[:3, :3].T
    inverse[:3, 3] = -move_directions(inverse, pose[:3, 3])
    return inverse


def facing(eye: Array, forward: Array, up: Array) -> Array:
    """The pose at `eye` whose -z axis is `forward` and whose y axis leans towards `up`."""
    back = -normalize(forward)
    if not back.any():
        raise rhi.ValidationError("a camera needs a direction: its eye and target must differ")
    right = cross(normalize(up), back)
    if dot(right, right) < 1e-20:  # Looking along `up`: any roll is as good as another.
        right = cross(np.array([0.0, 0.0, -1.0] if abs(back[2]) < 0.9 else [0.0, 1.0, 0.0]), back)
    right = normalize(right)
    pose = np.eye(4)
    pose[:3] = np.array([right, cross(back, right), back, eye]).T
    return pose


def compose(translation: Array, rotation: Array, scale: Array) -> Array:
    x, y, z, w = np.moveaxis(normalize(rotation), -1, 0)
    turn = np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - z * w), 2 * (x * z + y * w)],
            [2 * (x * y + z * w), 1 - 2 * (x * x + z * z), 2 * (y * z - x * w)],
            [2 * (x * z - y * w), 2 * (y * z + x * w), 1 - 2 * (x * x + y * y)],
        ]
    )
    linear = np.moveaxis(turn, (0, 1), (-2, -1)) * scale[..., None, :]
    matrix = np.zeros((*np.broadcast_shapes(linear.shape[:-2], translation.shape[:-1]), 4, 4))
    matrix[..., :3, :3], matrix[..., :3, 3], matrix[..., 3, 3] = linear, translation, 1
    return matrix


def transform(
    translation: ArrayLike = (0, 0, 0), rotation: ArrayLike = (0, 0, 0, 1), scale: ArrayLike = 1
) -> Array:
    """The 4x4 matrix that scales, then turns by the quaternion `rotation`, then moves."""
    return compose(
        checks.array("translation", translation, (3,)),
        checks.array("rotation", rotation, (4,)),
        checks.array("scale", [scale] * 3 if np.isscalar(scale) else scale, (3,)),
    )


def quaternion(axis: ArrayLike, degrees: float) -> Array:
    """A turn about `axis`, counter-clockwise as seen from its tip."""
    sine, cosine = sin_cos(checks.number("degrees", degrees) / 2)
    return np.append(normalize(checks.array("axis", axis, (3,))) * sine, cosine)


def slerp(start: Array, end: Array, fraction: float) -> Array:
    """Turn at a steady rate along the shorter arc.

    The midpoint of an arc is its normalised chord, so halving the arc needs no trigonometry.
    After eight halvings the chord is within float32 rounding of the arc.
    """
    start, end = normalize(start), normalize(end if dot(start, end) >= 0 else -end)
    for _ in range(8):
        middle = normalize(start + end)
        if fraction < 0.5:
            end, fraction = middle, 2 * fraction
        else:
            start, fraction = middle, 2 * fraction - 1
    return normalize(start + (end - start) * fraction)
