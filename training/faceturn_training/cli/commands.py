"""`faceturn prepare` and `evaluate`, and adding them and `train` to the `faceturn` command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from faceturn.choices import DeviceChoice, Landmarker
from faceturn.scheduling.cores import usable_cores
from faceturn_training.cli.errors import training_errors
from faceturn_training.cli.options import Models, Names, RecogniserFile, RecogniserTakes, Trials
from faceturn_training.cli.train import train


def register(app: typer.Typer) -> None:
    for command in (prepare, train, evaluate):
        app.command(rich_help_panel="Training")(command)


def prepare(
    data: Annotated[
        list[Path], typer.Argument(help="Folders with a subfolder a person, manifests, or clips.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or a prepared one to add to.")],
    split: Annotated[
        str, typer.Option(help="Which part of a manifest, or of M2FPA, to read.")
    ] = "train",
    layout: Annotated[
        Literal["m2fpa", "cas-peal", "multi-pie", "cfp"] | None,
        typer.Option(help="Read people and poses from a published data set's file names."),
    ] = None,
    landmarker: Annotated[Landmarker, typer.Option(help="What fits the faces.")] = "mediapipe",
    device: Annotated[DeviceChoice, typer.Option(help="Where it runs.")] = "cpu",
    every: Annotated[int, typer.Option(min=1, help="Take every n-th frame of a clip.")] = 5,
    quality: Annotated[int, typer.Option(min=1, max=100, help="The crops' JPEG quality.")] = 92,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Find, fit and crop the largest face of each picture, for training or evaluation."""
    with training_errors():
        from faceturn_training.data import prepare as work
        from faceturn_training.data.shards import SKIPPED

        outcome = work.prepare(
            data,
            out,
            split=split,
            every=every,
            quality=quality,
            workers=workers or usable_cores(),
            layout=layout,
            landmarker=landmarker,
            device=device,
        )
    if outcome.removed:
        typer.echo(
            f"Removed {outcome.removed} damaged faces. Preparing their photos restores them."
        )
    typer.echo(f"Added {outcome.added} faces; {out} holds {outcome.total}.")
    for name, count in outcome.other_splits.items():
        typer.echo(f"Left out {count} of the split {name!r}.")
    if outcome.skipped:
        typer.echo(f"Skipped {outcome.skipped.total()}, listed in {out / SKIPPED}:")
    for reason, count in outcome.skipped.most_common():
        typer.echo(f"{count:7d}  {reason}")
    if not outcome.total:
        raise typer.Exit(1)


def evaluate(
    data: Annotated[Path, typer.Option(help="Prepared faces that no model was trained on.")],
    out: Annotated[Path, typer.Option(help="A folder for the report and the contact sheets.")],
    models: Models = None,
    model: Names = None,
    trials: Trials = 200,
    recogniser: RecogniserFile = None,
    recogniser_takes: RecogniserTakes = "rgb",
    seed: Annotated[int, typer.Option(min=0, help="Chooses the trials.")] = 0,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Measure likeness, pose, expression and rank-1 of models, beside the bare warp."""
    with training_errors():
        from faceturn_training.evaluate import run
        from faceturn_training.evaluate.recognisers import open_recogniser

        report = run.evaluate(
            data,
            out,
            open_recogniser(recogniser, recogniser_takes),
            models=models,
            names=model or (),
            count=trials,
            seed=seed,
            workers=workers or usable_cores(),
        )
    typer.echo(f"{report}\n\nThe report and the contact sheets are in {out}.")
