"""Random crops of cut-outs, as varied as the photos that the service meets. Runs on the device."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from faceturn.faces.mesh import BROW, CHIN, MARGIN, MESH_SIZE
from faceturn_training.mesh.views import VIEW_SIZE


@dataclass(frozen=True)
class Batch:
    pixels: Tensor  # N x MESH_SIZE x MESH_SIZE x RGB, 0 to 255
    points: Tensor  # N x 478 x 3
    has_face: Tensor  # N: false where the crop is empty or far off the face
    mirrored: Tensor  # N


class Augmenter:
    def __init__(self, scenes: Tensor, mirror: Tensor) -> None:
        """`scenes` are N x height x width x RGB bytes; `mirror` is each point's twin."""
        self._scenes, self._mirror = scenes.permute(0, 3, 1, 2).float() / 255, mirror
        self._device = scenes.device
        steps = (torch.arange(MESH_SIZE) + 0.5) / MESH_SIZE - 0.5
        self._grid = (steps[None] + 1j * steps[:, None]).to(self._device)

    def __call__(self, cutouts: Tensor, points: Tensor, keep_scene: Tensor) -> Batch:
        """`keep_scene` is each cut-out's chance of keeping the background that it came with."""
        self._count = len(cutouts)
        flat = torch.complex(points[..., 0], points[..., 1])
        centre, frame = self._jittered(*_upright_window(flat))
        astray, empty = self._chance(0.05), self._chance(0.03)
        away = torch.polar(self._uniform(0.42, 0.7), self._uniform(0, math.tau))
        centre = centre + astray * away * frame
        mirrored = self._chance(0.5)

        grid = torch.where(mirrored[:, None, None], self._grid.flip(1), self._grid)
        places = centre[:, None, None] + frame[:, None, None] * grid
        places = self._cropped_tight(torch.view_as_real(places), points)
        person = _sample(cutouts.permute(0, 3, 1, 2).float(), places * (2 / VIEW_SIZE) - 1) / 255
        kept = self._uniform(0, 1) < keep_scene
        alpha = torch.maximum(person[:, 3:], _each(kept).float()) * _each(~empty) * self._unhidden()
        pixels = self._degraded(torch.lerp(self._scene(), self._relit(person[:, :3]), alpha))

        cut = (flat - centre[:, None]) / frame[:, None]
        depth = (points[..., 2] - points[..., 2].mean(1, keepdim=True)) / _length(frame)[:, None]
        across = torch.where(mirrored[:, None], -cut.real, cut.real)
        moved = torch.stack([across + 0.5, cut.imag + 0.5, depth], 2) * MESH_SIZE
        moved = torch.where(mirrored[:, None, None], moved[:, self._mirror], moved)
        return Batch(pixels.permute(0, 2, 3, 1) * 255, moved, ~(astray | empty), mirrored)

    def _uniform(self, low: float, high: float, *shape: int) -> Tensor:
        return torch.empty(self._count, *shape, device=self._device).uniform_(low, high)

    def _normal(self, spread: float, *shape: int) -> Tensor:
        return torch.empty(self._count, *shape, device=self._device).normal_(0, spread)

    def _chance(self, share: float) -> Tensor:
        return self._uniform(0, 1) < share

    def _jittered(self, centre: Tensor, frame: Tensor) -> tuple[Tensor, Tensor]:
        """Most crops come from an earlier mesh; the rest are as rough as a detector's box."""
        rough = 1 + 2.0 * self._chance(0.3)
        shift = torch.view_as_complex(self._normal(0.028, 2)) * rough
        change = torch.polar((self._normal(0.05) * rough).exp(), self._normal(0.13) * rough)
        return centre + shift * frame, frame * change

    def _cropped_tight(self, places: Tensor, points: Tensor) -> Tensor:
        """Repeat the edge beyond a box close to the face, as a cut from a tight photo does."""
        low, high = points[..., :2].amin(1), points[..., :2].amax(1)
        room = self._uniform(-8, 45, 2, 2) + 1000 * ~self._chance(0.2)[:, None, None]
        return places.clamp((low - room[:, 0])[:, None, None], (high + room[:, 1])[:, None, None])

    def _scene(self) -> Tensor:
        """A piece of a background, or a plain wall."""
        chosen = torch.randint(len(self._scenes), (self._count,), device=self._device)
        frame = torch.polar(self._uniform(0.3, 1.8), self._normal(0.4))
        grid = torch.view_as_real(frame[:, None, None] * self._grid) + self._uniform(
            -0.5, 0.5, 1, 1, 2
        )
        wall = self._uniform(0, 1, 1, 1, 1) + self._normal(0.06, 3, 1, 1)
        plain = _each(self._uniform(-1.5, 1.8).clamp(0, 1))
        return self._relit(_sample(self._scenes[chosen], grid) * (1 - plain) + wall * plain)

    def _unhidden(self) -> Tensor:
        """Zero inside an ellipse, for a quarter of the crops: a hand, a microphone, a shoulder."""
        centre = torch.view_as_complex(self._uniform(-0.4, 0.4, 1, 1, 2))
        turn = torch.polar(self._uniform(1, 1, 1, 1), self._uniform(0, math.tau, 1, 1))
        local = torch.view_as_real((self._grid - centre) * turn) / self._uniform(0.02, 0.2, 1, 1, 2)
        return (local.square().sum(3)[:, None] > 1) | _each(self._chance(0.75))

    def _relit(self, colours: Tensor) -> Tensor:
        strength = self._uniform(0, 1.3, 1, 1, 1)
        light = functional.interpolate(self._normal(0.35, 1, 4, 4), MESH_SIZE, mode="bilinear")
        gain = light + self._normal(0.12, 3, 1, 1) + self._normal(0.35, 1, 1, 1) - 0.15
        gamma = (self._normal(0.35, 1, 1, 1) * strength).exp()
        return (colours.clamp(1e-3, 1) ** gamma * (gain * strength).exp()).clamp(0, 1)

    def _degraded(self, colours: Tensor) -> Tensor:
        saturation = self._uniform(0.6, 1.4) * self._chance(0.9)
        colours = torch.lerp(
            colours.mean(1, keepdim=True).expand_as(colours), colours, _each(saturation)
        )
        for factor, share in ((2, 0.3), (4, 0.12)):
            small = functional.avg_pool2d(colours, factor)
            blurred = functional.interpolate(small, MESH_SIZE, mode="bilinear")
            colours = torch.where(_each(self._chance(share)), blurred, colours)
        haze = self._uniform(-0.5, 0.3, 1, 1, 1).clamp(min=0)
        noise = torch.randn_like(colours) * self._uniform(-0.03, 0.04, 1, 1, 1).clamp(min=0)
        return (colours * (1 - haze) + 0.6 * haze + noise).clamp(0, 1)


def _upright_window(flat: Tensor) -> tuple[Tensor, Tensor]:
    """`mesh_window` for a batch: each centre, and its side and roll as one complex number."""
    down = flat[:, CHIN] - flat[:, BROW]
    turn = torch.complex(down.imag, -down.real) / _length(down)
    level = torch.view_as_real(flat / turn[:, None])
    low, high = level.amin(1), level.amax(1)
    return torch.view_as_complex(low + high) / 2 * turn, (high - low).amax(1) * MARGIN * turn


def _length(vectors: Tensor) -> Tensor:
    return torch.view_as_real(vectors).norm(dim=-1)


def _sample(pictures: Tensor, grid: Tensor) -> Tensor:
    return functional.grid_sample(pictures, grid, padding_mode="border", align_corners=False)


def _each(values: Tensor) -> Tensor:
    return values[:, None, None, None]
