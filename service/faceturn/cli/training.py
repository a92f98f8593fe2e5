"""`faceturn prepare`, `train`, `export` and `evaluate`. Each imports its work only when run."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from faceturn.runtime.cores import usable_cores
from faceturn_training.command import plain_errors, train


def register(app: typer.Typer) -> None:
    for command in (prepare, train, export, evaluate):
        app.command(rich_help_panel="Training")(command)


def prepare(
    data: Annotated[
        list[Path], typer.Argument(help="Folders with a subfolder a person, manifests, or clips.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or a prepared one to add to.")],
    split: Annotated[str, typer.Option(help="Which rows of a manifest to read.")] = "train",
    every: Annotated[int, typer.Option(min=1, help="Take every n-th frame of a clip.")] = 5,
    quality: Annotated[int, typer.Option(min=1, max=100, help="The crops' JPEG quality.")] = 92,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Find, fit and crop the largest face of each picture, for training or evaluation."""
    with plain_errors():
        from faceturn_training.data import prepare as work
        from faceturn_training.data.shards import SKIPPED

        outcome = work.prepare(
            data, out, split=split, every=every, quality=quality, workers=workers or usable_cores()
        )
    typer.echo(f"Added {outcome.added} faces; {out} holds {outcome.total}.")
    if outcome.skipped:
        typer.echo(f"Skipped {outcome.skipped.total()}, listed in {out / SKIPPED}:")
    for reason, count in outcome.skipped.most_common():
        typer.echo(f"{count:7d}  {reason}")
    if not outcome.total:
        raise typer.Exit(1)


def export(
    run: Annotated[
        Path, typer.Argument(help="A run, a .safetensors file or a shipped checkpoint's name.")
    ],
    out: Annotated[Path, typer.Option(help="The bundle's folder, whose name is the model's.")],
) -> None:
    """Write a run's generators as an ONNX bundle, checked against PyTorch."""
    with plain_errors():
        from faceturn_export.bundle import export_bundle

        errors = export_bundle(run, out)
    for name, error in errors.items():
        typer.echo(f"{name}.onnx is within {error:.3%} of PyTorch")
    typer.echo(f"Wrote {out}. Serve it with: faceturn serve --models {out.resolve().parent}")


def evaluate(
    data: Annotated[Path, typer.Option(help="Prepared faces that no model was trained on.")],
    out: Annotated[Path, typer.Option(help="A folder for the report and the contact sheets.")],
    models: Annotated[
        Path | None, typer.Option(help="A folder of more bundles, one a subfolder.")
    ] = None,
    model: Annotated[
        list[str] | None, typer.Option(help="Only the models named. Default: all of them.")
    ] = None,
    trials: Annotated[int, typer.Option(min=1, help="The most trials of each task.")] = 200,
    recogniser: Annotated[
        Path | None, typer.Option(help="An ArcFace-style ONNX file. Default: the loss's own.")
    ] = None,
    recogniser_takes: Annotated[
        Literal["rgb", "bgr", "rgb255", "bgr255"],
        typer.Option(help="Its channel order; values are from -1 to 1, or from 0 to 255."),
    ] = "rgb",
    seed: Annotated[int, typer.Option(min=0, help="Chooses the trials.")] = 0,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Measure likeness, pose, expression and rank-1 of models, beside the bare warp."""
    with plain_errors():
        from faceturn_training.evaluate import run
        from faceturn_training.evaluate.recognisers import ArcFace, Dlib

        report = run.evaluate(
            data,
            out,
            ArcFace(recogniser, recogniser_takes) if recogniser else Dlib(),
            models=models,
            names=model or (),
            count=trials,
            seed=seed,
            workers=workers or usable_cores(),
        )
    typer.echo(f"{report}\n\nThe report and the contact sheets are in {out}.")
