"""Records `0.1.0.tar.xz`: run it with version 0.1.0 of Faceturn on the path.

The archive holds a bundle of each preset, and an augment folder with its input. The guided bundles
have the shipped weights, rounded so coarsely that they compress. The papers' are narrow and
untrained, and come with what they drew.
"""

import lzma
import tarfile
import tempfile
from dataclasses import asdict, replace
from pathlib import Path

import torch
from faceturn_training.checkpoint import Checkpoint
from faceturn_training.overrides import choose
from PIL import Image

from faceturn import Engine, EngineSettings
from faceturn.augment import augment
from faceturn_export.bundle import export_bundle

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
# Above each count of weights, the step in standard deviations. Any coarser, and the warp is better.
STEPS = (40_000, 1.4), (15_000, 0.6), (1000, 0.15)
NARROW = "size=64", "width=2"
PAPERS = {"pfa-paper": (*NARROW, "blocks=1,1"), "dgpr-paper": (*NARROW, "yaws=-30,0,30")}


def rounded(tensor):
    if tensor.ndim < 2 or tensor.numel() <= STEPS[-1][0] or not tensor.is_floating_point():
        return tensor
    step = tensor.float().std() * next(step for size, step in STEPS if tensor.numel() > size)
    return ((tensor.float() / step).round() * step + 0).to(tensor.dtype)


def checkpoints():
    for name in "pfa", "dgpr":
        shipped = Checkpoint.read(Path(name))
        tensors = {key: rounded(value) for key, value in shipped.tensors.items()}
        yield name, Checkpoint(shipped.record, tensors)
    torch.manual_seed(0)
    for name, values in PAPERS.items():
        preset = choose(name, {}, values)
        weights = preset.build(torch.device("cpu"), training=False).generators.state_dict()
        tensors = {f"average.{key}": rounded(value).contiguous() for key, value in weights.items()}
        record = replace(shipped.record, preset=name, settings=asdict(preset))
        yield name, Checkpoint(record, tensors)


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


with tempfile.TemporaryDirectory() as scratch:
    out = Path(scratch, "out")
    for name, checkpoint in checkpoints():
        checkpoint.write(Path(scratch, name))
        export_bundle(Path(scratch, name), out / "models" / f"old-{name}")

    engine, photo = Engine(EngineSettings(models=out / "models")), EXAMPLES / "astronaut.jpg"
    for draw, name in (engine.reenact, "old-pfa-paper"), (engine.frontalize, "old-dgpr-paper"):
        Image.fromarray(draw(photo, yaw=30, model=name).pixels).save(out / f"{name}.png")

    (out / "photos").mkdir()
    for photo in EXAMPLES.glob("*.jpg"):
        Image.open(photo).reduce(2).save(out / "photos" / photo.name)
    augment(out / "photos", out / "augmented", size=64, yaw=(-20, 20))

    with tarfile.open(HERE / "0.1.0.tar.xz", "w:xz", preset=9 | lzma.PRESET_EXTREME) as archive:
        for path in sorted(out.iterdir()):
            archive.add(path, path.name, filter=anonymous)
