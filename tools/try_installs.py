"""Install the last commit as a user would, outside the checkout, and check what arrives.

    python tools/try_installs.py [--python PATH] [--oldest] [--keep FOLDER]

It installs a wheel and then a git URL, each in a new environment. Each must render a model, give
mypy its types, and run the project in docs/testing.md through the pytest plugin. It needs uv.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TETRAHEDRON = "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n"
IS_DRAWN = "import PIL.Image; assert PIL.Image.open('out.png').getextrema()[3] == (0, 255)"
TYPED_PROGRAM = """\
import softrhi as rhi
from softrhi.scene import load, render
from softrhi.testing import assert_images_match

target: rhi.RenderTarget = rhi.Device().create_render_target(4, 4)
assert_images_match(target, render(load("model.obj")).color, steps=1)
# Under --strict, each of these comments is an error unless its line is one.
rhi.Device(threads="two")  # type: ignore[arg-type]
load("model.obj").ad()  # type: ignore[attr-defined]
assert_images_match(target, target, steps=0.5)  # type: ignore[arg-type]
"""


def run(folder: Path, *command: object, status: int = 0) -> str:
    """With a cache of its own, and nothing of the checkout on the path."""
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=variables | {"SOFTRHI_CACHE_DIR": str(folder / "cache"), "PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    if done.returncode != status:
        sys.exit(f"{done.stdout}\n{' '.join(done.args)}: exit status {done.returncode}")
    return done.stdout


def install(folder: Path, source: object, python: str, floors: Path | None) -> Path:
    """Gives the folder of the environment's commands."""
    run(folder, python, "-m", "venv", "env")
    commands = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    if floors:
        # Only what is named on the command line counts as direct.
        lowest = ["--resolution=lowest-direct", "-r", floors, "pytest>=7"]
        run(folder, "uv", "pip", "install", "--python", commands / "python", *lowest)
    run(folder, commands / "python", "-m", "pip", "install", source, "pytest", "mypy")
    return commands


def check(folder: Path, commands: Path) -> None:
    print(run(folder, commands / "softrhi", "info").partition("\n\n")[0])
    (folder / "model.obj").write_text(TETRAHEDRON, "utf-8")
    run(folder, commands / "softrhi", "render", "model.obj", "-o", "out.png", "--size", "64x64")
    run(folder, commands / "python", "-c", IS_DRAWN)
    print("  renders a model")

    (folder / "program.py").write_text(TYPED_PROGRAM, "utf-8")
    run(folder, commands / "mypy", "--strict", "program.py")
    print("  has its types")

    page = (ROOT / "docs/testing.md").read_text("utf-8")
    tests = "\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL))
    pytest = [commands / "pytest", "test_sample.py"]
    (folder / "test_sample.py").write_text(tests, "utf-8")
    run(folder, *pytest, status=1)
    run(folder, *pytest, "--softrhi-update")
    run(folder, *pytest)
    (folder / "test_sample.py").write_text(tests.replace("OneMinusSrcAlpha", "One"), "utf-8")
    failure = re.search(r"[\d,]+ of [\d,]+ pixels differ", run(folder, *pytest, status=1))
    if not (failure and (folder / "softrhi-report/softrhi-report.html").exists()):
        sys.exit("a changed blend factor gave no report")
    print(f"  writes goldens and passes; with a blend factor changed, {failure[0]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--python", default=sys.executable, help="the interpreter to install for")
    parser.add_argument("--oldest", action="store_true", help="the lowest declared dependencies")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work here, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        top = (options.keep or Path(temporary)).absolute()
        top.mkdir(parents=True, exist_ok=True)
        run(top, "git", "clone", ROOT, "clone")
        run(top, "uv", "build", "clone", "--out-dir", "dist")  # by way of the source archive
        floors = top / "clone/pyproject.toml" if options.oldest else None
        sources = {"wheel": next(top.glob("dist/*.whl")), "git": f"git+{ROOT.as_uri()}"}
        for name, source in sources.items():
            print(f"From {source}")
            (folder := top / name).mkdir()
            check(folder, install(folder, source, options.python, floors))


if __name__ == "__main__":
    main()
