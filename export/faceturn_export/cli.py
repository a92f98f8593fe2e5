"""`faceturn export`, and the experiments, which export what they train."""

from pathlib import Path
from typing import Annotated

import typer

from faceturn_training.cli import experiments
from faceturn_training.cli.errors import training_errors


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel="Training")(export)
    app.add_typer(experiments.create_app(_export), name="experiment", rich_help_panel="Training")


def export(
    run: Annotated[
        Path, typer.Argument(help="A run, a .safetensors file or a shipped checkpoint's name.")
    ],
    out: Annotated[Path, typer.Option(help="The bundle's folder, whose name is the model's.")],
) -> None:
    """Write a run's generators as an ONNX bundle, checked against PyTorch."""
    with training_errors():
        errors = _export(run, out)
    for name, error in errors.items():
        typer.echo(f"{name}.onnx is within {error:.3%} of PyTorch")
    typer.echo(f"Wrote {out}. Serve it with: faceturn serve --models {out.resolve().parent}")


def _export(run: Path, out: Path) -> dict[str, float]:
    from faceturn_export.bundle import export_bundle  # It loads PyTorch, which --help must not.

    return export_bundle(run, out)
