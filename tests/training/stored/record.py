"""Records `0.1.0.tar.xz`: run it with version 0.1.0 of Faceturn on the path.

The archive holds a prepared folder, a stopped run of each guided preset, and what the runs'
networks answer. Each weight keeps only its largest values, so that 60 MB compress to little.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import torch
from faceturn_training.checkpoint import Checkpoint
from faceturn_training.presets import PRESETS
from PIL import Image, ImageOps

HERE = Path(__file__).parent
KEPT_VALUES = 48


def faceturn(*arguments):
    program = [sys.executable, "-c", "from faceturn.cli import main; main()"]
    subprocess.run([*program, *map(str, arguments)], check=True)


def pruned(tensor):
    if tensor.ndim < 2 or tensor.numel() <= KEPT_VALUES:
        return tensor.bfloat16().to(tensor.dtype) if tensor.is_floating_point() else tensor
    flat = tensor.flatten()
    kept = flat.abs().topk(KEPT_VALUES).indices
    return torch.zeros_like(flat).scatter(0, kept, flat[kept].bfloat16().float()).view(tensor.shape)


def answers(checkpoint):
    """Some thousand values of each graph's outputs for its example inputs."""
    recipe = PRESETS[checkpoint.record.preset].build(torch.device("cpu"), training=False)
    checkpoint.compact().load("average", recipe.generators)
    for name, graph in recipe.graphs(recipe.generators.eval().requires_grad_(False)).items():
        outputs = graph.module(*graph.inputs.values())
        outputs = [outputs] if torch.is_tensor(outputs) else outputs
        for key, output in zip(graph.outputs, outputs, strict=True):
            yield f"{name}.{key}", output.flatten()[::101].numpy()


with tempfile.TemporaryDirectory() as scratch:
    photos, out = Path(scratch, "photos"), Path(scratch, "out")
    for person in "astronaut", "grace_hopper":
        (photos / person).mkdir(parents=True)
        photo = Image.open(HERE.parents[2] / "examples" / f"{person}.jpg")
        photo.save(photos / person / "a.png")
        ImageOps.mirror(photo).save(photos / person / "b.png")
    faceturn("prepare", photos, "--out", out / "prepared", "--quality=80", "--workers=1")
    for preset in "pfa", "dgpr":
        run, options = Path(scratch, preset), ["--steps=3", "--batch=1", "--workers=0"]
        faceturn(
            "train", preset, "--data", out / "prepared", "--out", run, "--init", preset, *options
        )
        whole = Checkpoint.read(run)
        small = Checkpoint(whole.record, {k: pruned(v) for k, v in whole.tensors.items()})
        small.write(out / preset)
        np.savez(out / f"{preset}.npz", **dict(answers(small)))
    with tarfile.open(HERE / "0.1.0.tar.xz", "w:xz") as archive:
        for path in sorted(each for each in out.rglob("*") if each.is_file()):
            member = tarfile.TarInfo(path.relative_to(out).as_posix())
            member.size = path.stat().st_size
            with path.open("rb") as file:
                archive.addfile(member, file)
