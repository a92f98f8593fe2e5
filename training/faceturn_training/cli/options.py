"""The options that several commands share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from faceturn.scheduling.cores import usable_cores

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
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Replace a value of the preset."),
]
Device = Annotated[str, typer.Option(help="auto, cpu, cuda or cuda:N.")]
Workers = Annotated[
    int | None, typer.Option(min=0, help="Data processes. Default: one less than the cores.")
]


def data_workers(asked: int | None) -> int:
    """Under torchrun, the machine's processes divide its cores."""
    cores = usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return max(cores - 1, 0) if asked is None else asked
