"""The `faceturn` command. Each subcommand imports what it needs when it runs."""

from importlib.metadata import entry_points

import typer

import faceturn


def create_app() -> typer.Typer:
    # Here, as training takes `cli.errors` to machines without the service's packages.
    from faceturn.cli import augmenting, pictures, service

    app = typer.Typer(
        help=faceturn.__doc__,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (
        service.serve,
        pictures.reenact,
        pictures.interpolate,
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
