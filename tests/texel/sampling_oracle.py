"""Texture sampling in float64, a texel at a time, as the Direct3D and Vulkan specs word it."""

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
    """RGBA values for an array of a format's codes."""
    stored = np.atleast_3d(codes).astype(np.float64)
    if "norm" in format.encoding.value or format.encoding.value == "srgb":
        magnitude_bits = np.array(format.bits) - (format.encoding.value == "snorm")
        stored = np.maximum(stored / (2.0**magnitude_bits - 1), -1)
    if format.encoding.value == "srgb":
        rgb = stored[..., :3]
        stored[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    values = np.zeros((*stored.shape[:2], 4)) + np.array([0, 0, 0, 1])
    values[..., : stored.shape[2]] = stored
    return values


def downsample(image):
    """The mean over each texel of the next level: cut texels into equal parts, and regroup them."""
    for axis in (0, 1):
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


def _within_level(image, sampler, uv, filter, reference):
    height, width, _ = image.shape
    total = np.zeros(4)
    for row, row_weight in _taps(uv[1] * height, filter):
        for column, column_weight in _taps(uv[0] * width, filter):
            x = _address(column, width, sampler.address_mode_u)
            y = _address(row, height, sampler.address_mode_v)
            texel = np.array(sampler.border_color) if x is None or y is None else image[y, x]
            if reference is not None:
                texel = COMPARISONS[sampler.compare](reference, texel[0])
            total += row_weight * column_weight * texel
    return total


def sample_level(levels, sampler, uv, lod, reference=None):
    lod = np.clip(lod + sampler.lod_bias, sampler.lod_min_clamp, sampler.lod_max_clamp)
    lod = np.round(lod * 256) / 256  # the precision that Direct3D asks for
    filter = sampler.mag_filter if lod <= 0 else sampler.min_filter
    return sum(
        weight * _within_level(levels[min(level, len(levels) - 1)], sampler, uv, filter, reference)
        for level, weight in _taps(lod + 0.5, sampler.mipmap_filter)
    )


def sample_grad(levels, sampler, uv, dx, dy, bias=0, reference=None):
    size = np.array(levels[0].shape[1::-1])
    minor, major = sorted([dx, dy], key=lambda step: np.hypot(*step * size))
    shorter, longer = np.hypot(*minor * size), np.hypot(*major * size)
    ratio = np.clip(longer / max(shorter, 1), 1, sampler.max_anisotropy)
    taps = int(np.ceil(ratio - 1 / 64))
    lod = np.log2(max(longer / ratio, 1e-30)) + bias
    places = [uv + major * ((tap + 0.5) / taps - 0.5) for tap in range(taps)]
    return np.mean([sample_level(levels, sampler, at, lod, reference) for at in places], axis=0)
