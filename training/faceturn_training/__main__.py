"""`python -m faceturn_training train`, for a machine that only trains."""

import typer

from faceturn_training.cli.train import train

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(train)


@app.callback()
def main() -> None:
    """Faceturn's trainer, without the service's dependencies."""


if __name__ == "__main__":
    app()
