"""`faceturn augment`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from faceturn.augment.options import AugmentOptions
from faceturn.augment.processes import WORKERS_A_GPU, default_workers, on_chosen_device
from faceturn.augment.run import augment_folder
from faceturn.cli.parameters import takes
from faceturn.scheduling.process import tune_process
from faceturn.settings import EngineSettings

_LINE_SECONDS = 10


class AugmentCommand(TyperCommand):
    """Typer has no option whose value may be left out, so a bare `--ray` is given one here."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        filled = [
            "--ray=local" if word == "--ray" and following.startswith("-") else word
            for word, following in zip(args, [*args[1:], "-"], strict=False)
        ]
        return super().parse_args(ctx, filled)


@takes(AugmentOptions)
def augment(
    folder: Annotated[Path, typer.Argument(help="Photos, in a subfolder for each person.")],
    *,
    out: Annotated[Path, typer.Option("--out", "-o", help="A new folder, or a run to resume.")],
    workers: Annotated[
        int | None,
        typer.Option(
            min=1, help=f"Processes; by default one a core, and on a GPU up to {WORKERS_A_GPU}."
        ),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="[ADDRESS]", help="Run on Ray Data: at an address, or a local Ray."),
    ] = None,
    options: AugmentOptions,
    settings: EngineSettings,
) -> None:
    """Add new poses of each photo to a data set, for training a recogniser."""
    tune_process(settings)
    if not ray:
        settings = on_chosen_device(settings)
        workers = workers or default_workers(settings.device)
    try:
        with _progress() as show:
            summary = augment_folder(folder, out, options, settings, workers, ray, show)
    except KeyboardInterrupt:
        typer.echo("Stopped. Run the same command to go on.", err=True)
        raise typer.Exit(130) from None
    typer.echo(f"{out} holds {summary.originals} originals and {summary.new} new pictures.")
    if summary.skipped:
        typer.echo(f"Skipped {summary.skipped.total()}, listed in {out / summary.manifest.name}:")
    for reason, count in summary.skipped.most_common():
        typer.echo(f"{count:7d}  {reason}")
    if len(summary.models) > 1:
        typer.echo(f"The new pictures are from {len(summary.models)} models; see the manifest.")
    if not summary.new:
        raise typer.Exit(1)


@contextmanager
def _progress() -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and now and then a line anywhere else."""
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, due = Console(stderr=True), 0.0
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, transient=True)
    task = bar.add_task("Augmenting", total=None)

    def line(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due or done == total:
            due = time.monotonic() + _LINE_SECONDS
            typer.echo(f"{done} of {total} files done", err=True)

    if not console.is_terminal:
        yield line
        return
    with bar:
        yield lambda done, total: bar.update(task, completed=done, total=total)
