"""Files that hold known sRGB colours in other numbers."""

import struct

import numpy as np
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from faceturn.errors import UnsupportedImage
from faceturn.imaging.photo import Photo

SKIN = np.array([200, 140, 110])
LIGHT = ((SKIN / 255 + 0.055) / 1.055) ** 2.4
# From linear sRGB, as ITU-R BT.2087 and SMPTE EG 432-1 give them.
TO_2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.088, 0.8956]])
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])


def pq(light):
    power = (light * 203 / 10_000) ** 0.1593017578125
    return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375


def hlg(light):
    scene = (light * 203 / 1000) ** (1 / 1.2)
    upper = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), upper)


SIGNALS = {
    (1, 13): SKIN / 255,
    (12, 13): 1.055 * (TO_P3 @ LIGHT) ** (1 / 2.4) - 0.055,
    (1, 8): LIGHT,
    (9, 16): pq(TO_2020 @ LIGHT),
    (9, 18): hlg(TO_2020 @ LIGHT),
}


def flat(signal):
    return Image.new("RGB", (64, 64), tuple(np.rint(signal * 255).astype(int).tolist()))


def read(data):
    return Photo(data, "source", max_bytes=2**25, max_pixels=10**7).whole().astype(int)


@pytest.fixture
def png(saved):
    def save(image, **chunks):
        info = PngImagePlugin.PngInfo()
        for name, content in chunks.items():
            info.add(name.encode(), content)
        return saved(image, pnginfo=info)

    return save


@pytest.fixture
def tagged(saved, png):
    def save(image, format, primaries, transfer):
        if format == "PNG":
            return png(image, cICP=bytes([primaries, transfer, 0, 1]))
        if format == "HEIF":
            codes = {"color_primaries": primaries, "transfer_characteristics": transfer}
            return saved(image, format, quality=100, save_nclx_profile=True, **codes)
        before, tag, after = saved(image, format, quality=100).partition(b"colrnclx")
        return before + tag + struct.pack(">HH", primaries, transfer) + after[4:]

    return save


@pytest.mark.parametrize("format", ["PNG", "HEIF", "AVIF"])
@pytest.mark.parametrize("codes", SIGNALS, ids=["srgb", "p3", "linear", "pq", "hlg"])
def test_a_space_named_by_codes_is_converted(tagged, format, codes):
    # A level of PQ is 4% of the light, and YUV rounds by one.
    within = 10 if codes == (9, 16) else 5
    pixels = read(tagged(flat(SIGNALS[codes]), format, *codes))
    assert pixels[32, 32] == pytest.approx(SKIN, abs=within)


def test_hdr_highlights_keep_their_order_and_their_hue(tagged):
    colours = [read(tagged(flat(pq(TO_2020 @ LIGHT * n)), "PNG", 9, 16))[0, 0] for n in (1, 1.6, 9)]
    assert colours[0][0] < colours[1][0] < colours[2][0]
    assert colours[2] / colours[2][0] == pytest.approx(SKIN / SKIN[0], abs=0.04)


@pytest.mark.parametrize("format", ["PNG", "HEIF", "AVIF"])
def test_a_space_that_cannot_be_converted_is_named(tagged, format):
    with pytest.raises(UnsupportedImage, match="transfer characteristics 9"):
        read(tagged(flat(LIGHT), format, 1, 9))


def test_a_pngs_gamma_and_chromaticities_are_followed(png):
    def whole_numbers(*values):
        return struct.pack(f">{len(values)}I", *(round(value * 100_000) for value in values))

    p3 = whole_numbers(0.3127, 0.329, 0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
    assert read(png(flat(LIGHT), gAMA=whole_numbers(1)))[0, 0] == pytest.approx(SKIN, abs=1)
    assert read(png(flat(SIGNALS[12, 13]), cHRM=p3))[0, 0] == pytest.approx(SKIN, abs=1)
    for plain in {"gAMA": whole_numbers(1 / 2.2)}, {"gAMA": whole_numbers(1), "sRGB": b"\0"}:
        assert (read(png(flat(SKIN / 255), **plain)) == SKIN).all()


@pytest.mark.parametrize(
    ("white", "tags"), [(1023, {}), (4095, {}), (16383, {ExifTags.Base.MaxSampleValue: 16383})]
)
def test_fewer_bits_in_sixteen_are_not_dark(saved, white, tags):
    ramp = np.arange(240).reshape(12, 20)
    deep = Image.fromarray(np.rint(ramp * white / 255).astype("<u2"))
    assert np.array_equal(read(saved(deep, "TIFF", tiffinfo=tags))[..., 0], ramp)


def with_tag(tiff, tag, old, new):
    entry = struct.pack("<HHI", tag, 3, 1)
    assert entry + struct.pack("<H", old) in tiff
    return tiff.replace(entry + struct.pack("<H", old), entry + struct.pack("<H", new))


def test_a_packed_12_bit_tiff_has_its_own_white(saved):
    packed = Image.frombytes("I;16", (6, 6), b"\x20\x02\x00" * 24)
    tiff = with_tag(saved(packed, "TIFF"), ExifTags.Base.BitsPerSample, 16, 12)
    assert (read(tiff) == 32).all()


def test_a_deep_tiff_whose_white_is_zero_is_no_negative(saved):
    ramp = np.arange(256).reshape(16, 16)
    tiff = saved(Image.fromarray((65535 - 257 * ramp).astype("<u2")), "TIFF")
    negative = with_tag(tiff, ExifTags.Base.PhotometricInterpretation, 1, 0)
    assert np.array_equal(read(negative)[..., 0], ramp)
