"""`softrhi info`: what a bug report needs."""

import platform
from contextlib import suppress

import click

import softrhi as rhi

_PACKAGES = ("softrhi", "numpy", "numba", "llvmlite", "pillow", "wgpu")


@click.command()
def info() -> None:
    """Print the versions, CPU target, threads, limits and cache folder."""
    from importlib import metadata

    from softrhi.jit.cache import cache_folder
    from softrhi.jit.target import target

    versions = dict.fromkeys(_PACKAGES, "not installed")
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    versions["Python"] = f"{platform.python_version()} on {platform.platform()}"

    cpu = target()
    enabled = sorted(name[1:] for name in cpu.features.split(",") if name.startswith("+"))
    machine = {
        "CPU target": f"{cpu.cpu} ({cpu.triple})",
        "CPU features": " ".join(enabled) or "those of the target",
        "Threads": str(rhi.Device().threads),
    }
    limits = [(f"{value:,}", what) for what, value in rhi.limits.TABLE.items()]

    page = click.HelpFormatter(width=100)
    sections = {"Versions": versions.items(), "This machine": machine.items(), "Limits": limits}
    for title, rows in sections.items():
        with page.section(title):
            page.write_dl(list(rows))
    click.echo(f"{page.getvalue()}\nCache folder: {cache_folder()}")  # A path must not be wrapped.
