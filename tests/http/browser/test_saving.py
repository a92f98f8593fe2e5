"""The download and the curl line give what is on the stage."""

import io
import subprocess
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from faceturn.http.playground import FILES

from .tab import OPENING_YAW, difference, pixels

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.fixture
def run_curl(tab, tmp_path):
    """Save the files that the page offers, run its line, and give the one file that it adds."""
    folder = tmp_path / "clone"
    folder.mkdir()
    (folder / "examples").symlink_to(EXAMPLES)

    def run():
        for offer in tab("#curl-note button").all():
            with tab.page.expect_download() as started:
                offer.click()
            started.value.save_as(folder / started.value.suggested_filename)
        tab("#copy").click()
        before = set(folder.iterdir())
        line = tab.page.evaluate("navigator.clipboard.readText()")
        subprocess.run(line, shell=True, cwd=folder, check=True, capture_output=True)
        (made,) = set(folder.iterdir()) - before
        return made.read_bytes()

    run.folder = folder
    return run


def test_the_page_has_copies_of_the_examples():
    copies = sorted((FILES / "examples").iterdir())
    assert len(copies) >= 4
    assert [c.name for c in copies if c.read_bytes() != (EXAMPLES / c.name).read_bytes()] == []


def test_curl_gives_the_same_for_an_example_and_after_use_as_source(tab, run_curl):
    assert run_curl() == tab.download()
    tab.press("Use as source")
    tab.shows("source=@reenact-")
    assert run_curl() == tab.download()


def test_curl_gives_the_same_for_two_photos_of_one_name(tab, run_curl, astronaut_jpeg, hopper_jpeg):
    for slot, photo in ("#source", astronaut_jpeg), ("#driver", hopper_jpeg):
        tab(slot).hover()
        tab.paste(photo)
    tab.shows("source=@pasted", "driver=@pasted")
    assert run_curl() == tab.download()

    name = """<b>it's; "$(me)", 顔.jpg"""
    (run_curl.folder / name).write_bytes(hopper_jpeg)
    tab.pick("#source", hopper_jpeg, name)
    tab("#format").select_option("png")
    tab.shows("顔", "format=png")
    assert run_curl() == tab.download()
    assert tab("b").count() == 0

    (run_curl.folder / "a.jpg").write_bytes(hopper_jpeg)
    tab.pick("#source", hopper_jpeg, "a.jpg")
    tab.pick("#driver", astronaut_jpeg, "a.jpg")
    tab.shows("source=@a.jpg", "driver=@driver-a.jpg")
    assert run_curl() == tab.download()


def test_a_download_waits_for_a_new_size_output_or_mode(tab):
    def download_after(route, change):
        release = tab.hold(route)
        with tab.page.expect_request(f"**/{route}"):
            change()
        tab.press("Download")
        expect(tab("#download")).to_have_text("Preparing…")
        expect(tab("#progress")).to_be_visible()
        with tab.page.expect_download() as started:
            release()
        assert started.value.suggested_filename.startswith(route)
        tab.shows()
        return started.value.path().read_bytes()

    small = download_after("reenact", lambda: tab("#size").select_option("128"))
    assert pixels(small).shape == (128, 128, 3) and difference(small, tab.drawn()) < 1
    whole = download_after("reenact", lambda: tab.choose("Whole photo"))
    assert pixels(whole).shape == (512, 512, 3) and difference(whole, tab.drawn()) < 1
    assert download_after("frontalize", lambda: tab.choose("Frontalize")) != whole


def test_a_morph_is_drawn_once_and_saved_once_in_the_format_chosen(tab):
    tab("#size").select_option("128")
    tab.choose("Morph")
    tab.shows("/interpolate")
    tab.press("Play")
    tab.page.wait_for_function("() => document.querySelector('#position').value >= 5")
    tab("#position").fill("0")
    assert abs(tab.yaw()) < 8
    tab("#position").fill("9")
    expect(tab("#play")).to_have_text("Play")
    assert tab.yaw() == pytest.approx(OPENING_YAW, abs=7)

    requests, downloads = tab.requests("/interpolate"), []
    tab.page.on("download", lambda download: downloads.append(download))
    tab("#fps").fill("20")
    tab("#morph-format").select_option("mp4")
    tab.shows("fps=20", "format=mp4")
    assert requests == []
    release = tab.hold("interpolate")
    tab("#download").dblclick()
    expect(tab("#progress")).to_be_visible()
    with tab.page.expect_download():
        release()
    tab("#morph-format").select_option("gif")
    assert Image.open(io.BytesIO(tab.download())).n_frames == 18
    assert len(requests) == len(downloads) == 2
    with av.open(downloads[0].path(), format="mp4") as video:
        stream = video.streams.video[0]
        assert (stream.frames, stream.average_rate, stream.codec_context.width) == (18, 20, 128)


def test_frontalizing_compares_before_and_after_and_enlarges_the_sketch(tab):
    tab("#source").get_by_alt_text("a turned head").click()
    tab.choose("Frontalize")
    tab.shows("/frontalize", "turned.jpg")
    tab.press("Before")
    assert tab.yaw() > 15
    tab("#wipe").fill("0")
    assert tab.yaw() == pytest.approx(0, abs=7)
    tab.press("Sketch")
    tab.shows("stage=sketch")
    sketch = pixels(tab.drawn())
    assert len(sketch) == 512 and np.ptp(sketch, axis=2).max() == 0 and np.ptp(sketch) > 50
    assert difference(tab.download(), tab.drawn()) < 1
