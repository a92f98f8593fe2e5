"""FID and Inception Score of frontalized faces, by TorchMetrics."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchmetrics.image.fid import FrechetInceptionDistance
from torchmetrics.image.inception import InceptionScore

from faceturn.arrays import Pixels
from faceturn.errors import PoseOutOfRange
from faceturn.geometry.head.retarget import frontal
from faceturn_training.data.prepared import Prepared
from faceturn_training.errors import TrainingError
from faceturn_training.evaluate.measures import FittedPicture
from faceturn_training.evaluate.report import table
from faceturn_training.evaluate.run import TrialRunner
from faceturn_training.evaluate.trials import STEP, Task
from faceturn_training.experiments.study import write_report
from faceturn_training.losses.features import IMAGENET_DEVIATION, IMAGENET_MEAN, hub_weights
from faceturn_training.losses.frozen import load_frozen
from faceturn_training.models.paper.resnet import ResNet

HUB_MODEL = "timm/resnet50.a1_in1k"
NETWORKS = {"resnet50": f"ResNet-50 ({HUB_MODEL})", "inception": "Inception-v3 (torch-fidelity)"}
CHUNK, SPLITS = 16, 10


class ImageNet(nn.Module):
    """NCHW bytes -> ResNet-50's pooled features, or its logits."""

    CACHE_NAME = "resnet50"

    def __init__(self, gives_logits: bool) -> None:
        super().__init__()
        self.network, self._gives_logits = ResNet(1000), gives_logits
        self.num_features = self.network.fc.in_features
        load_frozen(self.network, self.CACHE_NAME, lambda: hub_weights(HUB_MODEL))

    def forward(self, pictures: Tensor) -> Tensor:
        mean, deviation = torch.tensor([IMAGENET_MEAN, IMAGENET_DEVIATION])[..., None, None]
        x = (F.interpolate(pictures / 255, 224, mode="bilinear") - mean) / deviation
        return self.network(x) if self._gives_logits else self.network.pooled(x)


class Scorer:
    """Holds the real faces' statistics, and scores one set of faces after another."""

    def __init__(self, network: str, real: Tensor) -> None:
        is_own = network == "resnet50"
        try:
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # of its memory
                self._score = InceptionScore(
                    ImageNet(True) if is_own else "logits_unbiased", SPLITS
                )
            features = ImageNet(False) if is_own else 2048
            self._distance = FrechetInceptionDistance(features, reset_real_features=False)
        except (ImportError, OSError) as error:
            raise TrainingError(
                f"{NETWORKS[network]} cannot be loaded ({error}). inception needs the package "
                "torch-fidelity and its download; resnet50 needs the Hugging Face hub."
            ) from error
        for chunk in real.split(CHUNK):
            self._distance.update(chunk, real=True)

    def __call__(self, faces: Tensor) -> dict[str, float]:
        self._distance.reset()
        self._score.reset()
        for chunk in faces.split(CHUNK):
            self._distance.update(chunk, real=False)
            self._score.update(chunk)
        torch.manual_seed(0)  # The score shuffles its splits.
        score, deviation = map(float, self._score.compute())
        fid = float(self._distance.compute())
        return {"faces": len(faces), "fid": fid, "is": score, "is_deviation": deviation}


def quality(
    folder: Path, out: Path, network: str, models: Path | None, names: Sequence[str], count: int
) -> str:
    data = Prepared.open(folder)
    runner = TrialRunner(data, count, seed=0, workers=1)
    methods = [each for each in runner.methods(models, names) if Task.FRONTAL in each.tasks]
    probes = [trial.source for trial in runner.trials.trials if trial.task is Task.FRONTAL]
    facing = np.flatnonzero(np.hypot(*data.angles.T) < STEP)
    if not methods or min(len(probes), len(facing)) < 2:
        raise TrainingError(
            "This needs a dgpr model, two frontal photos, and two turned ones of those people."
        )
    chosen = islice(np.random.default_rng(0).permutation(facing), count)
    real = _stacked([FittedPicture.of(data[row]).aligned() for row in chosen])
    scorer, figures = Scorer(network, real), {}
    for method in methods:
        faces = []
        for source in (FittedPicture.of(data[row]) for row in probes):
            with suppress(PoseOutOfRange):
                faces.append(method.draw(source, frontal(source.head)).aligned())
        if len(faces) > 1:
            figures[method.name] = scorer(_stacked(faces))
    lines = [
        [
            name,
            str(got["faces"]),
            f"{got['fid']:.1f}",
            "{is:.2f} ± {is_deviation:.2f}".format_map(got),
        ]
        for name, got in figures.items()
    ]
    parts = [
        f"Features: {NETWORKS[network]}. Against {len(real)} real frontal faces. Compare only "
        "figures from the same network and the same number of faces.",
        table(["model", "faces", "FID", "Inception Score"], lines),
    ]
    return write_report(out, parts, {"network": NETWORKS[network], "models": figures})


def _stacked(faces: Sequence[Pixels]) -> Tensor:
    return torch.from_numpy(np.stack(faces)).permute(0, 3, 1, 2)
