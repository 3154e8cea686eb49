"""`softrhi explain`: what a render state does, and how each engine and WebGPU write it."""

import os
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

import softrhi as rhi


def _properties(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, Any]:
    properties: dict[str, Any] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise click.BadParameter(f"expected NAME=VALUE, not {pair!r}")
        properties[name] = value
        with suppress(ValueError):
            properties[name] = int(value, 0)
    return properties


@click.command()
@click.argument("words", metavar="[STATE]", nargs=-1)
@click.option(
    "-p",
    "--property",
    "properties",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_properties,
    help="The value of a ShaderLab [_Property] or a C++ constant. Repeatable.",
)
@click.option("--pass", "chosen", metavar="NAME", help="Only this pass, by name or index.")
@click.option("--reversed-z", is_flag=True, help="Write WebGPU's state for a far plane at 0.")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the blend state over test images, into this file.",
)
@click.option(
    "--all",
    "chart",
    is_flag=True,
    help="Draw every pair of source and destination factors, into factors.png or -o.",
)
def explain(
    words: tuple[str, ...],
    properties: dict[str, Any],
    chosen: str | None,
    reversed_z: bool,
    output: Path | None,
    chart: bool,
) -> None:
    """Explain a render state.

    STATE is a preset name, ShaderLab text, Unreal's TStatic...State text, a file, or - for
    standard input.
    """
    from softrhi.cli.report import describe

    if not words and not chart:
        raise click.UsageError('give a state, such as "Blend One One" or a .shader file, or --all')
    with warnings.catch_warnings(record=True, action="always") as cautions:
        states = _states(" ".join(words), properties, chosen) if words else {}
    for caution in cautions:
        click.echo(f"Warning: {caution.message}", err=True)
    if states:
        click.echo("\n\n".join(describe(*titled, reversed_z) for titled in states.items()))
    if chart or output:
        from softrhi.cli import sheets

        output = output or Path("factors.png")
        picture = sheets.factor_chart() if chart else sheets.state_sheet(states)
        try:
            picture.save(output)
        except (OSError, ValueError) as error:
            raise rhi.FileError(f"cannot write {output}: {error}") from None
        click.echo(f"Wrote {output}", err=True)


def _states(source: str, properties: dict[str, Any], chosen: str | None) -> dict[str, Any]:
    """By title. Text that sets only blending or a sampler is explained as only that."""
    from softrhi.dialects.shaderlab.reader import read_file
    from softrhi.dialects.specs import is_unreal

    text = source
    if source == "-":
        text = click.open_file("-", encoding="utf-8", errors="replace").read()
    elif source.lower().endswith(".shader") or os.path.isfile(source):
        text = read_file(source)

    if is_unreal(text) or "{" not in text:
        with suppress(rhi.Error):
            return {"": rhi.blend_state(text, properties)}
        with suppress(rhi.Error):
            return {"": rhi.sampler_state(text, properties)}
        return {"": rhi.render_state(text, properties)}

    shader = rhi.shaderlab.parse(text, properties)
    for note in shader.notes:
        warnings.warn(note, stacklevel=1)
    passes = {
        f"Pass {index}{f' {state.name!r}' * bool(state.name)}, queue {state.queue}": state
        for index, state in enumerate(shader)
        if chosen is None or chosen.lower() in (str(index), state.name.lower())
    }
    if not shader.passes:
        raise rhi.ValidationError("the shader has no pass of its own, only UsePass or Fallback")
    if not passes:
        known = ", ".join(state.name or str(index) for index, state in enumerate(shader))
        raise rhi.ValidationError(f"there is no pass {chosen!r}; the passes are {known}")
    return passes
