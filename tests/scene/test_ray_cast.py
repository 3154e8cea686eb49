"""Depth, normals, ids and barycentrics against a float64 ray caster."""

import numpy as np
import pytest
import trimesh

from softrhi.scene import Camera, Mesh, Orbit, Scene, render, transform

SIZE = (72, 56)
OUTPUTS = ["depth", "normal", "object_id", "face_id", "barycentric"]


def cast(origins, directions, triangles):
    """Moller-Trumbore: for each ray, the nearest distance, its triangle and the weights."""
    a, ab, ac = (
        triangles[:, 0],
        triangles[:, 1] - triangles[:, 0],
        triangles[:, 2] - triangles[:, 0],
    )
    offset, direction = origins[:, None] - a, directions[:, None]
    p, q = np.cross(direction, ac), np.cross(offset, ab)
    with np.errstate(divide="ignore", invalid="ignore"):
        u, v, t = (
            (x * y).sum(-1) / (p * ab).sum(-1) for x, y in [(offset, p), (direction, q), (ac, q)]
        )
        t = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0), t, np.inf)
    nearest = np.arange(len(t)), t.argmin(axis=1)
    return t[nearest], nearest[1], np.stack([1 - u - v, u, v], axis=-1)[nearest]


def rays(frame):
    rows, columns = np.indices(frame.depth.shape).reshape(2, -1)
    through = np.linalg.solve(frame.K, [columns, rows, np.ones_like(rows)]).T
    start = np.zeros_like(through)
    if frame.camera.orthographic:
        start, through = through * (1, 1, 0), through * (0, 0, 1)
    return (start - frame.t) @ frame.R, through @ frame.R


@pytest.mark.parametrize(
    ("camera", "scale", "shift"),
    [
        (None, 1, 0),
        (None, 1e-5, 0),
        (None, 1e5, 0),
        (None, 1, 4e6),
        (Orbit(140, -30, orthographic=True, tight=True), 1, 0),
        (Camera.look_at((0.2, 0.1, 0.3), (1, 0.5, 0), fov=100), 1, 0),
        (
            Camera.opencv([[60, 4, 30], [0, 45, 20], [0, 0, 1]], np.eye(3)[[1, 2, 0]], (0, 0, 4)),
            1,
            0,
        ),
    ],
)
def test_outputs_agree_with_a_ray_caster(camera, scale, shift):
    random, ball = np.random.default_rng(1), trimesh.creation.icosphere(1)
    scene, corners, shading = Scene(), [], []
    for smooth, stretch in [(False, (1, 0.6, 1.3)), (True, (-0.5, 1.4, 1)), (False, (1, -1, 0.4))]:
        matrix = transform(random.uniform(-1, 1, 3), random.normal(size=4), stretch)
        matrix[:3] *= scale
        placed = matrix @ transform((-shift,) * 3)
        scene.add(
            Mesh(ball.vertices + shift, ball.faces, normals=ball.vertices if smooth else None),
            placed,
        )
        corners.append(ball.triangles @ matrix[:3, :3].T + matrix[:3, 3])
        normals = ball.triangles if smooth else ball.face_normals[:, None].repeat(3, axis=1)
        shading.append(unit(normals @ np.linalg.inv(matrix[:3, :3])))
    corners, shading = np.concatenate(corners), np.concatenate(shading)

    frame = render(scene, SIZE, camera, outputs=OUTPUTS)
    origins, directions = rays(frame)
    distance, triangle, weights = cast(origins, directions, corners)
    hit = np.isfinite(distance)
    found = np.where(
        frame.face_id < 0, -1, frame.object_id * len(ball.faces) + frame.face_id
    ).ravel()
    agree = found == np.where(hit, triangle, -1)
    assert hit.sum() > 300
    assert agree.mean() > 0.995  # Vertices snap to 1/256 pixel, which moves a few edge pixels.

    a, b, c = corners[triangle].swapaxes(0, 1)
    planes = unit(np.cross(b - a, c - a))
    facing = (planes * unit(directions)).sum(-1)
    clear = hit & agree & (abs(facing) > 0.3)
    np.testing.assert_allclose(frame.depth.ravel()[clear], distance[clear], rtol=1e-3)
    np.testing.assert_allclose(frame.barycentric.reshape(-1, 3)[clear], weights[clear], atol=5e-3)
    inside = np.sign((planes * shading[triangle].sum(axis=1)).sum(-1) * facing)
    expected = unit((shading[triangle] * weights[..., None]).sum(axis=1)) * -inside[:, None]
    np.testing.assert_allclose(frame.normal.reshape(-1, 3)[clear], expected[clear], atol=5e-3)
    points = origins[clear] + directions[clear] * distance[clear, None]
    np.testing.assert_allclose(frame.points().reshape(-1, 3)[clear], points, atol=2e-3 * scale)

    empty = frame.object_id < 0
    assert not np.any(
        [frame.arrays[name][empty].any() for name in ("depth", "normal", "barycentric")]
    )
    for name in ("depth", "object_id"):
        alone = render(scene, SIZE, camera, outputs=[name])
        np.testing.assert_array_equal(alone.arrays[name], frame.arrays[name])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
