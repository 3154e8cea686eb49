"""Colours. Floats are linear light; bytes and text such as "#ff8000" are sRGB, as in a file."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from PIL import ImageColor

import softrhi as rhi
from softrhi.scene import checks
from softrhi.scene.checks import Array

Color: TypeAlias = ArrayLike


def decode_srgb(encoded: Array) -> Array:
    """Linear RGB or RGBA from sRGB in 0..1. Alpha is linear already."""
    linear = np.array(encoded, np.float64)
    rgb = np.clip(linear[..., :3], 0, 1)
    base = (rgb + 0.055) / 1.055
    # base ** 2.4 is its square times the fifth root of that. Newton's method avoids libm.
    square, root = base * base, np.sqrt(base)
    for _ in range(6):
        root = (4 * root + square / np.square(root * root)) / 5
    linear[..., :3] = np.where(rgb <= 0.04045, rgb / 12.92, square * root)
    return linear


def decode_bytes(encoded: Array) -> Array:
    levels = decode_srgb(np.arange(256)[:, None] / 255)[:, 0]
    return np.concatenate([levels[encoded[..., :3]], encoded[..., 3:] / 255], axis=-1)


def rgba(what: str, value: Color, rows: int | None = None) -> Array:
    """One colour, or `rows` of them, as linear RGBA."""
    if isinstance(value, str):
        try:
            text = "#0000" if value == "transparent" else value
            value = np.array(ImageColor.getcolor(text, "RGBA")).clip(0, 255).astype(np.uint8)
        except ValueError:
            raise rhi.ValidationError(
                f'{what}: {value!r} is not a colour such as "white" or "#ff8000"'
            ) from None
    leading = () if rows is None else (rows,)
    given = checks.array(what, value, (*leading, None), np.float32)
    if given.shape[-1] not in (3, 4):
        raise rhi.ValidationError(f"{what} must have 3 or 4 channels, not {given.shape[-1]}")
    if isinstance(value, np.ndarray) and value.dtype == np.uint8:
        given = decode_bytes(value)
    elif np.asarray(value).dtype.kind != "f" and given.max(initial=0) > 1:
        raise rhi.ValidationError(
            f"{what} holds integers above 1: give floats for linear light, or uint8 for sRGB"
        )
    opaque = np.ones((*leading, 4 - given.shape[-1]))
    return checks.array(what, np.concatenate([given, opaque], axis=-1), (*leading, 4), np.float32)
