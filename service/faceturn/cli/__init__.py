"""The `faceturn` command. Each subcommand imports what it needs when it runs."""

from importlib.metadata import entry_points, version
from typing import Annotated

import typer

import faceturn


def _show_version(is_wanted: bool) -> None:
    if is_wanted:
        typer.echo(f"faceturn {version('faceturn')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Typer hangs the options that come before a command on a callback."""


def create_app() -> typer.Typer:
    # Here, as training takes `cli.errors` to machines without the service's packages.
    from faceturn.cli import augmenting, pictures, service

    app = typer.Typer(
        help=faceturn.__doc__,
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (
        service.serve,
        pictures.reenact,
        pictures.interpolate,
        pictures.animate,
        pictures.frontalize,
        pictures.analyze,
        service.check,
    ):
        app.command()(command)
    app.command(cls=augmenting.AugmentCommand)(augmenting.augment)
    for plugin in entry_points(group="faceturn.commands"):
        plugin.load()(app)
    return app


def main() -> None:
    create_app()()
