"""Python imports this as it starts, in every process under `softrhi run`.

It only waits for imports, so a process that never draws pays nothing.
"""

import atexit
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any


class AfterImport:
    """A finder that calls a function as soon as one module has run."""

    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, *where: Any) -> ModuleSpec | None:
        if name != self._name:
            return None
        others = (each.find_spec(name, *where) for each in sys.meta_path if each is not self)
        spec: Any = next(filter(None, others), None)
        if spec is not None:
            execute = spec.loader.exec_module
            spec.loader.exec_module = lambda module: execute(module) or self._then(module)
        return spec  # type: ignore[no-any-return]


def install(wgpu: ModuleType) -> None:
    import softrhi.webgpu

    softrhi.webgpu.install()


class Output:
    """The picture that `-o` asks for."""

    def __init__(self, path: str) -> None:
        self._path, self._is_saved = path, False

    def save(self, frame: Any) -> None:
        import numpy as np
        import PIL.Image

        if frame.dtype != np.uint8:
            white = 1 if frame.dtype.kind == "f" else np.iinfo(frame.dtype).max
            frame = np.rint(np.nan_to_num(frame.astype(float) / white).clip(0, 1) * 255)
        picture = PIL.Image.fromarray(frame.astype(np.uint8))
        picture.convert("RGBA" if self._path.lower().endswith("png") else "RGB").save(self._path)
        self._is_saved = True

    def watch(self, offscreen: ModuleType) -> None:
        """Save each frame. rendercanvas's offscreen loop would return without drawing one."""
        canvas_class, canvases = offscreen.RenderCanvas, []
        create, draw, run = canvas_class.__init__, canvas_class.draw, offscreen.loop.run

        def create_and_keep(canvas: Any, *arguments: Any, **options: Any) -> None:
            create(canvas, *arguments, **options)
            canvases.append(canvas)

        def draw_and_save(canvas: Any) -> Any:
            if (frame := draw(canvas)) is not None:
                self.save(frame)
            return frame

        def run_and_draw() -> None:
            run()
            for canvas in canvases:
                canvas.draw()
            if not self._is_saved:  # a canvas only logs what goes wrong in a draw
                sys.exit(1)

        canvas_class.__init__, canvas_class.draw = create_and_keep, draw_and_save
        offscreen.loop.run = run_and_draw

    def report(self) -> None:
        if not self._is_saved:
            print(
                f"softrhi run: no offscreen canvas drew a frame for {self._path}", file=sys.stderr
            )


def run_hidden_file() -> None:
    """The environment may have a sitecustomize of its own."""
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    ours = sys.modules.pop(__name__)
    spec, sys.modules[__name__] = find_spec(__name__), ours
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(module_from_spec(spec))


sys.meta_path.insert(0, AfterImport("wgpu", install))
if path := os.environ.pop("SOFTRHI_RUN_OUTPUT", ""):
    output = Output(path)
    sys.meta_path.insert(0, AfterImport("rendercanvas.offscreen", output.watch))
    atexit.register(output.report)
run_hidden_file()
