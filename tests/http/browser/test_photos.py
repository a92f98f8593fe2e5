"""Getting photos in, choosing a face, and what a refusal leaves."""

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from .tab import OPENING_YAW, difference, pixels


def test_a_paste_goes_where_the_pointer_is_and_a_drop_where_it_lands(tab, hopper_jpeg):
    tab("#driver").get_by_alt_text("a turned head").click()
    tab("#source").hover()
    tab.paste(hopper_jpeg)
    tab.shows("source=@pasted", "driver=@examples/turned.jpg")
    tab("#driver").hover()
    tab.paste(hopper_jpeg)
    tab.shows("driver=@pasted")
    tab.drop("#driver .well", hopper_jpeg)
    tab.shows("source=@pasted", "driver=@image.png")


@pytest.mark.parametrize("format", ["WEBP", "HEIF"])
def test_a_group_stands_upright_with_a_box_on_each_face(tab, post, saved, group, format):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    lying = saved(group.rotate(90, expand=True), format, exif=exif.tobytes())
    tab.pick("#source", lying)
    expect(tab("#source .boxes span")).to_have_count(2)
    upright = saved(group.resize((800, 400)))
    assert difference(tab.drawn("#source .photo canvas"), upright) < 8

    photo = tab("#source .photo").bounding_box()
    for outline, (across, down) in zip(
        tab("#source .boxes span").all(), [(775, 230), (225, 125)], strict=True
    ):
        x, y = (
            photo["x"] + photo["width"] * across / 1024,
            photo["y"] + photo["height"] * down / 512,
        )
        box = outline.bounding_box()
        assert 0 < x - box["x"] < box["width"] and 0 < y - box["y"] < box["height"]
    tab.page.mouse.click(x, y)
    tab.shows("face=1")
    wanted = post("/reenact", lying, face=1, relative="true", size=512)
    assert difference(tab.drawn(), wanted.content) < 1


@pytest.mark.parametrize("output", ["Crop", "Whole photo"])
def test_use_as_source_keeps_the_person_and_the_angles(tab, saved, group, output):
    tab.pick("#source", saved(group))
    tab.press("Face 2 of 2")
    tab("#yaw").fill("15")
    tab("#wink").fill("1")
    tab.choose(output)
    tab.shows("face=1", "yaw=15")
    before = tab.drawn()
    tab.press("Use as source")
    tab.shows("source=@reenact-", "yaw=15", without="wink")
    assert ("face=1" in tab("#curl").inner_text()) == (output == "Whole photo")
    if output == "Whole photo":
        assert difference(tab.drawn(), before) < 2
    else:
        assert tab.yaw() == pytest.approx(15, abs=7)


def test_a_refused_driver_leaves_the_angles_and_the_picture(tab, saved):
    opening = tab.drawn()
    tab.pick("#driver", b"plain text")
    expect(tab("#driver .error")).to_contain_text("This file is not a JPEG")
    tab.pick("#driver", saved(Image.new("RGB", (99, 99))))
    expect(tab("#driver .error")).to_contain_text("No face")
    unfitted = {"faces": [{"box": [0, 0, 9, 9], "yaw": None, "landmarks": None}]}
    tab.page.route("**/analyze", lambda route: route.fulfill(json=unfitted), times=1)
    tab.pick("#driver", opening)
    expect(tab("#driver .error")).to_contain_text("too small, hidden or turned away")
    tab.shows(f"yaw={OPENING_YAW}", without="driver")
    assert tab.drawn() == opening
    tab("#driver").get_by_alt_text("Grace Hopper").click()
    tab.shows("driver=@examples/grace_hopper.jpg", without="yaw")
    expect(tab("#driver .error")).to_be_empty()
    tab("#driver .remove").click()
    tab.shows(f"yaw={OPENING_YAW}", without="driver")


def test_a_failure_clears_the_stage_and_is_told_in_plain_words(tab, post, tmp_path):
    def assert_told(words):
        expect(tab("#stage-error")).to_contain_text(words)
        assert not any(word in tab("main").inner_text() for word in ("pfa", "bytes", " pixels"))
        expect(tab("#picture")).to_be_hidden()
        assert not pixels(tab.drawn()).any()
        expect(tab("#download")).to_be_disabled()

    tab.pick("#source", post("/reenact", yaw=-45).content)
    tab.pick("#driver", post("/reenact", yaw=45).content, "other.png")
    tab("#strength").fill("1.5")
    assert_told("too far from the source's")
    tab("#strength").fill("0.3")
    expect(tab("#picture")).to_be_visible()

    with (tmp_path / "huge.jpg").open("wb") as huge:
        huge.truncate(33 * 2**20)
    tab("#source input").set_input_files(huge.name)
    assert_told("over 32 MB")
    tab.pick("#source", b"P5 12000 12000 255 ")
    assert_told("100 megapixels")
