"""Texture sampling in float64, a texel at a time, as the Direct3D and Vulkan specs word it."""

import itertools
import operator

import numpy as np

COMPARISONS = {
    "never": lambda a, b: np.zeros_like(a - b),
    "less": operator.lt,
    "equal": operator.eq,
    "less-equal": operator.le,
    "greater": operator.gt,
    "not-equal": operator.ne,
    "greater-equal": operator.ge,
    "always": lambda a, b: np.ones_like(a - b),
}


def decode(codes, format):
    """RGBA values for an array of a format's codes, with channels last."""
    stored = np.asarray(codes).astype(np.float64)
    if "norm" in format.encoding.value or format.encoding.value == "srgb":
        magnitude_bits = np.array(format.bits) - (format.encoding.value == "snorm")
        stored = np.maximum(stored / (2.0**magnitude_bits - 1), -1)
    if format.encoding.value == "srgb":
        rgb = stored[..., :3]
        stored[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    values = np.zeros((*stored.shape[:-1], 4)) + np.array([0, 0, 0, 1])
    values[..., : stored.shape[-1]] = stored
    return values


def downsample(image):
    """The mean over each texel of the next level: cut texels into equal parts, and regroup them."""
    for axis in range(image.ndim - 1):
        size = image.shape[axis]
        half = max(size // 2, 1)
        image = np.stack(
            [part.mean(axis) for part in np.split(image.repeat(half, axis), half, axis)], axis
        )
    return image


def _address(index, size, mode):
    if mode == "repeat":
        return index % size
    if mode == "mirror-repeat":
        return min(index % (2 * size), 2 * size - 1 - index % (2 * size))
    if mode == "clamp-to-edge":
        return min(max(index, 0), size - 1)
    return index if 0 <= index < size else None


def _taps(position, filter):
    if filter == "nearest":
        return [(int(np.floor(position)), 1)]
    first, weight = divmod(position - 0.5, 1)
    return [(int(first), 1 - weight), (int(first) + 1, weight)]


def _texel(image, sampler, indices):
    """`indices` go along x, y and z, and the image's axes the other way."""
    modes = sampler.address_mode_u, sampler.address_mode_v, sampler.address_mode_w
    inside = [_address(*each) for each in zip(indices, image.shape[-2::-1], modes, strict=False)]
    return np.array(sampler.border_color) if None in inside else image[tuple(inside[::-1])]


# Vulkan's table: for each face, the components that are s, t and the major axis.
_FACES = ["-z -y +x", "+z -y -x", "+x +z +y", "+x -z -y", "+x -y +z", "-x -y -z"]
_FRAMES = [
    np.array([np.eye(3)["xyz".index(axis)] * int(sign + "1") for sign, axis in face.split()])
    for face in _FACES
]


def _face_of(direction):
    return int(np.argmax([frame[2] @ direction for frame in _FRAMES]))


def _on_face(face, direction):
    s, t, major = _FRAMES[face] @ direction
    return (np.array([s, t]) / major + 1) / 2


def _cube_texel(faces, face, x, y):
    """Past an edge, the texel that lies that way. Past a corner, the mean of the three there."""
    size = faces.shape[1]
    near_x, near_y = np.clip([x, y], 0, size - 1)
    if x != near_x and y != near_y:
        three = (x, near_y), (near_x, y), (near_x, near_y)
        return np.mean([_cube_texel(faces, face, *each) for each in three], axis=0)
    centre = np.clip((np.array([x, y]) + 0.5) / size * 2 - 1, -1.0001, 1.0001)
    direction = np.array([*centre, 1]) @ _FRAMES[face]
    face = _face_of(direction)
    x, y = (_on_face(face, direction) * size).astype(int)
    return faces[face, y, x]


def footprint(image, sampler, at, filter, reference=None, offset=0, cube=False):
    """The weight and the value of each texel, with the last axis changing fastest."""
    face = _face_of(at) if cube else None
    uv = _on_face(face, at) if cube else np.asarray(at)
    places = uv * image.shape[-2::-1][: len(uv)] + offset
    for taps in itertools.product(*(_taps(place, filter) for place in places)):
        indices, weights = zip(*taps, strict=True)
        texel = _cube_texel(image, face, *indices) if cube else _texel(image, sampler, indices)
        if reference is not None:
            texel = np.full(4, float(COMPARISONS[sampler.compare](reference, texel[0])))
        yield np.prod(weights), texel


def gather(image, sampler, at, channel, **options):
    upper_left, lower_left, upper_right, lower_right = (
        texel[channel] for _, texel in footprint(image, sampler, at, "linear", **options)
    )
    return [lower_left, lower_right, upper_right, upper_left]


def sample_level(levels, sampler, at, lod, **options):
    lod = np.clip(lod + sampler.lod_bias, sampler.lod_min_clamp, sampler.lod_max_clamp)
    lod = np.round(lod * 256) / 256  # the precision that Direct3D asks for
    filter = sampler.mag_filter if lod <= 0 else sampler.min_filter
    return sum(
        share * weight * texel
        for level, share in _taps(lod + 0.5, sampler.mipmap_filter)
        for weight, texel in footprint(
            levels[min(level, len(levels) - 1)], sampler, at, filter, **options
        )
    )


def sample_grad(levels, sampler, at, dx, dy, bias=0, **options):
    def length(step):
        if options.get("cube"):
            face = _face_of(at)
            step = (_on_face(face, at + step * 1e-6) - _on_face(face, at)) * 1e6
        return np.linalg.norm(step * levels[0].shape[-2::-1][: len(step)])

    minor, major = sorted([dx, dy], key=length)
    ratio = np.clip(length(major) / max(length(minor), 1), 1, sampler.max_anisotropy)
    taps = int(np.ceil(ratio - 1 / 64))
    lod = np.log2(max(length(major) / ratio, 1e-30)) + bias
    places = [at + major * ((tap + 0.5) / taps - 0.5) for tap in range(taps)]
    return np.mean([sample_level(levels, sampler, each, lod, **options) for each in places], axis=0)
