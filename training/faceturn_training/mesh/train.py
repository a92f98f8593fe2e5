"""A run of the wide mesh, from a labelled folder to the weights that are exported."""

from collections.abc import Callable
from dataclasses import replace

from safetensors.torch import save

from faceturn.arrays import Floats, Pixels
from faceturn.files import write_atomically
from faceturn_training.mesh.network import WideMesh
from faceturn_training.mesh.recipe import NETWORK, MeshPreset
from faceturn_training.mesh.sampler import MeshSampler
from faceturn_training.trainer import loop
from faceturn_training.trainer.checkpoint import FULL, Checkpoint, Record
from faceturn_training.trainer.start import RunConfig, TrainingData

START, WEIGHTS = "start.safetensors", "wide_mesh.safetensors"


def train(config: RunConfig, matte: Callable[[Pixels], Floats]) -> Record:
    # The first weights set each tensor's rate, so a run keeps its own copy to resume with.
    if not (config.run / FULL).exists():
        write_atomically(config.run / START, (config.data / START).read_bytes())
    sampler = MeshSampler.load(config.data, matte, config.workers + 1)
    photos = sum(len(group.cuts) for group in sampler.groups) + len(sampler.unlabelled)
    data = TrainingData(sampler, {config.data.resolve().name: photos})
    start = f"start={config.run / START}"
    record = loop.train(
        replace(config, assignments=[*config.assignments, start]), MeshPreset(), data
    )
    if record.step:
        network = WideMesh()
        Checkpoint.read(config.run).load(f"average.{NETWORK}", network)
        write_atomically(config.run / WEIGHTS, save(network.state_dict()))
    return record
