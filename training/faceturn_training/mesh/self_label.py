"""Let the half-trained network label the real turned heads that nothing else could."""

from collections.abc import Sequence

import numpy as np
import torch

from faceturn.arrays import Floats, Pixels
from faceturn.faces.mesh import MARGIN, MESH_SIZE, mesh_window
from faceturn.geometry.window import Window
from faceturn_training.data.augment import mirrored_points
from faceturn_training.mesh.network import WideMesh
from faceturn_training.mesh.views import VIEW_MARGIN, VIEW_SIZE


def self_label(network: WideMesh, pictures: Sequence[Pixels]) -> list[Floats | None]:
    """The mean of a reading and its mirror image's, where both are confident and they agree."""
    windows = [Window(VIEW_SIZE / 2, VIEW_SIZE / 2, VIEW_SIZE * MARGIN / VIEW_MARGIN)] * len(
        pictures
    )
    for _ in range(3):
        cuts = np.stack([w.cut(p, MESH_SIZE) for w, p in zip(windows, pictures, strict=True)])
        points, logits = _read(network, cuts)
        twins, twin_logits = _read(network, cuts[:, :, ::-1].copy())
        twins = mirrored_points(twins, MESH_SIZE)
        means = [
            w.to_photo(p, MESH_SIZE) for w, p in zip(windows, (points + twins) / 2, strict=True)
        ]
        windows = list(map(mesh_window, means))
    apart = np.linalg.norm((points - twins)[..., :2], axis=2).mean(1)
    sure = (np.minimum(logits, twin_logits)[:, 0] > 1) & (apart < 0.025 * MESH_SIZE)
    return [mean if is_sure else None for mean, is_sure in zip(means, sure, strict=True)]


@torch.no_grad()
def _read(network: WideMesh, cuts: Pixels) -> tuple[Floats, Floats]:
    device = network.points.weight.device
    answers = [network(chunk.to(device)) for chunk in torch.from_numpy(cuts).split(256)]
    points, logits = (torch.cat(parts).cpu().numpy() for parts in zip(*answers, strict=True))
    return points, logits
