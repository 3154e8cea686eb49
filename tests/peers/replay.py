"""A second opinion, for the formats in which llvmpipe can stray past the tolerance.

| Formats | Why |
|---|---|
| sRGB | It decodes approximately. A subtraction ending near black makes that many steps. |
| float16, rg11b10 | It truncates, so each blend can lose a whole step, and later ones magnify it. |
| snorm | Where alpha is negative, it gets `alpha * (1 - alpha)` wrong. |
| sRGB, rgb10a2 | A near tie rounds either way, and a later blend reads that one coarse step. |

llvmpipe still rasterizes, tests and shades each primitive. The float64 oracle blends and stores.
"""

import itertools
from dataclasses import replace

import numpy as np

import softrhi as rhi
from softrhi.bench.work import Picture, Target
from tests import oracle
from tests.peers.random_frames import primitives


def applies_to(format):
    return format.endswith(("srgb", "16float", "ufloat", "snorm", "10a2unorm"))


def fragments(frame, draw_samples):
    """Each primitive's blend state, and its colours for each target: NaN where it misses."""
    targets = tuple(
        target if rhi.FORMATS[target.format].is_integer else Target("rgba32float", (np.nan,) * 4)
        for target in frame.targets
    )
    earlier = ()
    for draw in frame.draws:
        for corners in primitives(draw.mesh):
            mesh = replace(
                draw.mesh, indices=corners, topology=draw.mesh.topology.replace("strip", "list")
            )
            shown, hidden = (
                replace(
                    draw,
                    mesh=mesh,
                    blend=rhi.BlendState(
                        write_mask=mask, alpha_to_coverage=draw.blend.alpha_to_coverage
                    ),
                )
                for mask in ("rgba", "")
            )
            yield draw.blend, draw_samples(replace(frame, targets=targets, draws=(*earlier, shown)))
            earlier += (hidden,)


def allowed_results(frame, index, fragments, where):
    """Target `index` at the samples `where`, for each way that near ties may round.

    A normalized store may be 0.6 of a step from the exact result, which leaves 0.1 either way.
    A float one is rounded from float32 arithmetic, which is taken as good to 1 part in 10^6.
    """
    format, clear = oracle.Format(frame.targets[index].format), frame.targets[index].clear

    def store(rgba, nudge):
        if format.is_float:
            return format.encode(rgba * (1 + 1e-6 * nudge))
        return np.rint(format.unrounded(rgba) + 0.1 * nudge)

    steps = [
        (state.targets[index], colors[f"color{index}"].codes[where]) for state, colors in fragments
    ]
    for first, *nudges in itertools.product((-1, 1), repeat=1 + len(steps)):
        stored = store(np.tile(clear, (where.sum(), 1)), first)
        for (state, source), nudge in zip(steps, nudges, strict=True):
            second = source[:, [1, 2, 3, 0]]
            exact, _ = oracle.blend(format, state, source, stored, frame.blend_constant, second)
            written = ~np.isnan(source) & [channel in state.write_mask for channel in "rgba"]
            stored = np.where(written[:, : format.channels], store(exact, nudge), stored)
        yield Picture(format.name, stored)
