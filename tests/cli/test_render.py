"""`softrhi render`."""

import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
from click.testing import CliRunner

from softrhi.cli import main
from softrhi.scene import Camera, Environment, Light, Orbit, load, render


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 2 0 0\nv 0 2 0\nv 0 0 2\nf 1 2 3\nf 1 4 2\n")
    return tmp_path


def run(arguments):
    return CliRunner().invoke(main, ["render", *arguments.split()], catch_exceptions=False)


@pytest.mark.parametrize(
    ("arguments", "settings"),
    [
        ("", {}),
        (
            "--orbit -40,10 --orthographic",
            {"camera": Orbit(-40, 10, orthographic=True, tight=True)},
        ),
        ("--eye 3,4,5 --fov 50", {"camera": Camera.look_at((3, 4, 5), (1, 1, 1), fov=50)}),
        ("--background #203040 --exposure 2", {"background": "#203040", "exposure": 2}),
        (
            "--light 1,2,1,2 --environment uniform --environment-intensity 0.2 --tone-map none",
            {
                "lights": [Light(direction=(-1, -2, -1), intensity=2)],
                "environment": Environment("uniform", 0.2),
                "tone_map": "none",
            },
        ),
    ],
)
def test_options_mean_what_the_settings_do(arguments, settings):
    assert run(f"a.obj -o a.png --size 40x30 {arguments}").exit_code == 0
    expected = render(load("a.obj"), (40, 30), **settings).color
    np.testing.assert_array_equal(PIL.Image.open("a.png"), expected)


def test_without_a_model_it_draws_the_showcase():
    assert run("--size 160x120").exit_code == 0
    picture = PIL.Image.open("out.png")
    assert picture.size == (160, 120)
    assert picture.getextrema()[3] == (255, 255)
    assert len(picture.getcolors(160 * 120)) > 2000


def test_an_archive_holds_the_chosen_outputs():
    assert run("a.obj -o a.npz --size 8x8 --outputs depth,face_id").exit_code == 0
    with np.load("a.npz") as saved:
        assert set(saved) == {"depth", "face_id", "K", "R", "t", "objects"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cut.stl", "cut.stl: it is cut short"),
        ("gone.obj", "gone.obj: No such file"),
        ("a.fbx", "a.fbx: a model's name must end in"),
        ("a.obj --animation walk", "the scene has no animation 'walk'"),
        ("a.obj --size 8x8 -o nowhere/a.png", "nowhere/a.png: cannot write it"),
    ],
)
def test_a_failure_is_one_line_and_keeps_the_old_output(folder, arguments, cause):
    (folder / "cut.stl").write_bytes(bytes(80) + b"\2\0\0\0" + bytes(60))
    (folder / "out.png").write_text("old")
    result = run(arguments)
    assert (result.exit_code, len(result.stderr.splitlines())) == (1, 1)
    assert result.stderr.startswith(f"Error: {cause}")
    assert (folder / "out.png").read_text() == "old"


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from softrhi.cli import main; main(['--help'], standalone_mode=False); "
        "sys.exit(sorted({'numba', 'llvmlite', 'numpy', 'PIL'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
