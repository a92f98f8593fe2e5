"""`faceturn experiment`: the papers' studies."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from faceturn.choices import DeviceChoice
from faceturn.settings import EngineSettings
from faceturn_training.cli.errors import training_errors
from faceturn_training.cli.options import (
    Assignments,
    Device,
    Models,
    Names,
    RecogniserFile,
    RecogniserTakes,
    Trials,
    Workers,
    data_workers,
)

Data = Annotated[Path, typer.Option(help="Prepared faces to train on.")]
HeldOut = Annotated[Path, typer.Option(help="Prepared faces of other people, to measure on.")]
Out = Annotated[Path, typer.Option(help="A new folder, or that of a study to go on with.")]
Seeds = Annotated[int, typer.Option(min=1, help="How many times each variant is trained.")]
Steps = Annotated[int, typer.Option(min=1, help="Steps for each run.")]


def create_app(export: Callable[[Path, Path], object]) -> typer.Typer:
    """`export` makes a bundle of a run. It is handed in, as training cannot import the exporter."""
    app = typer.Typer(
        help="Rerun the papers' experiments.",
        no_args_is_help=True,
        context_settings={"obj": export},
    )
    for command in verification, ablations, guidance, quality, swaps:
        app.command()(command)
    return app


def verification(
    photos: Annotated[Path, typer.Argument(help="The training set R: a subfolder a person.")],
    pairs: Annotated[
        list[Path],
        typer.Option(help="A list of pairs, CFP's Split/FP or FF, or a folder of other people."),
    ],
    out: Out,
    steps: Steps = 20_000,
    seeds: Seeds = 3,
    assignments: Assignments = None,
    models: Models = None,
    model: Annotated[str | None, typer.Option(help="The model that augments.")] = None,
    device: Annotated[DeviceChoice, typer.Option()] = "auto",
    workers: Workers = None,
) -> None:
    """PFA-GAN: train a recogniser with and without Aug-S1, S2 and S3, and verify pairs."""
    with training_errors():
        from faceturn_training.experiments import verification as study
        from faceturn_training.trainer.schedule import TrainingBudget
        from faceturn_training.trainer.start import RunConfig

        budget, count = TrainingBudget(steps), data_workers(workers)
        config = RunConfig("arcface", photos, out, budget, assignments or (), device, count)
        engine = EngineSettings(device=device, models=models, threads=1)
        report = study.verification(config, pairs, seeds=seeds, model=model, engine=engine)
    typer.echo(report)


def ablations(
    context: typer.Context,
    data: Data,
    held_out: HeldOut,
    out: Out,
    steps: Steps = 20_000,
    seeds: Seeds = 3,
    assignments: Assignments = None,
    trials: Trials = 1000,
    recogniser: RecogniserFile = None,
    recogniser_takes: RecogniserTakes = "rgb",
    device: Device = "auto",
    workers: Workers = None,
) -> None:
    """DGPR: train dgpr-paper whole and with each part left out, and measure rank-1 by yaw."""
    with training_errors():
        from faceturn_training.evaluate.recognisers import open_recogniser
        from faceturn_training.experiments import ablations as study
        from faceturn_training.experiments.comparison import Comparison
        from faceturn_training.trainer.schedule import TrainingBudget
        from faceturn_training.trainer.start import RunConfig

        comparison = Comparison(
            held_out, out, seeds, trials, open_recogniser(recogniser, recogniser_takes), context.obj
        )
        values, count = assignments or (), data_workers(workers)
        config = RunConfig("dgpr-paper", data, out, TrainingBudget(steps), values, device, count)
        typer.echo(study.ablations(comparison, config))


def guidance(
    context: typer.Context,
    system: Annotated[
        Literal["pfa", "dgpr", "pfa-repair", "dgpr-repair"],
        typer.Argument(help="The guided preset."),
    ],
    data: Data,
    held_out: HeldOut,
    out: Out,
    minutes: Annotated[float, typer.Option(min=0.001, help="Minutes for each run.")] = 30,
    clock: Annotated[
        Literal["wall", "cpu"],
        typer.Option(help="cpu counts the trainer's own CPU time, for a shared machine."),
    ] = "wall",
    seeds: Seeds = 3,
    assignments: Assignments = None,
    set_guided: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="As --set, which is for the paper's preset."),
    ] = None,
    trials: Trials = 200,
    recogniser: RecogniserFile = None,
    recogniser_takes: RecogniserTakes = "rgb",
    device: Device = "auto",
    workers: Workers = None,
) -> None:
    """Train a guided preset and its paper's for the same time, and compare them."""
    with training_errors():
        from faceturn_training.evaluate.recognisers import open_recogniser
        from faceturn_training.experiments import guidance as study
        from faceturn_training.experiments.comparison import Comparison
        from faceturn_training.trainer.schedule import TrainingBudget
        from faceturn_training.trainer.start import RunConfig

        # The CPU clock would not count a worker's time.
        count, now = (0, time.process_time) if clock == "cpu" else (workers, time.monotonic)
        budget, count = TrainingBudget(minutes=minutes), data_workers(count)
        guided, unguided = (
            RunConfig(preset, data, out, budget, values or (), device, count, clock=now)
            for preset, values in (
                (system, set_guided),
                (system.removesuffix("-repair") + "-paper", assignments),
            )
        )
        comparison = Comparison(
            held_out, out, seeds, trials, open_recogniser(recogniser, recogniser_takes), context.obj
        )
        typer.echo(study.guidance(comparison, guided, unguided))


def quality(
    held_out: HeldOut,
    out: Annotated[Path, typer.Option(help="A folder for the report.")],
    features: Annotated[
        Literal["resnet50", "inception"],
        typer.Option(help="The feature network. inception needs the package torch-fidelity."),
    ] = "resnet50",
    models: Models = None,
    model: Names = None,
    trials: Trials = 10_000,
) -> None:
    """FID and Inception Score of frontalized faces, against real frontal ones."""
    with training_errors():
        from faceturn_training.experiments import quality as study

        typer.echo(study.quality(held_out, out, features, models, model or (), trials))


def swaps(
    weights: Annotated[Path, typer.Argument(help="A run, a checkpoint, pfa or dgpr.")],
    held_out: HeldOut,
    batches: Annotated[int, typer.Option(min=1, help="Of eight samples, for each painter.")] = 12,
) -> None:
    """Give a painter another face's codes, or a blank sketch, and measure what that costs."""
    with training_errors():
        from faceturn_training.data.prepared import Prepared
        from faceturn_training.experiments.swaps import report, swap_losses

        typer.echo(report(swap_losses(weights, Prepared.open(held_out), batches)))
