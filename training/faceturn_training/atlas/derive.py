"""How each place on a head differs, on average, from its broad colours."""

import cv2
import numpy as np
import torch

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.retarget import Target
from faceturn.geometry.warp.guide import Rig
from faceturn.geometry.warp.surface import COVER, FACING, PLACE
from faceturn_training.data.prepared import Portrait, Prepared
from faceturn_training.models.guided.layers import enlarge
from faceturn_training.models.guided.mean_texture import broad_colours

SIZE, FACES = 128, 1200


def derive(data: Prepared) -> Floats:
    """RGB x SIZE x SIZE ratios. A person with many photos counts for little more than others."""
    _, person, counts = np.unique(data.people, return_inverse=True, return_counts=True)
    odds = counts[person] ** -0.4 * (np.abs(data.poses[:, 1]) < 20)
    rows = np.random.default_rng(0).choice(len(data), FACES, p=odds / odds.sum())
    sums = np.sum([_sums(data[row]) for row in rows], axis=0)
    # Places that few pixels reach take after their neighbours.
    sums = np.stack([each + 0.2 * cv2.GaussianBlur(each, (0, 0), 1.5) + 1 for each in sums])
    return sums[:3] / sums[3:]


def _sums(portrait: Portrait) -> Floats:
    """The face's colours, then its broad colours, each summed by place."""
    head = fit_head(portrait.points)
    guide = Rig.fit(head, portrait.pixels, portrait.matte).guide(Target.of(head))
    colours = torch.from_numpy(portrait.pixels).permute(2, 0, 1)[None] / 255
    small = broad_colours(enlarge(colours, guide.maps.shape[-1]), torch.tensor(guide.maps)[None])
    both = torch.cat([colours, enlarge(small, colours.shape[-1])], 1)[0].numpy()
    weight = guide.canvas[FACING] * (guide.canvas[COVER] > 0.5) * portrait.matte
    x, y = np.rint((guide.canvas[PLACE] + 1) / 2 * (SIZE - 1)).astype(int)
    totals = [
        np.bincount((y * SIZE + x).ravel(), (each * weight).ravel(), SIZE**2) for each in both
    ]
    return np.reshape(totals, (-1, SIZE, SIZE))
