"""`python -m faceturn_training.head_model ICT_HEAD.npz PREPARED`."""

from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import typer

from faceturn.arrays import Floats
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.model import HeadModel
from faceturn_training.data.prepared import Prepared
from faceturn_training.head_model.derive import derive, view_offsets
from faceturn_training.head_model.meshes import FaceMeshes
from faceturn_weights import HEAD


def main(ict_file: Path, prepared: Path) -> None:
    """Replace the shipped head model."""
    examples = FaceMeshes.of(Prepared.open(prepared))
    model = derive(ict_file, examples)
    # The offsets are what is left after a fit, and a fit reads the saved model.
    save(model, HEAD)
    views = [(fit_head(front), fit_head(turned)) for front, turned in examples.views]
    save(replace(model, view_offsets=view_offsets(views)), HEAD)


def save(model: HeadModel, path: Path) -> None:
    def compact(name: str, array: Floats) -> Floats:
        if array.dtype.kind != "f":
            return array.astype(np.int32)
        return array.astype(np.float32 if name == "mean" else np.float16)

    arrays = {name: compact(name, array) for name, array in asdict(model).items()}
    np.savez_compressed(path, allow_pickle=False, **arrays)


if __name__ == "__main__":
    typer.run(main)
