import io
import struct
import zlib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageCms, ImageOps

from faceturn.errors import CorruptImage, InvalidParameter, TooLarge, UnsupportedImage
from faceturn.imaging.photo import Photo

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")

FORMATS = ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM", "JPEG2000"]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# What a camera held that way stores, for each EXIF orientation.
STORED = {2: "FLIP_LEFT_RIGHT", 3: "ROTATE_180", 4: "FLIP_TOP_BOTTOM", 5: "TRANSPOSE"}
STORED |= {6: "ROTATE_90", 7: "TRANSVERSE", 8: "ROTATE_270"}


def photo(source, max_bytes=2**25, max_pixels=10**7):
    return Photo(source, "source", max_bytes=max_bytes, max_pixels=max_pixels)


def difference(pixels, image):
    assert pixels.shape == np.shape(image)
    return np.abs(pixels.astype(int) - np.asarray(image)).mean()


def held(image, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = image.transpose(Image.Transpose[STORED[orientation]]) if orientation > 1 else image
    return stored, exif.tobytes()


def display_p3():
    """sRGB's profile with P3's primaries; the two share their curve."""
    primaries = {
        b"rXYZ": (0.5151, 0.2412, -0.0011),
        b"gXYZ": (0.2920, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    profile = bytearray(SRGB)
    for tag, xyz in primaries.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in xyz))
    return bytes(profile)


@pytest.fixture(scope="module")
def clean(astronaut_jpeg):
    return Image.fromarray(np.asarray(Image.open(io.BytesIO(astronaut_jpeg)))[30:233, 150:307])


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_gives_the_picture(clean, saved, format):
    assert difference(photo(saved(clean, format, quality=95)).whole(), clean) < 4


@pytest.mark.parametrize("format", FORMATS[:6])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_comes_out_upright(clean, saved, format, orientation):
    stored, exif = held(clean, orientation)
    data = saved(stored, format, exif=exif, quality=95, speed=10)
    assert difference(photo(data).whole(), clean) < 4


@pytest.mark.parametrize("format", ["MPO", "GIF", "WEBP", "PNG", "TIFF"])
def test_only_the_first_frame_counts(clean, saved, format):
    data = saved(clean, format, save_all=True, append_images=[ImageOps.invert(clean)], quality=95)
    assert difference(photo(data).whole(), clean) < 4


@pytest.mark.parametrize(
    ("mode", "format", "options"),
    [
        ("RGB", "JPEG", {"progressive": True}),
        ("CMYK", "JPEG", {}),
        ("L", "JPEG", {}),
        ("CMYK", "TIFF", {}),
        ("LAB", "TIFF", {}),
        *((mode, "PNG", {}) for mode in ("1", "L", "LA", "P", "RGBA")),
    ],
)
def test_each_mode_gives_rgb(clean, saved, mode, format, options):
    converted = clean.convert(mode)
    data = saved(converted, format, **options, **({"quality": 95} if format == "JPEG" else {}))
    assert difference(photo(data).whole(), converted.convert("RGB")) < 4


@pytest.mark.parametrize(
    ("format", "dtype", "white"),
    [("PNG", "<u2", 65535), ("TIFF", ">u2", 65535), ("TIFF", "f4", 1)],
)
def test_deep_grey_is_scaled_and_not_clipped(clean, saved, format, dtype, white):
    grey = clean.convert("L")
    deep = Image.fromarray((np.asarray(grey, float) * white / 255).astype(dtype))
    assert difference(photo(saved(deep, format)).whole(), grey.convert("RGB")) < 0.1


@pytest.mark.parametrize("format", FORMATS[:6])
def test_display_p3_is_converted(saved, format):
    # sRGB's pure red, in P3's numbers.
    red = Image.new("RGB", (32, 32), (234, 51, 35))
    pixels = photo(saved(red, format, icc_profile=display_p3(), quality=100)).whole()
    assert np.abs(pixels[16, 16].astype(int) - (255, 0, 0)).max() <= 8


@pytest.mark.parametrize("profile", [SRGB, b"not a profile"], ids=["srgb", "damaged"])
def test_these_profiles_change_nothing(clean, saved, profile):
    assert difference(photo(saved(clean, icc_profile=profile)).whole(), clean) == 0


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_is_kept_and_hides_what_is_under_it(clean, saved, mode):
    cut_out = clean.convert("RGBA")
    cut_out.paste((0, 0, 0, 0), (0, 0, 40, 40))
    data = saved(cut_out.convert(mode))
    assert (photo(data).whole()[:40, :40, 3] == 0).all()
    assert (photo(data).overview(1).pixels[:40, :40] == 255).all()


@given(
    orientation=st.integers(1, 8),
    format=st.sampled_from(["PNG", "JPEG"]),
    reductions=st.lists(st.sampled_from([1, 2, 4, 8, 16]), min_size=2, max_size=2),
    corner=st.tuples(st.integers(-50, 120), st.integers(-50, 120)),
)
def test_a_patch_knows_where_it_is(saved, orientation, format, reductions, corner):
    y, x = np.mgrid[:251, :237]
    stored, exif = held(Image.fromarray(np.uint8(np.dstack([x, y, 0 * x]))), orientation)
    opened = photo(saved(stored, format, exif=exif, quality=100, subsampling=0))
    opened.overview(reductions[0])
    patch = opened.patch((*corner, corner[0] + 110, corner[1] + 110), reductions[1])
    middle = np.array(patch.pixels.shape[1::-1]) // 2
    expected = patch.to_photo(middle + 0.5) - 0.5
    assert np.abs(patch.pixels[middle[1], middle[0], :2] - expected).max() <= 2.5


def test_a_photo_read_in_strips_has_no_seams(saved):
    noise = np.random.default_rng(0).integers(0, 256, (1501, 1403, 3), np.uint8)
    stored, exif = held(Image.fromarray(noise), 6)
    assert np.array_equal(photo(saved(stored, "TIFF", exif=exif)).whole(), noise)
    reduced = photo(saved(Image.fromarray(noise), "BMP")).overview(4).pixels
    assert np.array_equal(reduced, Image.fromarray(noise).reduce(4))


def test_paths_images_and_arrays_are_photos_too(clean, tmp_path):
    clean.save(tmp_path / "misnamed.txt", "PNG")
    for source in (
        tmp_path / "misnamed.txt",
        str(tmp_path / "misnamed.txt"),
        clean,
        np.array(clean),
    ):
        assert difference(photo(source).whole(), clean) == 0
    with pytest.raises(InvalidParameter):
        photo(np.zeros((8, 8, 3), np.float32))


@pytest.mark.parametrize(
    "data", [b"", b"hello", b"%PDF-1.7\n", b"<svg/>", b"%!PS-Adobe-3.0", b"\0\0\0\x18ftypmp42" * 9]
)
def test_other_files_are_unsupported(data):
    with pytest.raises(UnsupportedImage):
        photo(data)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("share", [0.01, 0.6])
def test_a_file_cut_short_is_corrupt(clean, saved, format, share):
    data = saved(clean, format)
    with pytest.raises(CorruptImage):
        photo(data[: max(20, int(len(data) * share))]).whole()


@pytest.mark.parametrize("size", [(4000, 4000), (60_000, 60_000), (1, 1_000_000)])
def test_pixels_are_limited_before_decoding(clean, saved, size):
    header = b"IHDR" + struct.pack(">IIBBBBB", *size, 8, 2, 0, 0, 0)
    data = saved(clean)
    with pytest.raises(TooLarge):
        photo(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])


def test_bytes_are_limited(astronaut_jpeg):
    with pytest.raises(TooLarge):
        photo(astronaut_jpeg, max_bytes=len(astronaut_jpeg) - 1)


@pytest.fixture(scope="module")
def small_files(clean, saved):
    stored, exif = held(clean.resize((24, 32)), 6)
    return [saved(stored, format, exif=exif, icc_profile=display_p3()) for format in FORMATS]


@settings(max_examples=600)
@given(
    which=st.integers(0, len(FORMATS) - 1),
    changes=st.lists(
        st.tuples(st.integers(0, 4000), st.binary(min_size=1, max_size=4)), max_size=5
    ),
    reduction=st.sampled_from([1, 4]),
)
def test_a_damaged_file_is_read_or_refused(small_files, which, changes, reduction):
    data = bytearray(small_files[which])
    for place, new in changes:
        data[place % len(data) : place % len(data) + len(new)] = new
    with suppress(CorruptImage, TooLarge, UnsupportedImage):
        pixels = photo(bytes(data)).overview(reduction).pixels
        assert pixels.dtype == np.uint8 and pixels.shape[2] == 3 and pixels.size


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_and_nothing_else(clean, saved, options):
    data = saved(clean, "JPEG", quality=90, **options)
    for lost in (1, 2):
        assert np.array_equal(photo(data[:-lost]).whole(), photo(data).whole())
    for lost in (40, 300, len(data) // 3):
        with pytest.raises(CorruptImage):
            photo(data[:-lost]).overview(4)


def test_each_kind_of_pgm_is_read_and_a_slow_one_only_if_small(clean):
    grey = np.asarray(clean.convert("L"))
    size = b"%d %d" % clean.size
    for data in (
        b"P5 %b 255 " % size + grey.tobytes(),
        b"P5 %b 1023 " % size + (grey * np.uint16(4)).astype(">u2").tobytes(),
        b"P2 %b 255 " % size + " ".join(map(str, grey.flat)).encode(),
    ):
        assert difference(photo(data).whole()[..., 0], grey) < 1
    with pytest.raises(TooLarge):
        photo(b"P2 3000 3000 255 0")


@given(orientation=st.integers(1, 8), quarters=st.integers(0, 3))
def test_a_turned_photo_knows_its_way_back(clean, saved, orientation, quarters):
    stored, exif = held(clean, orientation)
    turned = photo(saved(stored, "PNG", exif=exif, compress_level=0)).turned(quarters)
    assert np.array_equal(turned.whole(), np.rot90(clean, quarters))
    patch, back = turned.patch((10, 20, 70, 50), 1), turned.to_own
    own = back.patch(patch)
    assert np.array_equal(own.pixels, clean.crop(own.box))
    x, y = back.points(np.array([10.5, 20.5])).astype(int)
    assert clean.getpixel((x, y)) == tuple(patch.pixels[0, 0])
