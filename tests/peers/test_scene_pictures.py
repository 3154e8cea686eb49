"""Each benchmark scene, drawn small, gives a peer's picture but for rounding and edge pixels."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks import pictures
from softrhi.bench.renderer import prepare
from softrhi.bench.scenes import SCENES
from softrhi.bench.work import Blend, Composite, Frame, Target

SIZE = (320, 180)

PEER = {Frame: "llvmpipe", Blend: "pixman", Composite: "skia"}
NO_PEER = {"msaa-2x", "conservative", "depth-order"}
OWN_TEST = {"format-rg11b10ufloat", "wireframe", "anisotropic"}

# Renderers round a vertex to the 1/256-pixel grid from floats that differ in the last place, and
# clip at different bounds, so now and then an edge falls on the other side of a sample.
EDGE_SHARE = 0.001


def drawn(device, work):
    job = prepare(device, work)
    job.run()
    return job.pictures()


def assert_alike(ours, theirs, share=EDGE_SHARE):
    assert ours.keys() == theirs.keys()
    assert pictures.compare(ours, theirs).share <= share


@pytest.mark.parametrize("scene", [name for name in SCENES if name not in NO_PEER | OWN_TEST])
def test_scene_agrees_with_a_peer(device, peer, scene):
    work = SCENES[scene].build(SIZE)
    theirs = peer(PEER[type(work)], work).pictures()
    assert_alike(drawn(device, work), theirs, EDGE_SHARE if isinstance(work, Frame) else 0)


def test_small_floats_agree_with_llvmpipe_at_higher_precision(device, peer):
    """llvmpipe truncates these on every store, and over eight layers its picture drifts darker."""
    frame = SCENES["format-rg11b10ufloat"].build(SIZE)
    precise = peer("llvmpipe", replace(frame, targets=(Target("rgba32float"),))).pictures()[
        "color0"
    ]
    assert_alike(drawn(device, frame), {"color0": precise._replace(codes=precise.codes[..., :3])})


def test_wireframe_covers_the_pixels_that_llvmpipe_does(device, peer):
    """In one colour: llvmpipe interpolates along the major axis, and softrhi along the line."""
    frame = SCENES["wireframe"].build(SIZE)
    [draw] = frame.draws
    white = replace(draw.mesh, color=np.ones_like(draw.mesh.color))
    frame = replace(frame, draws=(replace(draw, mesh=white),))
    assert_alike(drawn(device, frame), peer("llvmpipe", frame).pictures())


def test_anisotropy_recovers_the_detail_that_llvmpipe_does(device, peer):
    """No API fixes where the taps go, so the measure is how much of trilinear's blur is gone."""
    theirs = peer("llvmpipe", SCENES["anisotropic"].build(SIZE)).pictures()["color0"]
    anisotropic, trilinear = (
        np.square(pictures.errors(drawn(device, SCENES[name].build(SIZE))["color0"], theirs)).mean()
        for name in ("anisotropic", "trilinear")
    )
    assert anisotropic < trilinear / 4
