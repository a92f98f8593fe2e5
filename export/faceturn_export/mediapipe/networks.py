"""MediaPipe's networks as PyTorch modules. Each takes a batch of uint8 RGB, channels last."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from faceturn_export.mediapipe.attention import FindRegion
from faceturn_export.mediapipe.flatbuffer import Program, read_program
from faceturn_export.mediapipe.layers import build_layer


class Converted(nn.Module):
    """A TFLite program, layer for layer, with pictures channels first."""

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.layers = nn.ModuleList(map(build_layer, program.operations))

    def forward(self, picture: Tensor) -> Sequence[Tensor]:
        tensors = {self.program.input: picture}
        for op, layer in zip(self.program.operations, self.layers, strict=True):
            tensors[op.output] = layer(*(tensors[index] for index in op.inputs))
        return [tensors[index] for index in self.program.outputs]


class MediapipeNetwork(nn.Module):
    outputs: tuple[str, ...]
    darkest = 0.0

    def __init__(self, file: bytes) -> None:
        super().__init__()
        self.body = Converted(read_program(file))
        self.side = self.body.program.operations[0].input_shape[1]

    def normalise(self, pixels: Tensor) -> Tensor:
        scaled = pixels.permute(0, 3, 1, 2).float() * ((1 - self.darkest) / 255)
        return scaled + self.darkest if self.darkest else scaled


class BlazeFace(MediapipeNetwork):
    """For each anchor: box centre, box size and six points in the input's pixels, and a logit."""

    outputs = ("boxes", "logits")
    darkest = -1.0
    anchors: Tensor

    def __init__(self, file: bytes, grids: Sequence[tuple[int, int]]) -> None:
        """`grids` gives each output layer's stride and its number of anchors in a cell."""
        super().__init__(file)
        centres = []
        for stride, count in grids:
            steps = torch.arange(stride / 2, self.side, stride)
            centres.append(torch.cartesian_prod(steps, steps).flip(1).repeat_interleave(count, 0))
        anchors = torch.cat(centres).repeat(1, 8)
        anchors[:, 2:4] = 0
        self.register_buffer("anchors", anchors, persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        offsets, logits = self.body(self.normalise(pixels))
        return offsets + self.anchors, logits.flatten(1)


class AttentionMesh(MediapipeNetwork):
    """478 points in the input's pixels, with the refined lips, eyes and irises merged in."""

    outputs = ("points", "logit")
    order: Tensor
    depths: Tensor

    def __init__(self, file: bytes) -> None:
        super().__init__(file)
        # Each refinement redraws the points that its region was cut around, in the same order.
        lips, left, right = (m.subset for m in self.body.layers if isinstance(m, FindRegion))
        replaced = torch.cat([lips, left, right, torch.arange(468, 478)])
        order = torch.arange(478).index_put((replaced,), 468 + torch.arange(len(replaced)))
        self.register_buffer("order", order, persistent=False)
        # An iris has no depth of its own: it takes the mean of its eyelids' 16 points.
        self.register_buffer("depths", torch.stack([left[:16], right[:16]]), persistent=False)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        coarse, *refined, logit = (
            output.flatten(1) for output in self.body(self.normalise(pixels))
        )
        coarse = coarse.unflatten(1, (468, 3))
        flat = torch.cat([coarse[..., :2], torch.cat(refined, 1).unflatten(1, (-1, 2))], 1)
        depth = coarse[..., 2]
        irises = depth.index_select(1, self.depths.flatten()).unflatten(1, (2, 16)).mean(2)
        depth = torch.cat([depth, irises[..., None].expand(-1, -1, 5).flatten(1)], 1)
        return torch.cat([flat.index_select(1, self.order), depth[..., None]], 2), logit


class Matte(MediapipeNetwork):
    """How surely each pixel belongs to a person, from 0 to 1."""

    outputs = ("matte",)

    def forward(self, pixels: Tensor) -> tuple[Tensor]:
        return (self.body(self.normalise(pixels))[0].flatten(1, 2),)


def load_networks(files: dict[str, bytes]) -> dict[str, MediapipeNetwork]:
    return {
        "near_detector": BlazeFace(files["near_detector"], [(8, 2), (16, 6)]),
        "far_detector": BlazeFace(files["far_detector"], [(4, 1)]),
        "mesh": AttentionMesh(files["mesh"]),
        "matte": Matte(files["matte"]),
    }
