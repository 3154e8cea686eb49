"""What can be tried on any system of the ways in which Windows and macOS differ."""

import os
import subprocess
import sys
from pathlib import PureWindowsPath

import pytest

from softrhi.cli.render import output_name

ELSEWHERE = """
import multiprocessing, os
import concurrent.futures.thread, platformdirs  # These know that they are on Unix.

for name in ("fork", "register_at_fork", "sched_getaffinity", "getuid", "geteuid"):
    vars(os).pop(name, None)

if __name__ == "__main__":
    from softrhi.cli import main

    multiprocessing.set_start_method("spawn")
    main()
"""


def softrhi(folder, *arguments):
    """Without fork, with a code page for a pipe, and with any reliance on the locale an error."""
    (folder / "elsewhere.py").write_text(ELSEWHERE, "utf-8")
    strict = ["-X", "warn_default_encoding", "-W", "error::EncodingWarning"]
    strict += ["-W", "ignore::EncodingWarning:lazy_loader"]  # It reads stubs, which are ASCII.
    done = subprocess.run(
        [sys.executable, *strict, "elsewhere.py", *arguments],
        cwd=folder,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_batch_needs_no_fork(tmp_path):
    (tmp_path / "模型.obj").write_bytes(b"v 0 0 0\r\nv 2 0 0\r\nv 0 2 0\r\nf 1 2 3\r\n")
    softrhi(tmp_path, "render", ".", "--size", "24x24", "--jobs", "1")
    assert (tmp_path / "out/模型.obj.png").exists()


def test_a_name_outside_the_code_page_is_printed(tmp_path):
    shader = 'Shader "S" {\r\n SubShader { Pass { Name "水" Blend One One } } }'
    (tmp_path / "water.shader").write_bytes(shader.encode("utf-8-sig"))
    assert r"\u6c34" in softrhi(tmp_path, "explain", "water.shader")


@pytest.mark.parametrize(
    ("models", "names"),
    [
        ([r"C:\in\a\m.obj", r"c:\IN\b\m.obj"], ["a/m.obj", "b/m.obj"]),
        ([r"C:\m.obj", r"D:\m.obj", r"\\nas\art\m.obj"], ["C/m.obj", "D/m.obj", "nas/art/m.obj"]),
    ],
)
def test_models_on_several_drives_have_outputs_of_their_own(models, names):
    paths = [PureWindowsPath(model) for model in models]
    tops = [path.parent for path in paths]
    assert [output_name(path, tops).as_posix() for path in paths] == names
