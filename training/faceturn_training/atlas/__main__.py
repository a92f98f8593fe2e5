"""`python -m faceturn_training.atlas PREPARED`."""

from pathlib import Path

import numpy as np
import typer

from faceturn_training.atlas.derive import derive
from faceturn_training.data.prepared import Prepared
from faceturn_weights import ATLAS


def main(prepared: Path) -> None:
    """Replace the shipped atlas with one derived from prepared faces."""
    np.save(ATLAS, derive(Prepared.open(prepared)).astype(np.float16))


if __name__ == "__main__":
    typer.run(main)
