"""Turntables, animations, and pictures in notebooks."""

import base64
import io

import numpy as np
import PIL.Image
import PIL.ImageSequence
import pytest
from IPython.core.formatters import DisplayFormatter

import softrhi as rhi
from softrhi.scene import Animation, Channel, Scene, Settings, render, render_clip
from tests.scene.models import square, unlit

SMALL = Settings((64, 48))


@pytest.fixture
def slider():
    scene = Scene(square(unlit("red")))
    scene.animations.append(Animation([Channel(0, "translation", [0, 1], [[0, 0, 0], [6, 0, 0]])]))
    return scene


def test_one_camera_frames_the_whole_motion(slider):
    frames = render_clip(slider, SMALL, fps=5).frames
    assert len(frames) == 5
    assert len({frame.camera.pose.tobytes() for frame in frames}) == 1
    columns = [np.flatnonzero(frame.color[..., 3].any(axis=0)) for frame in frames]
    assert (np.diff([seen.mean() for seen in columns]) > 5).all()
    assert 0 < columns[0][0] < 8
    assert 56 < columns[-1][-1] < 63


def test_a_turntable_goes_once_round_at_one_distance():
    frames = render_clip(Scene(square()), SMALL, frames=4).frames
    eyes = np.array([frame.camera.pose[:3, 3] for frame in frames])
    np.testing.assert_allclose(np.degrees(np.arctan2(eyes[:, 0], eyes[:, 2])), [30, 120, -150, -60])
    np.testing.assert_allclose(np.linalg.norm(eyes, axis=1), np.linalg.norm(eyes[0]))


@pytest.mark.parametrize(("name", "paper"), [("a.gif", 255), ("a.WEBP", 0)])
def test_files_loop_in_real_time(slider, tmp_path, name, paper):
    clip = render_clip(slider, SMALL, frames=6, fps=30)
    clip.save(tmp_path / name)
    with PIL.Image.open(tmp_path / name) as file:
        assert (file.n_frames, file.info["loop"]) == (6, 0)
        milliseconds = 0
        for shown, frame in zip(PIL.ImageSequence.Iterator(file), clip.frames, strict=True):
            pixels, alpha = np.asarray(shown.convert("RGBA")), frame.color[..., 3]
            milliseconds += shown.info["duration"]
            assert (pixels[alpha == 0, 3] == paper).all()
            assert np.abs(np.median(pixels[alpha == 255], axis=0) - [255, 0, 0, 255]).max() < 8
    assert milliseconds == 200


@pytest.mark.parametrize("options", [{"frames": 0}, {"frames": 10**9}, {"fps": 500}])
def test_impossible_clips_are_refused(slider, options):
    with pytest.raises(rhi.ValidationError, match="must be from"):
        render_clip(slider, SMALL, **options)


def test_frames_and_clips_show_in_a_notebook(slider):
    frame, show = render(slider, SMALL.size), DisplayFormatter().format
    np.testing.assert_array_equal(
        PIL.Image.open(io.BytesIO(show(frame)[0]["image/png"])), frame.color
    )
    tag = show(render_clip(slider, SMALL, frames=3))[0]["text/html"]
    assert PIL.Image.open(io.BytesIO(base64.b64decode(tag.split(",")[1][:-2]))).n_frames == 3
