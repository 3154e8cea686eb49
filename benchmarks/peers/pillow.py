"""Merges images with Pillow. Converting to and from arrays is left out of the time."""

from functools import partial

import numpy as np
import PIL
from PIL import Image, ImageChops

from benchmarks.peers import Lacks
from softrhi.bench import scenes
from softrhi.bench.work import Blend, Composite, Job, Picture

version = PIL.__version__


def prepare(work):
    match work:
        case Composite(mode="normal"):
            merge, arrays = Image.alpha_composite, (work.bottom, work.top)
        case Blend(blend=scenes.ADDITIVE):
            merge, arrays = ImageChops.add, (work.destination, work.source)
        case Blend(blend=scenes.OPAQUE):
            merge, arrays = Image.Image.copy, (work.source,)
        case Blend():
            raise Lacks("premultiplied alpha")
        case _:
            raise Lacks("blend modes with alpha")
    run = partial(merge, *map(Image.fromarray, arrays))
    return Job(run, lambda: {"color0": Picture("rgba8unorm", np.asarray(run()))})
