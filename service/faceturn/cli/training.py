"""`faceturn prepare`, `train`, `export` and `evaluate`. Each imports its work only when run."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from faceturn.scheduling.cores import usable_cores
from faceturn.settings import Landmarker
from faceturn_training.command import plain_errors, train

Models = Annotated[Path | None, typer.Option(help="A folder of more bundles, one a subfolder.")]
Names = Annotated[
    list[str] | None, typer.Option(help="Only the models named. Default: all of them.")
]
Trials = Annotated[int, typer.Option(min=1, help="The most trials of each task.")]
RecogniserFile = Annotated[
    Path | None, typer.Option(help="An ArcFace-style ONNX file. Default: the loss's own.")
]
RecogniserTakes = Annotated[
    Literal["rgb", "bgr", "rgb255", "bgr255"],
    typer.Option(help="Its channel order; values are from -1 to 1, or from 0 to 255."),
]


def register(app: typer.Typer) -> None:
    from faceturn.cli import experiments  # It shares this module's options.

    app.add_typer(experiments.app, name="experiment", rich_help_panel="Training")
    for command in (prepare, train, export, evaluate):
        app.command(rich_help_panel="Training")(command)


def prepare(
    data: Annotated[
        list[Path], typer.Argument(help="Folders with a subfolder a person, manifests, or clips.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder, or a prepared one to add to.")],
    split: Annotated[str, typer.Option(help="Which rows of a manifest to read.")] = "train",
    layout: Annotated[
        Literal["m2fpa", "cas-peal", "multi-pie", "cfp"] | None,
        typer.Option(help="Read people and poses from a published data set's file names."),
    ] = None,
    landmarker: Annotated[Landmarker, typer.Option(help="What fits the faces.")] = "mediapipe",
    device: Annotated[Literal["auto", "cpu", "cuda"], typer.Option(help="Where it runs.")] = "cpu",
    every: Annotated[int, typer.Option(min=1, help="Take every n-th frame of a clip.")] = 5,
    quality: Annotated[int, typer.Option(min=1, max=100, help="The crops' JPEG quality.")] = 92,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Find, fit and crop the largest face of each picture, for training or evaluation."""
    with plain_errors():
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
    models: Models = None,
    model: Names = None,
    trials: Trials = 200,
    recogniser: RecogniserFile = None,
    recogniser_takes: RecogniserTakes = "rgb",
    seed: Annotated[int, typer.Option(min=0, help="Chooses the trials.")] = 0,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one a core.")] = None,
) -> None:
    """Measure likeness, pose, expression and rank-1 of models, beside the bare warp."""
    with plain_errors():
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
