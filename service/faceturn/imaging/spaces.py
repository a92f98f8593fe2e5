"""Colour spaces that a file names by code or by numbers, where it carries no ICC profile."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from faceturn.arrays import Floats, Pixels
from faceturn.errors import UnsupportedImage

Curve = Callable[[Floats], Floats]
"""From a signal of 0 to 1 to linear light, in which the white of paper is 1."""

Chromaticities = tuple[float, ...]
"""x and y of white, red, green and blue."""

_D65 = (0.3127, 0.3290)
_SRGB = (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3 = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_PAPER_NITS, _HLG_PEAK_NITS = 203, 1000  # ITU-R BT.2408
_KNEE = 0.75  # HDR's light above this is squeezed into what is left below 1
_STEPS = 2**14 - 1


def _srgb(signal: Floats) -> Floats:
    return np.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def _pq(signal: Floats) -> Floats:
    root = signal ** (1 / 78.84375)
    light = (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (16384 / 2610)
    return light * 10_000 / _PAPER_NITS


def _hlg(signal: Floats) -> Floats:
    upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, upper) ** 1.2 * _HLG_PEAK_NITS / _PAPER_NITS


def _power(exponent: float) -> Curve:
    return lambda signal: signal**exponent


# By their codes in ITU-T H.273. Viewers show a still with one of video's curves as they do sRGB.
_CURVES: dict[int, Curve] = {
    **dict.fromkeys((0, 1, 2, 6, 7, 11, 12, 13, 14, 15), _srgb),
    **{4: _power(2.2), 5: _power(2.8), 8: _power(1), 16: _pq, 18: _hlg},
}
_PRIMARIES: dict[int, Chromaticities] = {
    **dict.fromkeys((0, 1, 2), _SRGB),
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    **dict.fromkeys((6, 7), (*_D65, 0.63, 0.34, 0.31, 0.595, 0.155, 0.07)),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
}
_LIGHT = np.searchsorted(_srgb((np.arange(255) + 0.5) / 255), np.linspace(0, 1, _STEPS + 1))
_ENCODED = _LIGHT.astype(np.uint8)
# Pillow reads neither of these two tags. Each stands before its file's pixels.
_PNG_CICP = re.compile(rb"\0\0\0\x04cICP(.)(.)|IDAT", re.DOTALL)
_AVIF_NCLX = re.compile(rb"colrnclx\0(.)\0(.)|mdat", re.DOTALL)


@dataclass(frozen=True)
class ColourSpace:
    curve: Curve = _srgb
    chromaticities: Chromaticities = _SRGB

    def to_srgb(self, pixels: Pixels) -> Pixels:
        light = self.curve(np.arange(256) / 255).astype(np.float32)[pixels]
        to_srgb = np.linalg.solve(_to_cones(_SRGB), _to_cones(self.chromaticities))
        light = cv2.transform(light, to_srgb)
        if self.curve in (_pq, _hlg):
            # All three by the brightest, which keeps the hue.
            brightest = np.maximum(light.max(2, keepdims=True), _KNEE)
            room = 1 - _KNEE
            light *= (_KNEE + room * np.tanh((brightest - _KNEE) / room)) / brightest
        return _ENCODED[(light.clip(0, 1) * _STEPS + 0.5).astype(np.uint16)]


def tagged_space(image: Image.Image, data: bytes, field: str) -> ColourSpace | None:
    """The space of an opened file, or None where that is sRGB or for its ICC profile to say."""
    info, space = image.info, ColourSpace()
    if codes := _codes(image, data):
        primaries, transfer = codes
        if info.get("icc_profile") and image.format != "PNG":
            return None
        if primaries not in _PRIMARIES or transfer not in _CURVES:
            raise UnsupportedImage(
                f"{field} has colour primaries {primaries} and transfer characteristics "
                f"{transfer} (ITU-T H.273), which cannot be converted. Save it as sRGB.",
                field,
            )
        space = ColourSpace(_CURVES[transfer], _PRIMARIES[primaries])
    elif image.format == "PNG" and not info.get("icc_profile") and "srgb" not in info:
        gamma, points = info.get("gamma") or 1 / 2.2, info.get("chromaticity", ())
        is_own = len(points) == 8 and all(points) and not np.allclose(points, _SRGB, atol=0.005)
        curve = _srgb if abs(1 / gamma - 2.2) < 0.05 else _power(1 / gamma)
        space = ColourSpace(curve, points if is_own else _SRGB)
    return None if space == ColourSpace() else space


def _codes(image: Image.Image, data: bytes) -> tuple[int, int] | None:
    if nclx := image.info.get("nclx_profile"):
        return nclx["color_primaries"], nclx["transfer_characteristics"]
    pattern = {"PNG": _PNG_CICP, "AVIF": _AVIF_NCLX}.get(image.format or "")
    found = pattern.search(data) if pattern else None
    return (found[1][0], found[2][0]) if found and found[1] else None


def _to_cones(chromaticities: Chromaticities) -> Floats:
    """From linear RGB to cone responses, each as a share of the space's own white's."""
    x, y = np.reshape(chromaticities, (4, 2)).T
    cones = _BRADFORD @ np.array([x, y, 1 - x - y])
    primaries = cones[:, 1:] / cones[:, :1]
    return primaries * np.linalg.lstsq(primaries, np.ones(3))[0]
