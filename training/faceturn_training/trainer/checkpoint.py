"""Checkpoints: one safetensors file, with its record as JSON in the metadata.

Tensor names start with `average.`, `critics.`, `generators.` or `optimisers.`. The compact form
holds only the first two, in half precision.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn
from torch.optim import Optimizer

from faceturn import geometry
from faceturn.files import write_atomically
from faceturn_training.data.stored import from_stored
from faceturn_training.errors import TrainingError
from faceturn_training.trainer.migrations import MIGRATIONS
from faceturn_training.trainer.recipe import Trainable
from faceturn_training.trainer.schedule import TrainingBudget
from faceturn_weights import ROOT

FORMAT = 2
FULL, COMPACT, RECORD = "checkpoint.safetensors", "weights.safetensors", "run.json"
SHIPPED = ROOT / "checkpoints", ROOT.parent / "checkpoints"
"""In an installed wheel, and in a checkout."""


@dataclass(frozen=True)
class Record:
    """What a checkpoint's tensors are, and how far they have come."""

    preset: str
    settings: Mapping[str, Any]
    crop_version: int
    guide_version: int
    """The one that the weights were last trained with."""
    landmarker: str
    budget: TrainingBudget
    seed: int
    faces: Mapping[str, int] = field(default_factory=dict)
    """How many faces of each set the weights have been trained on, before this run too."""
    reach: Sequence[float] = (0.0, 0.0)
    """The largest yaw and pitch among those faces."""
    earlier_images: int = 0
    """Images seen by the checkpoint that this run started from."""
    step: int = 0
    images: int = 0
    seconds: float = 0.0
    format: int = FORMAT

    @property
    def spent(self) -> float:
        """The share of the budget, from 0 to 1."""
        return self.budget.spent(self.step, self.seconds)

    def require_geometry(self, source: Path) -> None:
        """Weights that were trained with an older guide are still of use."""
        crop, guide = geometry.CROP_VERSION, geometry.GUIDE_VERSION
        if self.crop_version != crop or self.guide_version > guide:
            raise TrainingError(
                f"{source} was trained with crop version {self.crop_version} and guide version "
                f"{self.guide_version}, and this Faceturn has versions {crop} and {guide}. "
                f"Start a new run with --init {source}."
            )


@dataclass(frozen=True)
class Checkpoint:
    record: Record
    tensors: Mapping[str, Tensor]

    @classmethod
    def capture(
        cls, record: Record, recipe: Trainable[Any], average: nn.ModuleDict
    ) -> "Checkpoint":
        groups = {"average": average, "generators": recipe.generators, "critics": recipe.critics}
        tensors = nn.ModuleDict(groups).state_dict()
        for name, optimiser in recipe.optimisers.items():
            for index, state in optimiser.state_dict()["state"].items():
                tensors.update({f"optimisers.{name}.{index}.{key}": state[key] for key in state})
        copies = {key: value.to("cpu", copy=True).contiguous() for key, value in tensors.items()}
        return cls(record, copies)

    @classmethod
    def read(cls, source: Path) -> "Checkpoint":
        """From a file, a run's folder, or the name of a shipped checkpoint."""
        shipped = (folder / f"{source}.safetensors" for folder in SHIPPED)
        places = source, source / FULL, source / COMPACT, *shipped
        path = next((place for place in places if place.is_file()), None)
        if path is None:
            raise TrainingError(
                f"There is no checkpoint at {source}. Give a run's folder, a .safetensors file, "
                "or the name of a shipped one: pfa or dgpr."
            )
        try:
            with safe_open(path, "pt") as file:
                fields, names = json.loads(file.metadata()["faceturn"]), file.keys()
                tensors = {name: file.get_tensor(name) for name in names}
            while migrate := MIGRATIONS.get(fields["format"]):
                fields, tensors = migrate(fields, tensors)
            if fields["format"] != FORMAT:
                raise TrainingError(
                    f"{path} has format {fields['format']} and this Faceturn reads formats up to "
                    f"{FORMAT}. Use the Faceturn that wrote it."
                )
            budget = from_stored(TrainingBudget, fields["budget"], path)
            return cls(from_stored(Record, fields | {"budget": budget}, path), tensors)
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise TrainingError(f"{path} is damaged or is not a Faceturn checkpoint.") from error

    def compact(self) -> "Checkpoint":
        # Vectors are small, and a running variance can be too large for half precision.
        tensors = {
            key: value.half() if value.is_floating_point() and value.ndim > 1 else value
            for key, value in self.tensors.items()
            if key.startswith(("average.", "critics."))
        }
        return Checkpoint(self.record, tensors)

    def write(self, run: Path) -> None:
        record = json.dumps(asdict(self.record), indent=1)
        for name, form in (FULL, self), (COMPACT, self.compact()):
            write_atomically(run / name, save(dict(form.tensors), {"faceturn": record}))
        write_atomically(run / RECORD, f"{record}\n".encode())

    def is_finite(self) -> bool:
        return all(value.isfinite().all() for value in self.tensors.values())

    def load(self, group: str, networks: nn.Module) -> None:
        try:
            networks.load_state_dict(self._group(group))
        except RuntimeError as error:
            raise TrainingError(
                f"The checkpoint does not fit these networks. Start a new run from it with --init, "
                f"which takes the layers that still fit. {error}"
            ) from error

    def resume(self, recipe: Trainable[Any], average: nn.ModuleDict) -> None:
        self.load("average", average)
        self.load("generators", recipe.generators)
        self.load("critics", recipe.critics)
        stored = {name.partition(".")[0] for name in self._group("optimisers")}
        if unknown := stored - recipe.optimisers.keys():
            raise TrainingError(
                f"The checkpoint holds the optimiser {min(unknown)}, which this preset lacks. "
                "Start a new run from it with --init."
            )
        for name, optimiser in recipe.optimisers.items():
            _load_optimiser(optimiser, self._group(f"optimisers.{name}"))

    def initialise(self, recipe: Trainable[Any]) -> tuple[list[str], list[str]]:
        """Copy in every tensor whose name and shape fit.

        Return the names of the recipe's that are left as new, and of the stored ones left unused.
        """
        fresh, unused = [], []
        for group, networks in ("average", recipe.generators), ("critics", recipe.critics):
            wanted = networks.state_dict()
            fitting = {
                key: value
                for key, value in self._group(group).items()
                if key in wanted and value.shape == wanted[key].shape
            }
            if group == "average" and not fitting:
                raise TrainingError(
                    f"The checkpoint is of preset {self.record.preset!r}, and none of its layers "
                    "fit this one. Give --init a checkpoint of the same system."
                )
            fresh += networks.load_state_dict(fitting, strict=False).missing_keys
            unused += sorted(self._group(group).keys() - fitting.keys())
        return fresh, unused

    def _group(self, name: str) -> dict[str, Tensor]:
        return {
            key.removeprefix(f"{name}."): value
            for key, value in self.tensors.items()
            if key.startswith(f"{name}.")
        }


def _load_optimiser(optimiser: Optimizer, tensors: Mapping[str, Tensor]) -> None:
    parameters = [each for group in optimiser.param_groups for each in group["params"]]
    state: dict[int, dict[str, Tensor]] = {}
    for name, value in tensors.items():
        index, key = name.split(".")
        # Fused optimisers need moments laid out like their parameter, channels-last included.
        like = parameters[int(index)] if value.ndim else value
        state.setdefault(int(index), {})[key] = torch.empty_like(like).copy_(value)
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
