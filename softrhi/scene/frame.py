"""What a render gives back, and the files that it can be saved as."""

import io
import os
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import PIL.Image

import softrhi as rhi
from softrhi.scene import checks, colors
from softrhi.scene.camera import Camera
from softrhi.scene.checks import Array
from softrhi.scene.images import openexr
from softrhi.scene.transforms import invert_rigid, move_points

OUTPUTS = ("color", "depth", "normal", "object_id", "face_id", "barycentric")


def _output(name: str, doc: str) -> property:
    def get(frame: "Frame") -> Array:
        if name not in frame.arrays:
            raise rhi.ValidationError(f'the frame has no {name}: render it with outputs=["{name}"]')
        return frame.arrays[name]

    return property(get, doc=doc)


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """The outputs that were asked for, by name in `arrays`. Row 0 is the top.

    All but colour describe one surface: the nearest at the pixel's centre with alpha 0.5 or more.
    """

    arrays: dict[str, Array]
    objects: tuple[str, ...]
    camera: Camera
    size: tuple[int, int]

    color = _output("color", "uint8 sRGB with straight alpha.")
    depth = _output("depth", "float32 distance along the view axis; 0 on the background.")
    normal = _output("normal", "float32 unit vectors in world space; 0 on the background.")
    object_id = _output("object_id", "int32 index into `objects`; -1 on the background.")
    face_id = _output("face_id", "int32 index of the triangle in its mesh; -1 on the background.")
    barycentric = _output("barycentric", "float32 weights of that triangle's corners.")

    @property
    def K(self) -> Array:
        return self.camera.intrinsics(self.size)

    @property
    def R(self) -> Array:
        return self.camera.extrinsics()[:3, :3]

    @property
    def t(self) -> Array:
        return self.camera.extrinsics()[:3, 3]

    def points(self) -> Array:
        """The world position at each pixel, as (height, width, 3); NaN on the background."""
        depth = np.where(self.depth != 0, self.depth.astype(np.float64), np.nan)
        (fx, skew, cx), (_, fy, cy), _ = self.K
        rows, columns = np.indices(depth.shape)
        y = (rows - cy) / fy
        x = (columns - cx - skew * y) / fx
        spread = 1 if self.camera.orthographic else depth
        seen = np.stack([x * spread, y * spread, depth], axis=-1)
        return move_points(invert_rigid(self.camera.extrinsics()), seen)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a .png, .jpg, .npz or .exr file. It appears whole or not at all."""
        write = file_format(path).write
        write_atomically(Path(path), lambda file: write(self, file))

    def _repr_png_(self) -> bytes | None:
        if "color" not in self.arrays:
            return None
        _write_png(self, file := io.BytesIO())
        return file.getvalue()

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]} of {', '.join(self.arrays)}>"


def write_atomically(path: Path, write: Callable[[BinaryIO], object]) -> None:
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        file = partial.open("xb")
        try:
            with file:
                write(file)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise rhi.FileError(f"{path}: cannot write it: {error.strerror or error}") from None


def _write_png(frame: Frame, file: BinaryIO) -> None:
    PIL.Image.fromarray(frame.color).save(file, "PNG", compress_level=3)


def on_white(frame: Frame) -> PIL.Image.Image:
    picture = PIL.Image.fromarray(frame.color)
    paper = PIL.Image.new("RGB", picture.size, "white")
    paper.paste(picture, mask=picture)
    return paper


def _write_jpeg(frame: Frame, file: BinaryIO) -> None:
    on_white(frame).save(file, "JPEG", quality=92, subsampling=0)


def _write_npz(frame: Frame, file: BinaryIO) -> None:
    camera = {"K": frame.K, "R": frame.R, "t": frame.t}
    arrays = frame.arrays | camera | {"objects": np.array(frame.objects, str)}
    np.savez_compressed(file, allow_pickle=False, **arrays)


def _write_exr(frame: Frame, file: BinaryIO) -> None:
    """By EXR's customs: linear premultiplied colour, depth as Z, and unsigned ids."""
    exr = openexr()
    channels: dict[str, Array] = {}
    for name, values in frame.arrays.items():
        if name == "color":
            linear = colors.decode_bytes(values)
            linear[..., :3] *= linear[..., 3:]
            channels |= zip("RGBA", np.moveaxis(linear.astype(np.float16), -1, 0), strict=True)
        elif values.ndim == 3:
            channels |= {f"{name}.{axis}": values[..., index] for index, axis in enumerate("XYZ")}
        elif name == "depth":
            channels["Z"] = values
        else:
            channels[name] = values.view(np.uint32)
    header = {"compression": exr.ZIP_COMPRESSION, "type": exr.scanlineimage}
    planes = {name: np.ascontiguousarray(plane) for name, plane in channels.items()}
    exr.File(header, planes).write(file)


class FileFormat(NamedTuple):
    write: Callable[[Frame, BinaryIO], None]
    outputs: tuple[str, ...]


FORMATS = {
    ".png": FileFormat(_write_png, ("color",)),
    ".jpg": FileFormat(_write_jpeg, ("color",)),
    ".jpeg": FileFormat(_write_jpeg, ("color",)),
    ".npz": FileFormat(_write_npz, OUTPUTS),
    ".exr": FileFormat(_write_exr, OUTPUTS),
}


def file_format(path: str | os.PathLike[str]) -> FileFormat:
    if (suffix := checks.path("the output", path).suffix.lower()) not in FORMATS:
        raise rhi.ValidationError(f"{path}: a frame is saved as one of {', '.join(FORMATS)}")
    return FORMATS[suffix]
