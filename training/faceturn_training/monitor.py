"""What a run shows of itself: a progress bar or plain lines, TensorBoard, and sample grids."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import cv2
import torch
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from faceturn.arrays import Pixels
from faceturn_training.checkpoint import Record
from faceturn_training.files import write_atomically

BAR_SECONDS, LINE_SECONDS = 2, 10


class Monitor:
    """Losses stay on the device between reports, because reading one waits for the GPU."""

    def __init__(self, run: Path, record: Record) -> None:
        self._run = run
        console = Console()
        self._live = console.is_terminal
        columns = BarColumn(20), TaskProgressColumn(), TimeRemainingColumn(), "{task.description}"
        self._bar = Progress(*columns, console=console, disable=not self._live)
        self._task = self._bar.add_task("starting", total=1)
        # Purging hides what a killed run logged after its last checkpoint.
        self._board = SummaryWriter(str(run / "tensorboard"), purge_step=record.step + 1)
        self._losses: dict[str, list[Tensor]] = defaultdict(list)
        self._waited = 0.0
        self._since, self._images = time.monotonic(), record.images

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._board.close()
        self._bar.stop()

    def add(self, losses: Mapping[str, Tensor], waited: float) -> None:
        self._waited += waited
        for name, loss in losses.items():
            self._losses[name].append(loss)

    def due(self) -> bool:
        return time.monotonic() - self._since >= (BAR_SECONDS if self._live else LINE_SECONDS)

    def report(self, record: Record, rate: float) -> dict[str, float]:
        """Show and return each loss's mean since the last report."""
        means = {name: float(torch.stack(all).float().mean()) for name, all in self._losses.items()}
        if not means:
            return means
        now = time.monotonic()
        speed = (record.images - self._images) / (now - self._since)
        waiting = self._waited / (now - self._since)
        self._losses.clear()
        self._waited, self._since, self._images = 0.0, now, record.images

        figures = {"run/pictures_a_second": speed, "run/data_wait": waiting, "run/rate": rate}
        for tag, value in (figures | {f"loss/{name}": means[name] for name in means}).items():
            self._board.add_scalar(tag, value, record.step)
        line = f"step {record.step}  {speed:.1f} pictures/s  data wait {waiting:.0%}  "
        line += "  ".join(f"{name} {mean:.4g}" for name, mean in sorted(means.items()))
        spent = record.budget.spent(record.step, record.seconds)
        self._bar.update(self._task, completed=spent, description=line)
        if not self._live:
            print(f"{spent:4.0%} {record.seconds:5.0f} s  {line}", flush=True)
        return means

    def show(self, grid: Pixels, step: int) -> None:
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(grid, cv2.COLOR_RGB2BGR))
        for path in self._run / "samples" / f"{step:07d}.jpg", self._run / "latest.jpg":
            write_atomically(path, jpeg.tobytes())
