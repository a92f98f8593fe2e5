"""How a training command ends when it has not finished."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

from faceturn.cli.errors import plain_errors
from faceturn.errors import SetupError

if TYPE_CHECKING:
    from faceturn_training.trainer.checkpoint import Record

TRAIN_EXTRA = {"onnx", "onnxscript", "safetensors", "tensorboard", "torch", "huggingface_hub"}
TRAIN_EXTRA |= {"face_recognition_models", "filelock", "torchmetrics"}


@contextmanager
def training_errors() -> Iterator[None]:
    """As `plain_errors`, for a missing package of the `train` extra and a lack of memory too."""
    with plain_errors():
        try:
            yield
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in TRAIN_EXTRA:
                raise
            remedy = "In the checkout, run: pip install '.[train]'"
            raise SetupError(f"this needs {error.name}. {remedy}") from error
        except RuntimeError as error:
            # PyTorch has no class for running out of a CPU's memory.
            if "tried to allocate" not in str(error).lower():
                raise
            raise SetupError(f"Out of memory. Lower --batch or a --set size. {error}") from error


def exit_if_stopped(record: "Record") -> None:
    if record.spent < 1:
        typer.echo(f"Stopped at step {record.step}. Run the same command to go on.")
        raise typer.Exit(130)
