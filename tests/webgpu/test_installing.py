"""No way of asking wgpu-py for a device may end on wgpu-native. Each case is a new process."""

import os
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import PIL.Image
import pytest

ROOT = Path(__file__).parents[2]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT)}
RUN = ["-c", "from softrhi.cli import main; main()", "run"]
NEVER_LOADED = """
import psutil
assert not [each for each in psutil.Process().memory_maps() if "libwgpu_native" in each.path]
"""


def python(*arguments, **options):
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, **options)


def test_every_route_leads_to_softrhi():
    code = """
from wgpu import gpu as early
import wgpu, softrhi.webgpu
assert not softrhi.webgpu.is_installed()
softrhi.webgpu.install()
import wgpu.backends.auto, wgpu.backends.wgpu_native
from wgpu.backends.wgpu_native import GPUDevice, gpu as late
from wgpu.backends.wgpu_native.extras import multi_draw_indirect
device = wgpu.utils.get_default_device()
softrhi.webgpu.install()
assert type(device) is GPUDevice and softrhi.webgpu.is_installed()
adapters = [device.adapter]
for gpu in early, late, wgpu.gpu, wgpu.GPU():
    adapters += gpu.request_adapter_sync(), gpu.request_adapter_async().sync_wait()
    adapters += gpu.enumerate_adapters_sync() + gpu.enumerate_adapters_async().sync_wait()
print(*{adapter.info["device"] for adapter in adapters})
assert "softrhi stands in" in wgpu.diagnostics.get_report()
wgpu.backends._register_backend(wgpu.GPU())
assert not softrhi.webgpu.is_installed()
"""
    done = python("-c", code + NEVER_LOADED)
    assert (done.stdout, done.stderr) == ("softrhi\n", "")


def test_installing_too_late_is_an_error():
    code = """
import wgpu, softrhi.webgpu
info = wgpu.GPUAdapterInfo(device="another", adapter_type="CPU", backend_type="Null")
wgpu.preconfigure_default_device("test", adapter=wgpu.GPUAdapter(None, set(), {}, info))
softrhi.webgpu.install()
"""
    assert "default device is already on another" in python("-c", code).stderr


@pytest.mark.parametrize(
    "call",
    ["import softrhi.webgpu as w; w.install()", "from softrhi.cli import main; main(['run', 'x'])"],
)
def test_a_missing_extra_is_named(call):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    command = shlex.join(["pip", "install", *project["optional-dependencies"]["wgpu"]])
    assert command in python("-c", f"import sys; sys.modules['wgpu'] = None; {call}").stderr


@pytest.mark.parametrize("program", [["tool.py"], ["-m", "tool"]])
def test_run_is_python_with_softrhi_in_every_process(tmp_path, program):
    (tmp_path / "tool.py").write_text("""
import multiprocessing, sys

def name():
    import wgpu
    print(wgpu.gpu.request_adapter_sync().info["device"], flush=True)

if __name__ == "__main__":
    print(sys.argv[1:], "wgpu" in sys.modules, flush=True)
    name()
    child = multiprocessing.get_context("spawn").Process(target=name)
    child.start()
    child.join()
    sys.exit(7)
""")
    done = python(*RUN, *program, "--help", "-o", "x", cwd=tmp_path)
    assert done.stdout == "['--help', '-o', 'x'] False\nsoftrhi\nsoftrhi\n"
    assert done.returncode == 7


def test_a_process_that_escapes_run_cannot_load_the_native_library():
    child = [sys.executable, "-I", "-c", "import wgpu; wgpu.gpu.request_adapter_sync()"]
    done = python(*RUN, "-c", f"import subprocess; subprocess.run({child})")
    assert "softrhi run allows no native library" in done.stderr


CLEAR = """
import wgpu
from rendercanvas.auto import RenderCanvas, loop

canvas, device = RenderCanvas(size=(2, 2), format="rgba-f16"), wgpu.utils.get_default_device()
context = canvas.get_wgpu_context()
context.configure(device=device, format="rgba16float")

@canvas.request_draw
def draw():
    target = {"clear_value": COLOR, "load_op": "clear", "store_op": "store"}
    target["view"] = context.get_current_texture().create_view()
    encoder = device.create_command_encoder()
    encoder.begin_render_pass(color_attachments=[target]).end()
    device.queue.submit([encoder.finish()])

loop.run()
"""


def test_a_float_frame_is_saved_in_bytes(tmp_path):
    python(*RUN, "-o", "frame.png", "-c", "COLOR = 2, 0.25, -1, 1" + CLEAR, cwd=tmp_path)
    assert PIL.Image.open(tmp_path / "frame.png").getpixel((0, 0)) == (255, 64, 0, 255)


@pytest.mark.parametrize(
    ("name", "code", "status", "cause"),
    [
        ("frame.png", CLEAR, 1, "no offscreen canvas drew a frame"),
        ("frame.png", "pass", 0, "no offscreen canvas drew a frame"),
        ("frame.xyz", "pass", 2, "must end in .png"),
        ("absent/frame.png", "pass", 2, "there is no folder"),
    ],
    ids=["failed draw", "no canvas", "suffix", "folder"],
)
def test_a_frame_that_is_not_saved_is_reported(tmp_path, name, code, status, cause):
    done = python(*RUN, "-o", name, "-c", code, cwd=tmp_path)
    assert cause in done.stderr
    assert done.returncode == status


def test_a_pygfx_scene_is_drawn_and_picked(tmp_path):
    """Flat shapes on whole pixels, so that NumPy can say what the picture must be."""
    (tmp_path / "scene.py").write_text(
        """
import numpy as np, pygfx as gfx
from rendercanvas.auto import RenderCanvas, loop

renderer = gfx.WgpuRenderer(RenderCanvas(size=(64, 48)), pixel_scale=1, ppaa="none")
renderer.pixel_filter = "nearest"
camera = gfx.OrthographicCamera(64, 48, depth_range=(-10, 10))
texels = np.random.default_rng(1).integers(0, 256, (16, 16, 3), np.uint8)
grid = gfx.Geometry(grid=gfx.Texture(texels, dim=2))
image = gfx.Image(grid, gfx.ImageBasicMaterial(clim=(0, 255)))
image.local.position = -23.5, -7.5, 0
material = gfx.MeshBasicMaterial(color="#ff8000", pick_write=True)
box = gfx.Mesh(gfx.box_geometry(24, 8, 1), material)
box.local.z = -2
scene = gfx.Scene().add(gfx.Background.from_color("#0000ff"), image, box)
renderer.request_draw(lambda: renderer.render(scene, camera))
loop.run()
assert renderer.get_pick_info((40, 24))["world_object"] is box
assert renderer.get_pick_info((60, 4))["world_object"] is None
"""
        + NEVER_LOADED
    )
    done = python(*RUN, "-o", "frame.png", "scene.py", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    expected = np.full((48, 64, 3), (0, 0, 255))
    expected[20:28, 20:44] = 255, 128, 0
    expected[16:32, 8:24] = np.random.default_rng(1).integers(0, 256, (16, 16, 3), np.uint8)[::-1]
    frame = np.asarray(PIL.Image.open(tmp_path / "frame.png"))
    np.testing.assert_allclose(frame[..., :3], expected, atol=1)
