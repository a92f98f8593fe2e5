"""What a run shows of itself: a progress bar, lines of figures, TensorBoard and sample grids."""

import time
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Self

import cv2
import torch
from rich.console import Console
from rich.progress import Progress
from torch import Tensor
from torch.utils.tensorboard import SummaryWriter

from faceturn.arrays import Pixels
from faceturn.files import write_atomically
from faceturn_training.trainer.checkpoint import Record

REPORT_SECONDS = 10


class Monitor:
    """Losses stay on the device between reports, because reading one waits for the GPU."""

    def __init__(self, run: Path, record: Record) -> None:
        self._run = run
        self._bar = Progress(transient=True, disable=not Console().is_terminal)
        self._task = self._bar.add_task("Starting", total=1)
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

    def add(self, record: Record, losses: Mapping[str, Tensor], waited: float) -> None:
        self._bar.update(self._task, completed=record.spent, description=f"Step {record.step}")
        self._waited += waited
        for name, loss in losses.items():
            self._losses[name].append(loss)

    def due(self) -> bool:
        return time.monotonic() - self._since >= REPORT_SECONDS

    def report(self, record: Record, rate: float) -> dict[str, float]:
        """Show and return each loss's mean since the last report."""
        means = {name: float(torch.stack(got).float().mean()) for name, got in self._losses.items()}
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
        print(f"{record.spent:4.0%} {record.seconds:5.0f} s  {line}", flush=True)
        return means

    def show(self, grid: Pixels, step: int) -> None:
        _, jpeg = cv2.imencode(".jpg", cv2.cvtColor(grid, cv2.COLOR_RGB2BGR))
        for path in self._run / "samples" / f"{step:07d}.jpg", self._run / "latest.jpg":
            write_atomically(path, jpeg.tobytes())
