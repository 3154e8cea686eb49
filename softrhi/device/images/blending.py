"""`blend` and `composite`: the output merger on NumPy images."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from softrhi.device.arrays import Array, allocating, as_image
from softrhi.device.device import Device
from softrhi.device.images.arrays import channels, copy_pixels, format_of, is_packed, packed_copy
from softrhi.device.pipelines.blend_checks import blend_constant, check_blend
from softrhi.dialects import blend_state
from softrhi.errors import ArgumentTypeError, ValidationError
from softrhi.jit.lanes import LANES
from softrhi.jit.memory import address_of, structure
from softrhi.jit.routines import Routine
from softrhi.limits import MAX_TARGETS
from softrhi.merger.images import IMAGE_JOB, ITEM_PIXELS, composite_images
from softrhi.merger.merge import merge_by_table
from softrhi.merger.rows import BLEND_ROW
from softrhi.state.blend import BlendOp
from softrhi.state.formats import Format, find_format
from softrhi.state.values import instance, unknown

_ImageJob = structure(IMAGE_JOB)
_ITEMS_EACH = 8  # what repays waking a thread
_MODES = {"normal": None} | {str(op): op for op in BlendOp if op.is_advanced}

_default_device = cache(Device)


class _Target(NamedTuple):
    """One merge. The inputs are the destination and then the sources."""

    out: Array
    inputs: list[Array]
    formats: tuple[Format, ...]


def _target(
    call: str, names: Sequence[str], images: Sequence[object], out: object, given: Format | None
) -> _Target:
    destination, *sources = (
        as_image(f"{call}: {name}", image) for name, image in zip(names, images, strict=False)
    )
    format = format_of(f"{call}: {names[0]}", destination, given)
    if given and given.channels != format.channels and (given.channels, format.channels) != (4, 3):
        raise ValidationError(
            f"{call}: {names[0]} has {format.channels} channel(s), "
            f"but {given.name} has {given.channels}"
        )
    formats = [format]
    for name, source in zip(names[1:], sources, strict=False):
        what = f"{call}: {name}"
        if source.shape[:2] != destination.shape[:2] or channels(source) < min(format.channels, 3):
            raise ValidationError(
                f"{what} has shape {source.shape}, but {names[0]} {destination.shape}"
            )
        is_like_destination = format.is_integer or source.dtype.type == format.dtype.type
        formats.append(format_of(what, source, given if is_like_destination else None))

    if out is None:
        out = np.empty(destination.shape, destination.dtype)
    result = instance(f"{call}: out", out, np.ndarray)
    if result.dtype.type != destination.dtype.type:
        raise ArgumentTypeError(
            f"{call}: out is {result.dtype}, but {names[0]} is {destination.dtype}"
        )
    if result.shape != destination.shape:
        raise ValidationError(
            f"{call}: out has shape {result.shape}, but {names[0]} {destination.shape}"
        )
    if not result.flags.writeable:
        raise ValidationError(f"{call}: out is read-only")
    return _Target(result, [destination, *sources], tuple(formats))


def _safe_inputs(device: Device, targets: Sequence[_Target]) -> list[list[Array]]:
    """Copy each input that is not packed, or that some output would overwrite before it is read."""

    def is_safe(image: Array, position: int) -> bool:
        own = targets[position].out
        if any(np.may_share_memory(image, earlier.out) for earlier in targets[:position]):
            return False
        return (
            image is own
            or not np.may_share_memory(image, own)
            or (address_of(image), image.strides) == (address_of(own), own.strides)
        )

    return [
        [
            image
            if is_packed(image, format) and is_safe(image, position)
            else packed_copy(device._launcher, image, format)
            for image, format in zip(target.inputs, target.formats, strict=True)
        ]
        for position, target in enumerate(targets)
    ]


def _run(device: Device, worker: Routine, job: Any, target: _Target, inputs: list[Array]) -> None:
    format, (height, width) = target.formats[0], target.out.shape[:2]
    if not height * width:
        return
    out = target.out if is_packed(target.out, format) else np.empty(target.out.shape, format.dtype)
    images = [out, *inputs]
    is_one_row = all(image.flags.c_contiguous for image in images)
    job.height, job.width = (1, height * width) if is_one_row else (height, width)
    for index, image in enumerate(images):
        job.address[index], job.pitch_bytes[index] = address_of(image), image.strides[0]
    launcher = device._launcher
    launcher.run(worker, job, launcher.workers(height * width // ITEM_PIXELS, _ITEMS_EACH))
    if out is not target.out:
        copy_pixels(launcher, out, target.out)


def _for_each(name: str, value: Any, count: int) -> list[Any]:
    if not isinstance(value, list | tuple):
        return [value] * count
    if len(value) != count:
        raise ValidationError(f"blend: {name} lists {len(value)} for {count} destination(s)")
    return list(value)


def _color_format(name: object) -> Format | None:
    format = None if name is None else find_format("blend: format", name)
    if format and not format.is_color:
        raise ValidationError(f"blend: {format.name} is not a colour format")
    return format


def blend(
    source: Array | Sequence[Array],
    destination: Array | Sequence[Array],
    blend: object,
    out: Array | Sequence[Array] | None = None,
    format: str | Sequence[str | None] | None = None,
    device: Device | None = None,
    *,
    constant: Sequence[float] = (0.0, 0.0, 0.0, 0.0),
    second_source: Array | Sequence[Array | None] | None = None,
    properties: Mapping[str, Any] | None = None,
) -> Any:
    """Merge `source` into `destination` as a draw would, and give the result.

    A list of destinations is several targets, and gives a list. `out=destination` works in place.
    The format follows the destination's dtype and channels unless it is given.
    """
    device = _default_device() if device is None else instance("blend: device", device, Device)
    state, fixed = blend_state(blend, properties), blend_constant("blend: constant", constant)
    if state.alpha_to_coverage:
        raise ValidationError("blend: alpha-to-coverage needs a draw; images have no samples")
    is_several = isinstance(destination, list | tuple)
    count = len(destination) if is_several else 1
    if not 1 <= count <= MAX_TARGETS or (count > 1 and isinstance(out, np.ndarray)):
        raise ValidationError(f"blend: give 1 to {MAX_TARGETS} destinations, and an `out` for each")

    named = {"destination": destination, "source": source, "second_source": second_source}
    columns = [_for_each(*item, count) for item in (named | {"out": out, "format": format}).items()]
    targets = []
    with allocating("blend"):
        for target_blend, (*images, own_out, name) in zip(
            state.targets, zip(*columns, strict=True), strict=False
        ):
            used = images[: 2 if images[2] is None else 3]
            targets.append(_target("blend", list(named), used, own_out, _color_format(name)))
            check_blend(
                "blend: the destination", target_blend, targets[-1].formats[0], len(used) == 3
            )
        if all(target.formats[0].is_integer for target in targets) and any(
            each.enabled and not each.op.is_logical for each in state.targets[:count]
        ):
            raise ValidationError("blend: integer formats take only write masks and logic ops")

        rows = device.blend_states.intern(state)
        for index, (target, inputs) in enumerate(
            zip(targets, _safe_inputs(device, targets), strict=True)
        ):
            tiered = device._image_mergers(target.formats, state.targets[index])
            tiered.blocks += target.out.shape[0] * target.out.shape[1] // LANES
            job = _ImageJob(
                blend_constant=fixed, blend_row=rows.address + index * BLEND_ROW.itemsize
            )
            if not tiered.is_specialised:
                table_merger = merge_by_table(format=target.formats[0])
                job.table_merger = table_merger.address
            _run(device, tiered.current(), job, target, inputs)
    return [target.out for target in targets] if is_several else targets[0].out


def composite(
    top: Array,
    bottom: Array,
    mode: str = "normal",
    out: Array | None = None,
    device: Device | None = None,
) -> Array:
    """Lay one image over another as an image editor does: straight alpha in and out.

    `mode` is "normal" or an advanced op, such as "multiply" or "hsl-hue". The result has the
    bottom's dtype and channels.
    """
    device = _default_device() if device is None else instance("composite: device", device, Device)
    spelled = re.sub(r"[-_ ]|^hsl", "", instance("composite: mode", mode, str).lower())
    matches = [op for name, op in _MODES.items() if re.sub(r"-|^hsl", "", name) == spelled]
    if not matches:
        raise unknown("composite: mode", mode, _MODES)
    with allocating("composite"):
        target = _target("composite", ("bottom", "top"), (bottom, top), out, None)
        if target.formats[0].channels < 3:
            raise ValidationError(f"composite: images must be RGB or RGBA, not {target.out.shape}")
        worker = composite_images(formats=target.formats, op=matches[0])
        _run(device, worker, _ImageJob(), target, _safe_inputs(device, [target])[0])
    return target.out
