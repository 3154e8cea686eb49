"""Copying texels from one texture to another."""

from functools import partial

import numpy as np

from softrhi.device.arrays import allocating
from softrhi.device.textures.texture import Texture, Triple
from softrhi.errors import ValidationError
from softrhi.state.values import instance

_CALL = "copy_texture"


def copy_texture(
    source: Texture,
    destination: Texture,
    size: Triple | None,
    source_place: tuple[int, Triple],
    destination_place: tuple[int, Triple],
) -> None:
    """A place is a level and an origin."""
    instance(f"{_CALL}: the source", source, Texture)
    instance(f"{_CALL}: the destination", destination, Texture)
    kinds = [
        (each.samples, [plane.format.without_srgb for plane in each._planes])
        for each in (source, destination)
    ]
    if kinds[0] != kinds[1]:
        raise ValidationError(
            f"{_CALL}: {source} and {destination} differ in format, aspects or samples"
        )
    taken = source._idle_box(f"{_CALL}, in the source", *source_place, size)
    call = f"{_CALL}, in the destination"
    filled = destination._idle_box(call, *destination_place, taken.shape[::-1])
    if 0 in taken.shape:
        return
    if source.samples > 1 and not taken.shape[::-1] == source.size() == destination.size():
        raise ValidationError(f"{_CALL}: multisampled textures are copied only whole")
    with allocating(_CALL):
        for reading, writing in zip(source._planes, destination._planes, strict=True):
            if source.samples > 1:
                writing.surface((0, 0)).copy_from(reading.surface((0, 0)))
                writing.tiles_changed((0, 0))
            elif reading is writing:  # the boxes may overlap
                format = reading.format
                reading.read(taken, held := np.empty((*taken.shape, format.channels), format.dtype))
                writing.write(filled, partial(np.copyto, src=held))
            else:
                writing.write(filled, partial(reading.read, taken))
