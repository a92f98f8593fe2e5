"""What comes back, judged by looking at it."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageDraw, JpegImagePlugin

AXES = ("yaw", "pitch", "roll")


@pytest.fixture
def face_in(post):
    return lambda data: post("/analyze", data).json()["faces"][0]


@pytest.fixture
def astronaut(astronaut_jpeg):
    return Image.open(io.BytesIO(astronaut_jpeg))


@pytest.fixture
def turned(post, hopper_jpeg):
    return post("/reenact", hopper_jpeg, yaw=25, size=384).content


def crop_of(response):
    return tuple(map(int, response.headers["x-faceturn-crop"].split(",")))


def test_analyze_finds_the_face_and_its_features(astronaut_jpeg, face_in):
    face = face_in(astronaut_jpeg)
    landmarks = np.array(face["landmarks"])
    assert landmarks.shape == (68, 2)
    eyes = [landmarks[36:42].mean(0), landmarks[42:48].mean(0)]
    assert np.allclose(eyes, [(204, 101), (247, 104)], atol=4)
    assert all(abs(face[axis]) < 15 for axis in AXES)


@pytest.mark.parametrize("angle", [-20, 20])
@pytest.mark.parametrize("axis", AXES)
def test_the_head_turns_to_the_angle_asked(post, face_in, axis, angle):
    assert face_in(post("/reenact", **{axis: angle}).content)[axis] == pytest.approx(angle, abs=7)


def test_a_positive_yaw_moves_the_nose_to_the_right(post, face_in):
    left, right = (face_in(post("/reenact", yaw=yaw).content)["landmarks"][30] for yaw in (-20, 20))
    assert right[0] > left[0] + 15


@pytest.mark.parametrize(
    ("fields", "share"), [({}, 1), ({"strength": 0.5}, 0.5), ({"transfer": "expression"}, 0)]
)
def test_the_head_follows_the_driver(post, face_in, astronaut_jpeg, turned, fields, share):
    start, end = face_in(astronaut_jpeg)["yaw"], face_in(turned)["yaw"]
    result = face_in(post("/reenact", driver=turned, **fields).content)
    assert result["yaw"] == pytest.approx(start + share * (end - start), abs=6)


def test_a_photo_driven_by_itself_is_unchanged(post, picture, astronaut, astronaut_jpeg):
    result = picture(post("/reenact", driver=astronaut_jpeg, output="photo", format="png"))
    assert np.abs(result - astronaut).mean() < 0.5


def test_a_whole_photo_changes_only_around_the_head(post, picture, astronaut):
    changed = (picture(post("/reenact", yaw=25, output="photo", format="png")) != astronaut).any(2)
    x0, y0, side = crop_of(post("/reenact", yaw=25))
    assert changed[90:170, 190:260].mean() > 0.9
    closed_in = side // 16  # The head is near the photo's top, so its crop is smaller than usual.
    changed[max(y0, 0) : y0 + side, x0 - closed_in : x0 + side + closed_in] = False
    assert not changed.any()


def test_a_whole_photo_keeps_its_transparency(post, picture, astronaut, saved):
    astronaut.putalpha(Image.linear_gradient("L").resize((512, 512)).point(lambda v: 640 - 3 * v))
    response = post("/reenact", saved(astronaut), yaw=20, output="photo")
    assert response.headers["content-type"] == "image/png"
    assert np.array_equal(picture(response)[260:], np.asarray(astronaut)[260:])
    assert (picture(response)[:240, :, 3] == 255).all()


def test_a_cut_outs_outline_turns_with_the_head(post, picture, astronaut, saved):
    outline = Image.new("L", astronaut.size)
    ImageDraw.Draw(outline).ellipse((150, 15, 300, 190), 255)
    ImageDraw.Draw(outline).rectangle((100, 170, 360, 511), 255)
    astronaut.putalpha(outline)
    alpha = picture(post("/reenact", saved(astronaut), roll=25, output="photo"))[..., 3]
    assert np.nonzero(alpha[:70] > 127)[1].mean() > 225 + 10
    assert (alpha[90:160, 200:260] == 255).all()


def test_a_morph_walks_evenly_to_what_reenact_gives(post, picture, face_in, astronaut_jpeg, turned):
    morph = post("/interpolate", driver=turned, k=4, format="zip")
    still = post("/reenact", driver=turned, format="png")
    archive = zipfile.ZipFile(io.BytesIO(morph.content))
    frames = [archive.read(name) for name in archive.namelist()]
    yaws = np.linspace(face_in(astronaut_jpeg)["yaw"], face_in(still.content)["yaw"], 4)
    assert np.allclose([face_in(frame)["yaw"] for frame in frames], yaws, atol=4)
    assert np.abs(picture(still) - Image.open(io.BytesIO(frames[-1]))).max() <= 2
    assert crop_of(morph) == crop_of(still)


def test_a_morph_is_a_gif_of_ten_frames(post):
    response = post("/interpolate", yaw=20, size=64)
    gif = Image.open(io.BytesIO(response.content))
    assert response.headers["content-type"] == "image/gif"
    assert (gif.n_frames, gif.size, gif.info["duration"]) == (10, (64, 64), 100)


@pytest.mark.parametrize("yaw", [0, -15])
def test_frontalize_draws_the_view_asked(post, face_in, turned, yaw):
    face = face_in(post("/frontalize", turned, yaw=yaw).content)
    assert [face[axis] for axis in AXES] == pytest.approx([yaw, 0, 0], abs=7)


def test_a_neutral_expression_ends_the_smile(post, face_in):
    def mouth_width(expression):
        landmarks = face_in(post("/frontalize", expression=expression).content)["landmarks"]
        return landmarks[54][0] - landmarks[48][0]

    assert mouth_width("neutral") < 0.96 * mouth_width("keep")


def test_a_sketch_is_grey(post, picture):
    sketch = picture(post("/frontalize", stage="sketch", format="png", size=128))
    assert sketch.shape == (128, 128, 3)
    assert np.ptp(sketch, axis=2).max() == 0 and np.ptp(sketch) > 50


def test_a_face_is_chosen_by_its_place_in_analyze(post, astronaut, hopper_jpeg, saved):
    pair = Image.new("RGB", (1024, 512))
    pair.paste(astronaut)
    pair.paste(Image.open(io.BytesIO(hopper_jpeg)), (512, 0))
    faces = post("/analyze", saved(pair)).json()["faces"]
    assert [face["box"][0] > 512 for face in faces] == [True, False]
    crops = [crop_of(post("/reenact", saved(pair), yaw=10, face=index)) for index in (0, 1)]
    assert [x0 + side / 2 > 512 for x0, _, side in crops] == [True, False]


def test_concurrent_requests_get_what_each_gets_alone(post, picture, astronaut_jpeg, hopper_jpeg):
    def ask(index):
        source = (astronaut_jpeg, hopper_jpeg)[index % 2]
        return picture(post("/reenact", source, yaw=3 * index - 18, format="png"))

    with ThreadPoolExecutor(12) as pool:
        together = list(pool.map(ask, range(12)))
    for index, result in enumerate(together):
        assert np.abs(result - ask(index)).max() <= 1


@pytest.mark.parametrize("format", ["JPEG", "HEIF"])
def test_a_phone_photo_gives_the_same_face_and_none_of_its_exif(
    post, picture, astronaut, saved, format
):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.Base.Artist] = "private words"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 0.0)}
    data = saved(astronaut.rotate(90), format, exif=exif.tobytes(), quality=95)
    response = post("/reenact", ("photo.gif", data, "text/plain"), yaw=20, output="photo")
    assert np.abs(picture(response) - picture(post("/reenact", yaw=20, output="photo"))).mean() < 3
    assert not Image.open(io.BytesIO(response.content)).getexif()
    assert b"private words" not in response.content
    assert b"compositeWithTrainedAlgorithmicMedia" in response.content


def test_48_megapixels_give_the_same_face(post, picture, astronaut, saved):
    large = astronaut.crop((0, 0, 512, 384)).resize((8000, 6000))
    small, response = (
        post("/reenact", data, yaw=20) for data in (saved(astronaut), saved(large, "JPEG"))
    )
    assert np.allclose(np.array(crop_of(response)) * 512 / 8000, crop_of(small), atol=6)
    assert np.abs(picture(response) - picture(small)).mean() < 15


def test_a_head_too_large_to_draw_at_full_size_is_still_put_back(
    post, picture, face_in, astronaut, saved
):
    close = astronaut.crop((130, 40, 330, 200)).resize((4001, 3201))
    data = saved(close, "JPEG")
    response = post("/reenact", data, yaw=20, output="photo", format="png")
    assert face_in(response.content)["yaw"] == pytest.approx(20, abs=7)
    same = picture(post("/reenact", data, driver=data, output="photo", format="png"))
    assert np.abs(same - Image.open(io.BytesIO(data))).mean() < 0.5


def test_a_face_that_fills_the_frame_is_turned(post, face_in, astronaut, saved):
    close = saved(astronaut.crop((175, 70, 275, 180)).resize((1500, 1650)), "JPEG")
    assert face_in(post("/reenact", close, yaw=20).content)["yaw"] == pytest.approx(20, abs=7)


def test_a_small_face_in_12_megapixels_is_turned(post, face_in, astronaut, hopper_jpeg, saved):
    group = Image.new("RGB", (4000, 3000), "grey")
    group.paste(astronaut, (3100, 1700))
    group.paste(Image.open(io.BytesIO(hopper_jpeg)), (600, 900))
    response = post("/reenact", saved(group, "JPEG", quality=90), yaw=20, face=1, frame="face")
    alone = np.add(crop_of(post("/reenact", yaw=20, frame="face")), (3100, 1700, 0))
    assert np.allclose(crop_of(response), alone, atol=6)
    assert face_in(response.content)["yaw"] == pytest.approx(20, abs=7)


def test_a_still_names_its_pose(post):
    assert post("/reenact", yaw=20, pitch=-5.5, roll=0).headers["x-faceturn-pose"] == "20,-5.5,0"
    assert post("/frontalize", output="photo").headers["x-faceturn-pose"] == "0,0,0"


@pytest.mark.parametrize(
    ("route", "fields"),
    [("/frontalize", {}), ("/reenact", {"format": "webp"}), ("/interpolate", {"format": "webp"})],
)
def test_a_lower_quality_gives_a_smaller_file(post, route, fields):
    low, high = (post(route, yaw=15, size=96, quality=quality, **fields) for quality in (10, 100))
    assert low.status_code == 200 and len(low.content) < len(high.content) / 2


@pytest.mark.parametrize(("quality", "subsampling"), [(60, 0), (85, 1), (98, 2)])
def test_a_whole_jpeg_keeps_its_compression(post, astronaut, saved, quality, subsampling):
    data = saved(astronaut, "JPEG", quality=quality, subsampling=subsampling)
    source, kept, asked = (
        Image.open(io.BytesIO(content))
        for content in (
            data,
            post("/reenact", data, yaw=10, output="photo").content,
            post("/reenact", data, yaw=10, output="photo", quality=40).content,
        )
    )
    assert kept.quantization == source.quantization != asked.quantization
    assert JpegImagePlugin.get_sampling(kept) == JpegImagePlugin.get_sampling(asked) == subsampling
    assert np.abs(np.asarray(kept, int) - source)[300:].mean() < 0.7
