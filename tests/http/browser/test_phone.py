"""At 390 px, with a finger."""

import pytest
from playwright.sync_api import expect

from .tab import OPENING_YAW, Tab


@pytest.fixture
def page(new_page):
    return new_page(viewport={"width": 390, "height": 700}, has_touch=True, is_mobile=True)


def swipe(tab: Tab, right, down):
    box = tab("#picture").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    devtools = tab.page.context.new_cdp_session(tab.page)
    for step in range(11):
        point = {"x": x + right * step / 10, "y": y + down * step / 10}
        kind = "touchMove" if step else "touchStart"
        devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_a_swipe_across_turns_the_head_and_one_up_scrolls(tab):
    swipe(tab, 120, 2)
    tab.shows(without=f"yaw={OPENING_YAW}")
    assert tab.yaw() > 10
    line = tab("#curl").inner_text()
    swipe(tab, 10, -200)
    tab.page.wait_for_function("() => scrollY > 100")
    assert tab("#curl").inner_text() == line


def test_faces_fit_a_finger_and_errors_are_in_view(tab, saved, group):
    tab.pick("#source", saved(group, "JPEG"))
    tab.page.get_by_role("button", name="Face 2 of 2").tap()
    tab.shows("face=1")
    for selector, least in ("#source .boxes span", 24), ("#source .faces button", 44):
        assert [each.bounding_box()["width"] >= least for each in tab(selector).all()] == [True] * 2

    refusal = {"code": "pose_out_of_range", "field": "gaze_y", "detail": ""}
    tab.page.route(
        "**/reenact",
        lambda route: route.fulfill(
            status=422, json=refusal, content_type="application/problem+json"
        ),
    )
    tab("#gaze_y").scroll_into_view_if_needed()
    tab("#gaze_y").fill("1")
    expect(tab("#stage-error")).to_be_in_viewport(ratio=1)
    tab.pick("#driver", b"plain text")
    expect(tab("#driver .error")).to_be_in_viewport(ratio=1)


def test_every_mode_fits_the_width(tab):
    tab.page.set_viewport_size({"width": 340, "height": 700})
    tab("#size").select_option("128")
    for mode in tab("#modes input:visible").all():
        mode.check()
        expect(tab("#curl")).to_contain_text(mode.input_value())
        assert tab.page.evaluate("document.documentElement.scrollWidth") == 340
