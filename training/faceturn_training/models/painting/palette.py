"""The painters' E_A. Its code ends in colours that it picks from the source itself."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn_training.models.codes import IDENTITY_CODE
from faceturn_training.models.guided.blocks import Encoder, from_bytes, zero_conv

# Where each colour is first sought, as shares of the crop: from its middle, and from its top.
# They are the face, the cheeks, the crown, the temples, long hair and the neck.
PLACES = (0.0, 0.5), (0.08, 0.57), (0.0, 0.2), (0.16, 0.3), (0.19, 0.66), (0.0, 0.77)
COLOURS = len(PLACES)
SPREAD, CELLS = 0.06, 32
SPAN = 1.8  # of black to white in the code, which leaves its bounds free


class PaletteEncoder(Encoder):
    def __init__(self) -> None:
        super().__init__(IDENTITY_CODE - 3 * COLOURS)
        self.fine, self.coarse = zero_conv(32, COLOURS), zero_conv(64, COLOURS, 3)
        steps = (torch.arange(CELLS) + 0.5) / CELLS
        across, down = torch.tensor(PLACES).T[..., None, None]
        apart = ((steps - 0.5).abs() - across).square() + (steps[:, None] - down).square()
        self.places = nn.Parameter((-apart / (2 * SPREAD**2)).clamp(min=-8))

    def forward(self, pictures: Tensor) -> Tensor:
        rgb = from_bytes(pictures)
        fine = self.features[:2](rgb * 2 - 1)
        coarse = self.features[2:4](fine)
        scores = F.interpolate(self.coarse(coarse), scale_factor=4.0, mode="bilinear")
        scores = (scores + self.fine(fine)).float() + self.places
        # A sum of products, as autocast would round a matrix product's colours.
        picks = scores.flatten(2).softmax(2)[:, :, None] * F.avg_pool2d(rgb, 4).flatten(2)[:, None]
        code = self.summary(self.features[4:](coarse)).float()
        return torch.cat([code, (picks.sum(3).flatten(1) - 0.5) * SPAN], 1)


def palette_of(code: Tensor) -> Tensor:
    """N x COLOURS x RGB, from codes that start with `a`."""
    colours = code[:, IDENTITY_CODE - 3 * COLOURS : IDENTITY_CODE]
    return (colours / SPAN + 0.5).unflatten(1, (COLOURS, 3))
