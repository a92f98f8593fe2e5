"""Serving, and checking a device before serving on it."""

import typer

from faceturn.cli.parameters import takes
from faceturn.cli.pictures import load_engine
from faceturn.settings import EngineSettings, ServerSettings


@takes(settings=ServerSettings)
def serve(*, settings: ServerSettings) -> None:
    """Start the HTTP service."""
    from faceturn.http.serve import serve

    serve(settings)


@takes()
def check(*, settings: EngineSettings) -> None:
    """Check that each network, alone and in batches, matches single runs on the CPU."""
    engine = load_engine(settings)
    from faceturn.runtime import parity

    results = list(parity.compare(engine.runtime, parity.record(engine.runtime, engine.warm_up)))
    typer.echo(f"Largest differences on {engine.runtime.device}, as shares of each output's range:")
    for each in results:
        typer.echo(
            f"{each.network:28} {each.precision}  single {each.single:.1e}  "
            f"batched {each.batched:.1e}  {'ok' if each.holds else 'DIFFERS'}"
        )
    if engine.catalog.unusable or not all(each.holds for each in results):
        raise typer.Exit(1)
