"""A system small enough to test the loop with: it learns to invert a thumbnail's colours.

Run as a script, it is `python -m faceturn_training` with the preset `toy`.
"""

from dataclasses import dataclass
from itertools import count

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader

from faceturn_training.trainer.recipe import Graph, Recipe


@dataclass(frozen=True)
class Toy:
    batch: int = 4
    rate: float = 0.02
    ema_images: float = 40
    width: int = 8
    betas: tuple[float, float] = (0.9, 0.99)
    fault: str = ""
    mixes_rows: bool = False

    def build(self, device, training):
        return ToyRecipe(self)


class ToyPainter(nn.Module):
    def __init__(self, preset):
        super().__init__()
        self.mixes_rows = preset.mixes_rows
        self.layers = nn.Sequential(
            nn.Conv2d(3, preset.width, 3, padding=1),
            nn.BatchNorm2d(preset.width),
            nn.Conv2d(preset.width, 3, 3, padding=1),
        )

    def forward(self, picture):
        return self.layers(picture.mean(0).expand_as(picture) if self.mixes_rows else picture)


class Thumbnails:
    def __init__(self, data):
        self.data = data

    def __getitem__(self, index):
        pixels = self.data[index % len(self.data)].pixels[::16, ::16]
        return torch.tensor(pixels).permute(2, 0, 1) / 255


class ToyRecipe(Recipe):
    def __init__(self, preset):
        self.preset = preset
        self.generators = nn.ModuleDict({"painter": ToyPainter(preset)})
        self.generators.to(memory_format=torch.channels_last)
        self.critics = nn.ModuleDict({"critic": nn.Conv2d(3, 1, 3)})
        adam = torch.optim.Adam(self.generators.parameters(), preset.rate, preset.betas, fused=True)
        self.optimisers = {"generators": adam}

    def batches(self, data, seed, workers):
        """The same batch every time, so that a resumed run can equal an unbroken one."""
        rows = (range(self.preset.batch) for _ in count())
        loader = DataLoader(Thumbnails(data), batch_sampler=rows, num_workers=workers)
        for number, batch in enumerate(loader):
            if self.preset.fault == "data" and number == 3:
                raise ValueError("a bad sample")
            yield batch * (torch.nan if self.preset.fault == "nan" and number == 3 else 1)

    def step(self, batch):
        loss = (self.generators["painter"](batch) - (1 - batch)).square().mean()
        self.optimisers["generators"].zero_grad()
        loss.backward()
        self.optimisers["generators"].step()
        return {"pixels": loss.detach()}

    def preview(self, generators, data):
        drawn = generators["painter"](Thumbnails(data)[0][None])[0]
        return (drawn.clamp(0, 1) * 255).permute(1, 2, 0).numpy().astype(np.uint8)

    def graphs(self, generators):
        example = {"picture": torch.zeros(1, 3, 16, 16)}
        return {"painter": Graph(generators["painter"], example, ["inverse"])}

    def manifest(self):
        return {"system": "pfa", "size": 16}


if __name__ == "__main__":
    from faceturn_training.__main__ import app
    from faceturn_training.models.presets import PRESETS

    PRESETS["toy"] = Toy()
    app()
