"""The `softrhi` command. A subcommand imports what is heavy only when it runs."""

import io
import sys
from typing import Any

import click

from softrhi.cli.bench import bench
from softrhi.cli.explain import explain
from softrhi.cli.info import info
from softrhi.cli.render import render
from softrhi.cli.run import run
from softrhi.cli.warm import warm
from softrhi.errors import Error


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands)
@click.version_option(package_name="softrhi")
def main() -> None:
    """A software rasterizer and offline renderer."""
    # On Windows a pipe takes a code page, which lacks most letters that a name may have.
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.errors == "strict":
        sys.stdout.reconfigure(errors="backslashreplace")


main.add_command(bench)
main.add_command(explain)
main.add_command(info)
main.add_command(render)
main.add_command(run)
main.add_command(warm)
