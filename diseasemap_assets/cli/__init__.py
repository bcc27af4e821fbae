"""The `diseasemap` command. Each command imports the API only when it runs, so that `--help` is instant."""

import os
from typing import Any

import click

from diseasemap_assets import __version__
from diseasemap_assets.plumbing.errors import safe_message

from .check import check
from .demo import demo
from .diff import diff
from .export import export
from .init import init
from .run import run
from .simulate import simulate
from .ui import ui


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except Exception as error:
            if os.environ.get("DISEASEMAP_DEBUG"):
                raise
            raise click.ClickException(safe_message(error)) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=Commands,
    commands=[demo, init, simulate, check, run, ui, diff, export],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="diseasemap")
def main() -> None:
    """Turn a biobank release into a map of diseases."""
