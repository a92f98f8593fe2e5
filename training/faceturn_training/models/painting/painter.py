"""A U-Net that paints a tile's hole and relights the rest.

It has no normalisation layers and only ReLUs, so that it can run in int8.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from faceturn.geometry.paint.features import DARK
from faceturn.geometry.paint.stretch import PERSON
from faceturn.geometry.paint.tile import HOLE, MAPS, NOISE, PLACE, RELIT
from faceturn_training.models.guided.blocks import SelfAttention, from_bytes, zero_conv
from faceturn_training.models.painting.palette import COLOURS, palette_of

OUTPUTS = ["paint", "share", "cleared", "gain", "flow"]
STYLE, FACE_WIDTH = 96, 32
PLACE_FREQUENCIES = (7.0, 18.0, 45.0)  # radians across the box that PLACE spans
DARKER = 0.7  # where an iris or a throat is expected
FLOW_PIXELS = 2.0  # for an output of one
DARKEST = 0.1  # added to a tile's level, so that noise in the dark is not magnified


@dataclass(frozen=True)
class Painting:
    """Each is N x channels x rows x columns."""

    paint: Tensor  # RGB, 0 to 1
    share: Tensor  # of the paint
    cleared: Tensor  # the share of the background plate, where the head ends before the warp does
    gain: Tensor  # RGB factors on the rest
    flow: Tensor | None = None  # x, y toward the face's true shape, at a quarter of the size

    def outputs(self) -> tuple[Tensor, ...]:
        """In the order of OUTPUTS."""
        return tuple(each for each in vars(self).values() if each is not None)

    def over(self, picture: Tensor, plate: Tensor) -> Tensor:
        kept = (1 - self.share - self.cleared) * self.gain
        return picture * kept + self.paint * self.share + plate * self.cleared


def level_of(picture: Tensor, maps: Tensor) -> Tensor:
    """N x 1 x 1 x 1: how bright the person is. Divided by it, all skin is equally hard to paint."""
    weight = (maps[:, PLACE.start, None] > 0) * (1.01 - maps[:, HOLE, None]) + 1e-4
    total = (picture.mean(1, keepdim=True) * weight).mean((2, 3), keepdim=True)
    return total / weight.mean((2, 3), keepdim=True) + DARKEST


def _conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1, gap: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, gap * (kernel // 2), gap, bias=True)
    nn.init.kaiming_normal_(layer.weight, 0.4)
    return layer


class _Modulated(nn.Module):
    """A residual block whose inner features the codes scale and shift."""

    def __init__(self, width: int, gap: int = 1) -> None:
        super().__init__()
        self.first, self.second = _conv(width, width, gap=gap), zero_conv(width, width, 3)
        self.style = nn.Linear(STYLE, 2 * width)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        scale, shift = self.style(style)[..., None, None].chunk(2, 1)
        return x + self.second(torch.addcmul(shift, self.first(x), 1 + scale).relu_())


class _FaceHead(nn.Module):
    """The face's light, and any flow. In layers that the hole's losses share, they hardly learn."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.read, self.block = _conv(inputs, FACE_WIDTH, 1), _Modulated(FACE_WIDTH, gap=2)
        self.out = zero_conv(FACE_WIDTH, outputs, 3)

    def forward(self, x: Tensor, style: Tensor) -> Tensor:
        x = self.read(x.contiguous(memory_format=torch.channels_last)).relu_()
        return self.out(self.block(x, style))


class Painter(nn.Module):
    """`widths` and `blocks` run from half the tile's size down to a sixteenth.

    With `sees_hole` the warp's smear in the hole is read, and paint starts from a mix of its blur
    and the colours in `a`. Without, the hole is blanked, and paint starts from what lies around it.
    """

    relights_face = False
    """Otherwise a head's light changes only beside the hole: more made a face less alike."""

    def __init__(
        self, widths: tuple[int, ...], blocks: tuple[int, ...], code: int, sees_hole: bool
    ) -> None:
        super().__init__()
        self.sees_hole = sees_hole
        self.mapping = nn.Sequential(linear := nn.Linear(code, STYLE), nn.ReLU())
        nn.init.kaiming_normal_(linear.weight)
        self.stem = _conv(4 * 4 + MAPS + 6 * len(PLACE_FREQUENCIES), widths[0], 1)
        self.downs = nn.ModuleList(_conv(a, b, stride=2) for a, b in pairwise(widths))
        self.mixers = nn.ModuleList(_conv(width, width) for width in widths[:2])
        self.attention = SelfAttention(widths[-1])
        self.narrows = nn.ModuleList(_conv(b, a, 1) for a, b in pairwise(widths))
        self.stages = nn.ModuleList(
            nn.ModuleList(_Modulated(width, 1 + n * (width == widths[-1])) for n in range(count))
            for width, count in zip(widths, blocks, strict=True)
        )
        self.out = nn.Conv2d(widths[0], 4 * (3 + 2 * sees_hole), 3, padding=1)
        nn.init.normal_(self.out.weight, 0, 0.004)
        self.face = _FaceHead(widths[1] + 6 * len(PLACE_FREQUENCIES), 3 + 2 * sees_hole)
        if sees_hole:
            self.mix = zero_conv(widths[0], 1 + COLOURS)
        else:
            self.tint = nn.Linear(STYLE, 3)

    def forward(self, picture: Tensor, maps: Tensor, code: Tensor) -> Painting:
        return self.paint(picture, maps, code)[0]

    def paint(
        self,
        picture: Tensor,
        maps: Tensor,
        code: Tensor,
        lines: Tensor | float = 0,
        more: Tensor | float = 0,
    ) -> tuple[Painting, Tensor]:
        """The painting, and features at a quarter of its size.

        `lines` are added to the picture as it is read, and `more` to the first features.
        """
        hole, level = maps[:, HOLE, None], level_of(picture, maps)
        known = torch.ones_like(hole) if self.sees_hole else (1 - 4 * hole).clamp(min=0)
        half = F.avg_pool2d(maps, 2)
        phases = torch.cat([half[:, PLACE] * each for each in PLACE_FREQUENCIES], 1)
        waves = torch.cat([phases.sin(), phases.cos()], 1)
        read = (picture / level - 0.8) * 2 * known + lines
        fine = torch.cat([read, maps[:, NOISE, None] * 2 - 1], 1)
        x = torch.cat([F.pixel_unshuffle(fine, 2), half * 2 - 1, waves], 1)

        style = self.mapping(code)
        x = self.stem(x.contiguous(memory_format=torch.channels_last)) + more
        x, quarter = self._unet(x.relu_(), style)
        change, gates = F.pixel_shuffle(self.out(x).float().contiguous(), 2).tensor_split([3], 1)
        placed = torch.cat([quarter, 2 * F.avg_pool2d(waves, 2).to(quarter.dtype)], 1)
        light, flow = self.face(placed, style).float().contiguous().tensor_split([3], 1)
        gain = _gain(light, maps)
        if not self.sees_hole:
            base = _enlarged(_blurred(picture, known), 8) * (1 - DARKER * maps[:, DARK, None])
            tint = 1 + 0.2 * self.tint(style).float()[..., None, None]
            paint = (base + change * level / 2) * tint
            return Painting(paint, hole, torch.zeros_like(hole), gain), quarter
        person = maps[:, PERSON, None]
        base = self._mixed(x, _blurred(picture, person + 1e-3), palette_of(code))
        paint = base + change * level / 2
        gate, alpha = torch.sigmoid(4 * gates + 2 * (2 * person).clamp(max=1) - 1).chunk(2, 1)
        # Past the proxy the gate may keep loose hair. On it there is no way back to the smear.
        gate = torch.maximum(gate, 2 * person - 1)
        near = F.avg_pool2d(F.avg_pool2d(maps[:, RELIT, None], 4), 7, 1, 3)
        flow = flow * near * FLOW_PIXELS
        if not self.relights_face:
            beside = (2 * F.avg_pool2d(F.avg_pool2d(hole, 4), 5, 1, 2)).clamp(max=1)
            gain = 1 + (gain - 1) * _enlarged(beside, 4)
        return Painting(paint, hole * alpha * gate, hole * (1 - alpha), gain, flow), quarter

    def _mixed(self, features: Tensor, blur: Tensor, palette: Tensor) -> Tensor:
        own, picked = self.mix(features).float().contiguous().softmax(1).tensor_split([1], 1)
        with torch.autocast(features.device.type, enabled=False):
            colours = (palette.transpose(1, 2) @ picked.flatten(2)).unflatten(2, own.shape[2:])
        return _enlarged(colours + own * _enlarged(blur, 4), 2)

    def _unet(self, x: Tensor, style: Tensor) -> tuple[Tensor, Tensor]:
        skips = [x := self.mixers[0](x).relu_()]
        skips.append(x := self.mixers[1](self.downs[0](x).relu_()).relu_())
        skips.append(x := self.downs[1](x).relu_())
        x = self.attention(self.downs[2](x)).contiguous(memory_format=torch.channels_last)
        for depth in reversed(range(len(self.stages))):
            if depth < len(skips):
                x = F.interpolate(self.narrows[depth](x), scale_factor=2.0) + skips[depth]
            for block in self.stages[depth].children():
                x = block(x, style)
            if depth == 1:
                quarter = x
        return x, quarter


def _blurred(picture: Tensor, weight: Tensor) -> Tensor:
    """At an eighth of the size: the weighted mean of twenty pixels each way, or the tile's."""
    sums = F.avg_pool2d(torch.cat([picture * weight, weight], 1), 8)
    sums = F.avg_pool2d(sums, 3, 1, 1) + 0.02 * sums.mean((2, 3), keepdim=True)
    return sums[:, :3] / sums[:, 3:]


def _gain(light: Tensor, maps: Tensor) -> Tensor:
    light = light.mean(1, keepdim=True) * 0.8 + light * 0.2
    return 1 + _enlarged(0.5 * torch.tanh(light / 2), 4) * maps[:, RELIT, None]


def _enlarged(planes: Tensor, times: float) -> Tensor:
    return F.interpolate(planes, scale_factor=float(times), mode="bilinear")


def example_tile(shape: tuple[int, int], maps: int = MAPS) -> tuple[Tensor, Tensor]:
    """A picture and maps for tracing a graph."""
    coarse = torch.rand(1, 3 + maps, 8, 8, generator=torch.Generator().manual_seed(0))
    planes = F.interpolate(coarse, shape, mode="bilinear")
    return (planes[:, :3] * 255).byte().permute(0, 2, 3, 1), planes[:, 3:] * 0.9


class ServedPainter(nn.Module):
    """A painter with the inputs and outputs of its graph."""

    def __init__(self, painter: nn.Module) -> None:
        super().__init__()
        self.painter = painter

    def forward(
        self, picture: Tensor, maps: Tensor, identity: Tensor, pose: Tensor
    ) -> tuple[Tensor, ...]:
        made = self.painter(from_bytes(picture), maps, torch.cat([identity, pose], 1))
        return made.outputs()
