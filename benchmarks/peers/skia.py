"""Merges arrays with Skia's raster back end, drawing straight into NumPy's memory."""

import skia

from softrhi.bench import scenes
from softrhi.bench.work import Blend, Job, Picture

version = f"skia-python {skia.__version__}"

_MODES = {
    scenes.OPAQUE: skia.BlendMode.kSrc,
    scenes.PREMULTIPLIED: skia.BlendMode.kSrcOver,
    scenes.ADDITIVE: skia.BlendMode.kPlus,
    scenes.MULTIPLY: skia.BlendMode.kMultiply,
    "normal": skia.BlendMode.kSrcOver,
    "multiply": skia.BlendMode.kMultiply,
}


def _merger(source, mode, alpha):
    # Skia's native order has its fast blitters, and these modes treat red and blue alike.
    layout = {"colorType": skia.kN32_ColorType, "alphaType": alpha}
    image = skia.Image.fromarray(source, copy=True, **layout)
    paint = skia.Paint(BlendMode=_MODES[mode])

    def merge_into(out):
        skia.Canvas(out, **layout).drawImage(image, 0, 0, paint=paint)
        return out

    return merge_into


def prepare(work):
    if isinstance(work, Blend):
        merge_into = _merger(work.source, work.blend, skia.kPremul_AlphaType)
        out = work.destination.copy()
        return Job(lambda: merge_into(out), lambda: {"color0": Picture("rgba8unorm", out)})
    merge_into = _merger(work.top, work.mode, skia.kUnpremul_AlphaType)

    def composite():
        return merge_into(work.bottom.copy())

    return Job(composite, lambda: {"color0": Picture("rgba8unorm", composite())})
