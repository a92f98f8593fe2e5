"""The Animate mode."""

import io

import av
from PIL import Image, ImageSequence
from playwright.sync_api import expect

from .tab import Tab

PLAYS = "() => document.querySelector('#movie video').currentTime > 0"


def test_the_example_clip_plays_and_is_saved_as_it_is_shown(new_page, post, saved):
    tab = Tab(new_page(reduced_motion="no-preference"), post).open()
    tab("#size").select_option("128")
    tab.choose("Animate")
    tab.shows("/animate", "driver=@examples/nodding.webp", without="yaw")
    expect(tab("#clip .photo img")).to_have_js_property("naturalWidth", 256)
    tab.page.wait_for_function(PLAYS)
    requests = tab.requests("/animate")
    with av.open(io.BytesIO(tab.download())) as video:
        frames = [frame.to_image() for frame in video.decode(video=0)]
    assert requests == [] and len(frames) == 36
    left, right = (post("/analyze", saved(frames[i])).json()["faces"][0]["yaw"] for i in (7, 29))
    assert left < -7 and right > 7


def test_a_clip_is_chosen_refused_and_steered(tab, post, hopper_jpeg):
    tab("#size").select_option("128")
    tab.choose("Animate")
    tab.pick("#clip", b"plain text", "notes.mp4", "video/mp4")
    expect(tab("#stage-error")).to_contain_text("This file is not")
    expect(tab("#movie")).to_be_hidden()

    clip = post("/interpolate", hopper_jpeg, yaw=20, k=3, format="mp4").content
    tab("#added-pitch").fill("5")
    tab("#smile").fill("-0.5")
    tab.choose("Absolute")
    tab.pick("#clip", clip, "turn.mp4", "video/mp4")
    tab("#clip-format").select_option("gif")
    tab.shows("driver=@turn.mp4", "format=gif")
    expect(tab("#clip video")).to_have_js_property("videoWidth", 256)
    fields = {"pitch": 5, "relative": "true", "smile": -0.5, "motion": "absolute", "size": 128}
    assert tab.download() == post("/animate", driver=clip, format="gif", **fields).content


def test_without_mp4_the_result_plays_as_webp(page, client, post):
    offer = client.get("/models").json()
    offer["morph_formats"].remove("mp4")
    page.route("**/models", lambda route: route.fulfill(json=offer))
    tab = Tab(page, post).open()
    tab.choose("Animate")
    tab.pick("#clip", post("/interpolate", yaw=20, k=3).content, "turn.gif", "image/gif")
    tab.shows("driver=@turn.gif", "format=webp")
    expect(tab("#movie img")).to_have_js_property("naturalWidth", 512)
    assert len(list(ImageSequence.Iterator(Image.open(io.BytesIO(tab.download()))))) == 3
