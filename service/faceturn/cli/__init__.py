"""The `faceturn` command. Each subcommand imports what it needs when it runs."""

import typer

import faceturn
from faceturn.cli import augmenting, pictures, service, training


def create_app() -> typer.Typer:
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
    training.register(app)
    return app


def main() -> None:
    create_app()()
