"""A checkpoint's averaged generators as a bundle that the service can load."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from faceturn.errors import BundleError
from faceturn.runtime.bundle import MANIFEST, PoseRange, write_bundle
from faceturn.runtime.network import Network, Runtime
from faceturn_export.onnx_file import write_onnx
from faceturn_training.models.presets import choose
from faceturn_training.trainer.checkpoint import Checkpoint, Record
from faceturn_training.trainer.recipe import Graph

TRACED_BATCH, CHECKED_BATCHES = 2, (1, 3)
BEYOND_DATA = 10.0  # degrees
TOLERANCE = 0.01
"""The largest difference from PyTorch, as a share of the output's largest value."""


def export_bundle(run: Path, out: Path) -> dict[str, float]:
    """Write the bundle, or nothing. Return how far each graph is from PyTorch."""
    checkpoint = Checkpoint.read(run)
    record = checkpoint.record
    record.require_geometry(run)
    recipe = choose(record.preset, record.settings).build(torch.device("cpu"), training=False)
    # Rounded first, so that a run and its compact weights give the same bundle.
    checkpoint.compact().load("average", recipe.generators)
    graphs = recipe.graphs(recipe.generators.eval().requires_grad_(False))
    fields = {
        "crop_version": record.crop_version,
        "guide_version": record.guide_version,
        "landmarker": record.landmarker,
        "trained_on": _history(record),
        "pose_range": _pose_range(record),
    }

    with _replacing(out) as folder:
        for name, graph in graphs.items():
            examples, file = _batch(graph, TRACED_BATCH), folder / f"{name}.onnx"
            write_onnx(graph.module, examples, graph.outputs, file, round_weights=True)
        bundle = write_bundle(folder, **(fields | recipe.manifest()))
        runtime = Runtime("cpu")
        errors = {name: _error(graphs[name], runtime.load(bundle, name)) for name in graphs}
        for name, error in errors.items():
            if not error <= TOLERANCE:
                raise BundleError(
                    f"In ONNX Runtime, {name} differs from PyTorch by {error:.1%} of its output's "
                    f"range, and {TOLERANCE:.0%} is allowed. Look for a layer that is random or "
                    "mixes the rows of a batch. Nothing was written."
                )
    return errors


def _history(record: Record) -> str:
    sets = ", ".join(f"{name} ({count:,} faces)" for name, count in sorted(record.faces.items()))
    images = record.earlier_images + record.images
    return f"Preset {record.preset}, {images:,} samples from {sets}"


def _pose_range(record: Record) -> PoseRange:
    """Without a guide, a network can draw only the poses that it has seen."""
    yaw, pitch = (round(angle) + BEYOND_DATA for angle in record.reach)
    return PoseRange(min(yaw, PoseRange.yaw), min(pitch, PoseRange.pitch))


def _batch(graph: Graph, rows: int) -> dict[str, Tensor]:
    """The examples, repeated to `rows` and then made to differ, so that mixing rows shows."""
    random = torch.Generator().manual_seed(rows)
    batch = {}
    for name, example in graph.inputs.items():
        batch[name] = example.detach()[torch.arange(rows) % len(example)].contiguous()
        if example.is_floating_point():
            batch[name] += 0.1 * torch.rand(batch[name].shape, generator=random)
    return batch


def _error(graph: Graph, network: Network) -> float:
    """Against PyTorch given one row at a time, since a batch holds strangers' requests."""
    errors = []
    for rows in CHECKED_BATCHES:
        inputs = list(_batch(graph, rows).values())
        outputs = network(*(tensor.numpy() for tensor in inputs))
        for row in range(rows):
            alone = graph.module(*(tensor[row : row + 1] for tensor in inputs))
            expected = [alone] if isinstance(alone, Tensor) else alone
            for output, tensor in zip(outputs, expected, strict=True):
                wanted = tensor[0].float().numpy()
                errors.append(np.abs(output[row] - wanted).max() / max(np.abs(wanted).max(), 1e-3))
    return float(np.max(errors))


@contextmanager
def _replacing(out: Path) -> Iterator[Path]:
    """A scratch folder that becomes `out` if the block succeeds."""
    out = out.resolve()
    if out.exists():
        names = {path.name for path in out.iterdir()}
        others = {name for name in names if not name.endswith(".onnx")}
        if names and (others != {MANIFEST} or others == names):
            raise BundleError(f"{out} holds files that are not a bundle. Give another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    # Nested, so that a service which scans the parent for bundles never finds this one.
    with tempfile.TemporaryDirectory(prefix=".export-", dir=out.parent) as scratch:
        folder = Path(scratch) / "new"
        folder.mkdir()
        yield folder
        if out.exists():
            shutil.move(out, Path(scratch) / "old")
        folder.rename(out)
