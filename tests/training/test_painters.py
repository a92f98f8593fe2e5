"""The painters' samples, and what the shipped ones have learned."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.utils.flop_counter import FlopCounterMode

from faceturn.geometry.paint.tile import HOLE, RELIT
from faceturn_training.data.augment import framed
from faceturn_training.data.fronts import FrontSampler
from faceturn_training.data.prepared import Prepared
from faceturn_training.data.tiles import TileSampler
from faceturn_training.losses.identity import chips
from faceturn_training.models.guided.blocks import from_bytes
from faceturn_training.models.painting.batches import TileBatch
from faceturn_training.models.painting.likeness import reshaped
from faceturn_training.models.painting.palette import PaletteEncoder, palette_of
from faceturn_training.models.painting.recipe import AS_TRAINED
from faceturn_training.models.presets import PRESETS
from faceturn_training.trainer.checkpoint import Checkpoint


def built(preset):
    return PRESETS[preset].build(torch.device("cpu"), training=False)


@pytest.mark.parametrize(
    ("sampler", "kind"),
    [
        (TileSampler, "round_trip"),
        (TileSampler, "turned_pair"),
        (FrontSampler, "pair"),
        (FrontSampler, "turn_back"),
    ],
)
def test_a_samples_truth_is_its_input_wherever_the_painter_has_no_say(turned, sampler, kind):
    make, rng = getattr(sampler(Prepared.open(turned), "", 70), kind), np.random.default_rng(0)
    in_holes = []
    for sample in make(rng), make(rng), make(rng):
        apart = np.abs(sample.picture.astype(int) - sample.real).max(2)
        hole, relit = sample.maps[[HOLE, RELIT]]
        assert apart[(hole == 0) & (relit == 0)].max() <= 1
        in_holes.extend(apart[hole > 0.25])
    assert np.mean(in_holes) > 3


@pytest.mark.parametrize("sampler", [TileSampler, FrontSampler])
def test_the_recogniser_is_shown_the_same_cut_of_the_truth_and_of_the_photo(turned, sampler):
    rng, data = np.random.default_rng(0), Prepared.open(turned)
    for sample in (sampler(data, "", 70).round_trip(rng) for _ in range(3)):
        pictures = from_bytes(torch.from_numpy(np.stack([sample.real, sample.more["photo"]])))
        ours, theirs = chips(pictures, torch.from_numpy(sample.more["landmarks"]))
        assert (
            torch.corrcoef(torch.stack([ours, theirs])[..., 40:110, 40:110].flatten(1))[0, 1] > 0.8
        )


def test_a_free_sample_has_the_warp_for_a_truth_and_says_so(turned):
    sample = TileSampler(Prepared.open(turned), "", 70).free(np.random.default_rng(0))
    assert not sample.has_truth and np.array_equal(sample.picture, sample.real)
    assert sample.maps[RELIT].any()


def test_a_taller_view_keeps_its_landmarks_on_its_features(prepared):
    views = (framed(Prepared.open(prepared)[0], False, 10, taller=each) for each in (1, 1.1))
    plain, tall = (view.pixels[(*view.head.landmarks.astype(int).T[::-1], 1)] for view in views)
    assert np.median(np.abs(plain.astype(int) - tall)) < 6


def test_the_loss_reads_a_flow_as_the_service_does():
    picture = torch.rand(1, 3, 16, 24, generator=torch.Generator().manual_seed(0))
    flow = torch.tensor([3.0, -2.0])[None, :, None, None].expand(1, 2, 4, 6)
    assert torch.allclose(reshaped(picture, flow)[..., 2:, :-3], picture[..., :-2, 3:], atol=1e-4)


def test_the_colours_in_a_are_the_sources_own():
    colour = torch.tensor([90, 60, 30], dtype=torch.uint8)
    palette = palette_of(PaletteEncoder()(colour.expand(1, 128, 128, 3)))
    assert torch.allclose(palette * 255, colour.float(), atol=0.1)


def test_the_shipped_side_painter_is_nearer_the_truth_than_the_bare_warp(turned):
    recipe = built("pfa")
    Checkpoint.read(Path("pfa")).load("average", recipe.generators)
    stored = recipe.painters_data(Prepared.open(turned))["side"].batch(np.random.default_rng(0), 8)
    with torch.no_grad():
        batch, pictures = recipe.swapped("side", stored)
    painted, warped = (
        ((pictures[name] - batch.real).square() * batch.maps[:, HOLE, None]).mean()
        for name in (AS_TRAINED, "bare warp")
    )
    assert painted < 0.9 * warped


def test_a_stored_sample_is_shown_in_a_new_light_and_stays_aligned(prepared):
    maker = built("pfa").painters_data(Prepared.open(prepared))["features"]
    stored = maker.batch(np.random.default_rng(0), 2)
    one, other = (TileBatch.of(stored, varied=True) for _ in range(2))
    assert torch.equal(one.picture, one.real) and not torch.equal(one.real, other.real)


@pytest.mark.parametrize(
    ("preset", "runs"),
    [
        ("pfa", {"side_painter": 1, "feature_painter": 2}),
        ("dgpr", {"front_painter": 1, "sketch_generator": 1}),
    ],
)
def test_a_face_costs_under_two_billion_multiplications(preset, runs):
    recipe = built(preset)
    graphs = recipe.graphs(recipe.generators.requires_grad_(False))
    with FlopCounterMode(display=False) as counter:
        for name, count in runs.items():
            for _ in range(count):
                graphs[name].module(*graphs[name].inputs.values())
    assert 1e9 < counter.get_total_flops() / 2 < 2e9


@pytest.mark.parametrize(("gigabytes", "batch"), [(4, 12), (24, 36), (80, 48), (140, 48)])
def test_a_larger_card_gets_a_larger_batch_and_store(gigabytes, batch):
    preset = PRESETS["pfa"].for_gpu(gigabytes)
    assert (preset.batch, preset.stored, preset.thorough) == (batch, 100 * gigabytes, True)


@pytest.mark.skipif(sys.platform != "linux", reason="threads are counted in /proc")
def test_the_trainers_command_starts_no_blas_threads():
    script = (
        "import os, faceturn_training.__main__, numpy as np; np.eye(500) @ np.eye(500);"
        "print(len(os.listdir('/proc/self/task')))"
    )
    plain = {name: value for name, value in os.environ.items() if "NUM_THREADS" not in name}
    assert subprocess.check_output([sys.executable, "-c", script], env=plain) == b"1\n"
