"""The wide mesh: the trunk of MediaPipe's mesh network, with a wider way out of it."""

from torch import Tensor, nn

from faceturn.faces.mesh import MESH_SIZE

POINTS = 478


class MeshBlock(nn.Module):
    def __init__(self, before: int, after: int, stride: int = 1) -> None:
        super().__init__()
        self.halves = stride == 2
        self.spatial = nn.Conv2d(before, before, 3, stride, int(not self.halves), groups=before)
        self.mix = nn.Conv2d(before, after, 1)
        self.widen = PadChannels(before, after) if after > before else nn.Identity()
        self.activation = nn.PReLU(after)

    def forward(self, features: Tensor) -> Tensor:
        skip = nn.functional.max_pool2d(features, 2) if self.halves else features
        features = _pad_corner(features) if self.halves else features
        return self.activation(self.mix(self.spatial(features)) + self.widen(skip))


class PadChannels(nn.Module):
    def __init__(self, before: int, after: int) -> None:
        super().__init__()
        self.before, self.after = before, after

    def forward(self, features: Tensor) -> Tensor:
        return nn.functional.pad(features, (0, 0, 0, 0, 0, self.after - self.before))


class WideMesh(nn.Module):
    """From uint8 RGB, channels last, to 478 x 3 points in its pixels and a logit of confidence."""

    outputs = ("points", "logit")
    side = MESH_SIZE

    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Conv2d(3, 16, 3, 2), nn.PReLU(16), MeshBlock(16, 16), MeshBlock(16, 16)]
        for before, after in [(16, 32), (32, 64), (64, 128), (128, 128), (128, 128)]:
            layers += [
                MeshBlock(before, after, 2),
                MeshBlock(after, after),
                MeshBlock(after, after),
            ]
        self.trunk = nn.Sequential(*layers)
        self.narrow = nn.Sequential(nn.Conv2d(128, 32, 1), nn.PReLU(32), MeshBlock(32, 32))
        self.points = nn.Linear(288, POINTS * 3)
        self.hidden = nn.Sequential(nn.LayerNorm(1152), nn.Linear(1152, 192), nn.ReLU())
        self.correction = nn.Linear(192, 288)
        self.logit = nn.Linear(192, 1)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        return self.read(self.see(pixels))

    def see(self, pixels: Tensor) -> Tensor:
        return self.trunk(_pad_corner(pixels.permute(0, 3, 1, 2).float() / 255))

    def read(self, features: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.hidden(features.flatten(1))
        code = self.narrow(features).flatten(1) + self.correction(hidden)
        return self.points(code).unflatten(1, (POINTS, 3)), self.logit(hidden)


def _pad_corner(features: Tensor) -> Tensor:
    """TensorFlow's padding for a stride of two, which the first weights were trained with."""
    return nn.functional.pad(features, (0, 1, 0, 1))
