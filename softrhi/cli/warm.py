"""`softrhi warm`: fill the code cache ahead of time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from softrhi.cli.compiling import announce_compiling
from softrhi.cli.options import Picture, models_in, picture_options


@click.command(context_settings={"show_default": True})
@click.argument("models", nargs=-1, type=Path)
@picture_options
def warm(models: Sequence[Path], **options: Any) -> None:
    """Compile now what `render` would compile at its first run, as for a container image.

    After it, MODELS (files or folders) need no compiling with these options. Any other model needs
    only the shaders of its materials.
    """
    from softrhi.jit.cache import cache_folder
    from softrhi.scene import Renderer
    from softrhi.scene.frame import OUTPUTS

    if not _writable(cache_folder()):
        raise click.ClickException(f"{cache_folder()}: cannot write there; set SOFTRHI_CACHE_DIR")
    picture = Picture(**options)
    # A render starts on the merger's first tier, and a long one goes on to the second.
    renderers = [Renderer(specialize=tier) for tier in ("never", "always")]
    with announce_compiling() as notice:
        for model in (*models_in(models),) or (None,):
            scene = picture.load(model)
            for outputs in (OUTPUTS, ["depth"], ["object_id"]):  # Each has a pass of its own.
                for renderer in renderers:
                    renderer.render(scene, picture.settings(outputs, scene))
        _compile_common_materials()
    click.echo(f"{cache_folder()}: {notice.count} routines added")


def _writable(folder: Path) -> bool:
    import tempfile

    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def _compile_common_materials() -> None:
    """The translucent one brings in the kernel that sorts by depth."""
    import numpy as np

    from softrhi.scene import Material, Mesh, Scene, Texture, render

    corners, texel = np.eye(3), Texture(np.zeros((1, 1, 4), np.uint8))
    scene = Scene(
        Mesh(corners),
        Mesh(corners, normals=corners),
        Mesh(corners, None, Material(color_map=texel), normals=corners, uv=corners[:, :2]),
    )
    render(scene, (16, 16))
    scene.add(Mesh(corners, None, Material((1.0, 1.0, 1.0, 0.5)), normals=corners))
    render(scene, (16, 16))
