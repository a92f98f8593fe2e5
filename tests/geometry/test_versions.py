"""What each version number stands for.

If a change is meant, raise the version in `faceturn.geometry`, and run this file to record it.
"""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from faceturn import geometry
from faceturn.geometry.conditioning import landmark_drawing, pose_code, sketch
from faceturn.geometry.crop import head_crop
from faceturn.geometry.head.expression import lips_parted
from faceturn.geometry.head.fit import fit_head
from faceturn.geometry.head.retarget import retarget
from faceturn.geometry.paint.features import MOUTH, feature_tile
from faceturn.geometry.paint.side import side_tile
from faceturn.geometry.paint.tile import NOISE
from faceturn.geometry.warp.blend import blend
from faceturn.geometry.warp.guide import CANVAS, Rig
from faceturn.models.paper import aligned_face

GOLDEN = Path(__file__).with_name("golden")
PHOTO = Path(__file__).parents[2] / "examples" / "astronaut.jpg"
# As shares of each plane's range. Another machine's rounding moves a few pixels on an edge.
MEAN_TOLERANCE, PEAK_TOLERANCE = 0.002, 0.08


def source():
    """The photo with a stored mesh and matte, so that no network has a say."""
    with np.load(GOLDEN / "source.npz") as stored:
        head, matte = fit_head(stored["points"]), stored["matte"] / np.float32(255)
    return np.array(Image.open(PHOTO)), head, matte


def reduced(planes):
    return np.stack(
        [cv2.resize(np.float32(each), (32, 32), interpolation=cv2.INTER_AREA) for each in planes]
    )


def colours(pixels):
    return reduced(pixels.transpose(2, 0, 1) / 255)


def crop_outputs():
    pixels, head, _ = source()
    crop = head_crop(head)
    return {
        "square": np.reshape([crop.x0, crop.y0, crop.side], (3, 1, 1)),
        "head": colours(crop.cut(pixels, CANVAS)),
        "face": colours(aligned_face(pixels, head, 128)),
    }


def guide_outputs():
    pixels, head, matte = source()
    crop = head_crop(head)
    picture, head = crop.cut(pixels, CANVAS), crop.local_head(head, CANVAS)
    target = retarget(head, None, yaw=35, pitch=10, roll=-5)
    rig = Rig.fit(head, picture, matte)
    guide = rig.guide(target)
    layers = guide.layers(rig.source)
    grin = replace(target, face=target.face + lips_parted(1.0))
    return {
        "maps": reduced(guide.maps),
        "layers": np.concatenate([colours(layer) for layer in layers]),
        "side": reduced(np.delete(side_tile(rig.proxy, guide, target).maps, NOISE, 0)),
        "mouth": reduced(np.delete(feature_tile(MOUTH, head, grin).maps, NOISE, 0)),
        "drawing": colours(landmark_drawing(target)),
        "sketch": reduced([sketch(blend(rig.source, picture, guide))]),
        "code": pose_code(target.pose.yaw).reshape(-1, 1, 1),
    }


VERSIONS = {
    f"crop-{geometry.CROP_VERSION}": crop_outputs,
    f"guide-{geometry.GUIDE_VERSION}": guide_outputs,
}


@pytest.mark.parametrize("version", VERSIONS)
def test_a_version_gives_what_was_recorded_for_it(version):
    outputs = VERSIONS[version]()
    with np.load(GOLDEN / f"{version}.npz") as golden:
        assert set(golden) == set(outputs)
        for name, planes in outputs.items():
            expected = golden[name].astype(np.float32)
            assert planes.shape == expected.shape, name
            spans = np.maximum(np.ptp(expected, axis=(1, 2), keepdims=True), 0.05)
            errors = np.abs(planes - expected) / spans
            assert errors.mean((1, 2)).max() < MEAN_TOLERANCE, name
            assert errors.max() < PEAK_TOLERANCE, name


if __name__ == "__main__":
    for version, outputs in VERSIONS.items():
        if not (file := GOLDEN / f"{version}.npz").exists():
            np.savez_compressed(file, **{name: np.float16(a) for name, a in outputs().items()})
