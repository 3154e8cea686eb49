"""`softrhi render` for batches and clips, and `softrhi warm`."""

import os
import subprocess
import sys
from pathlib import Path

import PIL.Image
import pytest
from click.testing import CliRunner

from softrhi.cli import main
from tests.scene.workers import dask_cluster

OBJ = "v 0 0 0\nv 2 0 0\nv 0 2 0\nv 0 0 2\nf 1 2 3\nf 1 4 2\n"


@pytest.fixture(autouse=True)
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/sub").mkdir(parents=True)
    for name in ("a.obj", "a.OBJ", "sub/a.obj"):
        Path("in", name).write_text(OBJ)


def run(arguments):
    words = ["render", "--size", "24x24", *arguments.split()]
    return CliRunner().invoke(main, words, catch_exceptions=False)


def files(folder):
    found = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def test_a_bad_file_fails_the_command_but_not_the_rest():
    Path("in/cut.stl").write_bytes(bytes(80) + b"\2\0\0\0" + bytes(60))
    result = run("in -j 2")
    assert result.exit_code == 1
    assert "cut.stl: it is cut short" in result.stderr
    assert list(files("out")) == ["a.OBJ.png", "a.obj.png", "sub/a.obj.png"]
    assert run("in/a.obj -o one.png").exit_code == 0
    assert files("out")["a.obj.png"] == Path("one.png").read_bytes()

    Path("in/cut.stl").unlink()
    Path("out/a.obj.png").unlink()
    result = run("in --resume")
    assert (result.exit_code, result.stderr) == (0, "out: 1 written, 2 skipped, 0 failed\n")


def test_a_scheduler_gives_the_same_files():
    assert run("in -o here --views 2 --up z").exit_code == 0
    with dask_cluster() as cluster:
        result = run(f"in -o there --views 2 --up z --scheduler {cluster.scheduler_address}")
    assert result.exit_code == 0
    assert files("there") == files("here")
    assert list(files("here"))[-2:] == ["sub/a.obj/0000.png", "sub/a.obj/0001.png"]


def test_a_gif_of_a_still_model_is_a_turntable():
    assert run("in/a.obj -o a.gif --frames 5").exit_code == 0
    with PIL.Image.open("a.gif") as clip:
        assert clip.n_frames == 5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in -o a.png", "a batch's output is a folder"),
        ("in/a.obj --resume", "--resume needs a batch"),
        ("in/a.obj --turntable", "--turntable needs one model and a .gif"),
        ("in --eye 1,1,1", "--eye needs --target"),
        ("in --scheduler tpc://127.0.0.1", "cannot reach a Dask scheduler"),
        ("in --format bmp", "a frame is saved as one of"),
        ("in/a.obj --views 3 --eye 5,5,5", "a turntable's camera must be"),
        ("in/a.obj -o a.gif --play", "the scene has no animation"),
    ],
)
def test_options_that_do_not_fit_are_refused(arguments, cause):
    result = run(arguments)
    assert result.exit_code
    assert cause in result.stderr


def test_a_first_run_says_so_once_and_warm_leaves_nothing_to_compile(tmp_path):
    def softrhi(arguments):
        """What it says, and whether it needed Numba."""
        script = (
            "import sys; from softrhi.cli import main; main(standalone_mode=False); "
            "print('numba' in sys.modules)"
        )
        done = subprocess.run(
            [sys.executable, "-c", script, *arguments.split()],
            env=os.environ | {"SOFTRHI_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
            check=True,
        )
        return done.stderr.count("Compiling"), done.stdout.split()[-1] == "True"

    assert softrhi("warm in/a.obj") == (1, True)
    cached = files("cache")
    assert softrhi("render in/a.obj -o a.npz") == (0, False)
    softrhi("render in/a.obj --views 4 --size 1600x1600 --format jpg")
    assert files("cache") == cached
    Path("in/glass.mtl").write_text("newmtl glass\nd 0.5\n")
    Path("in/glass.obj").write_text(f"mtllib glass.mtl\nusemtl glass\n{OBJ}")
    assert softrhi("render in/glass.obj --shadows") == (1, False)
