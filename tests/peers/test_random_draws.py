"""Random state, formats and geometry give llvmpipe's value in every sample of every target.

Each frame has two draws. Set SOFTRHI_RANDOM_FRAMES to run more frames than the default.
"""

import os

import numpy as np
import pytest

from benchmarks import pictures
from softrhi.bench.renderer import prepare
from tests.peers import replay
from tests.peers.random_frames import random_frame, undefined_samples

FRAMES = int(os.environ.get("SOFTRHI_RANDOM_FRAMES", "210"))


def wrong_samples(ours, theirs):
    return pictures.beyond_rounding(pictures.errors(ours, theirs), ours.format)


@pytest.mark.parametrize("seed", range(FRAMES))
def test_random_frame_agrees_with_llvmpipe(device, peer, seed):
    frame = random_frame(seed)
    llvmpipe = peer("llvmpipe", frame)
    job = prepare(device, frame)
    job.run()
    if frame.occlusion_query:
        assert job.pictures()["occlusion"].codes == llvmpipe.pictures()["occlusion"].codes
    defined, ours = ~undefined_samples(frame), job.samples()
    for name, theirs in llvmpipe.samples().items():
        wrong = wrong_samples(ours[name], theirs) & defined
        if wrong.any() and replay.applies_to(theirs.format):
            fragments = replay.fragments(frame, lambda work: peer("llvmpipe", work).samples())
            disputed = ours[name]._replace(codes=ours[name].codes[wrong])
            allowed = replay.allowed_results(frame, int(name[-1]), fragments, wrong.copy())
            wrong[wrong] = np.all([wrong_samples(disputed, each) for each in allowed], axis=0)
        assert not wrong.any(), (
            f"{name} ({theirs.format}) differs in {wrong.sum()} samples. At (sample, y, x) = "
            f"{np.argwhere(wrong)[0]}, ours is {ours[name].codes[wrong][0]} "
            f"and llvmpipe's {theirs.codes[wrong][0]}"
        )
