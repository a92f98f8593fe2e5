"""Angles, drags and controls."""

import pytest
from playwright.sync_api import expect

from .tab import OPENING_YAW, difference


def test_the_head_follows_a_drag_and_not_a_click_that_slips(tab):
    assert tab.yaw() == pytest.approx(OPENING_YAW, abs=7)
    tab.press("Reset: Pose")
    tab.shows("relative=true")
    line, box, mouse = tab("#curl").inner_text(), tab("#stage").bounding_box(), tab.page.mouse
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    mouse.move(x, y)
    mouse.down()
    mouse.move(x + 1, y + 1)
    assert tab("#curl").inner_text() == line
    mouse.move(x + box["width"] / 4, y + 2, steps=10)
    mouse.up()
    tab.shows(f"yaw={tab('#yaw').input_value()}", without="pitch")
    assert tab.yaw() == pytest.approx(30, abs=7)


def test_the_head_follows_a_held_key(tab):
    """The page itself repeats the key, so that the repeats never pause however slow this is."""
    tab.page.evaluate("""() => new Promise((resolve) => {
        const [yaw, picture] = ["#yaw", "#picture"].map((id) => document.querySelector(id));
        const repeat = setInterval(() => {
            yaw.value = yaw.valueAsNumber < 30 ? yaw.valueAsNumber + 1 : 10;
            for (const type of ["input", "change"]) yaw.dispatchEvent(new Event(type));
        }, 10);
        const end = () => resolve(clearInterval(repeat));
        window.painted = 0;
        new MutationObserver(() => ++painted === 3 && end()).observe(picture, {attributes: true});
        setTimeout(end, 60_000);
    })""")
    assert tab.page.evaluate("painted") >= 3
    tab("#yaw").fill("10")
    tab("#yaw").press("ArrowRight")
    tab.shows("yaw=11")
    assert tab.yaw() == pytest.approx(11, abs=7)


def test_a_stale_request_is_cancelled(tab):
    tab.hold("reenact")
    with tab.page.expect_request("**/reenact") as held:
        tab("#yaw").fill("5")
    with tab.page.expect_event("requestfailed", lambda request: request == held.value):
        tab("#yaw").fill("25")
    tab.shows("yaw=25")
    assert tab.yaw() == pytest.approx(25, abs=7)


@pytest.mark.parametrize("side", [-1, 1])
def test_a_profile_opens_in_its_own_pose_and_resets_to_it(tab, post, side):
    def beyond_the_range(route):
        route.fulfill(json={"faces": [face | {"yaw": 93.0 * side}]})

    profile = post("/reenact", yaw=70 * side, size=384).content
    face = post("/analyze", profile).json()["faces"][0]
    own = post("/reenact", profile, driver=profile, size=512).content
    tab.page.route("**/analyze", beyond_the_range)
    tab.pick("#source", profile)
    tab.shows("photo.png")
    assert difference(tab.drawn(), own) < 2

    tab("#yaw").fill(str(-90 * side))
    expect(tab("#pose-note")).to_have_text("This head turns no further.")
    tab.shows()
    expect(tab("#stage-error")).to_be_empty()
    assert side * tab.yaw() < side * face["yaw"] - 20

    tab.press("Reset: Pose")
    tab.shows("relative=true")
    expect(tab("#yaw + .value")).to_contain_text("93°")
    assert difference(tab.drawn(), own) < 2


def test_the_example_driver_turns_the_head(tab):
    tab("#driver").get_by_alt_text("a turned head").click()
    tab.shows("driver=@examples/turned.jpg", without="yaw")
    assert tab.yaw() > 15
    tab("#transfer").select_option("eyes")
    tab.shows("transfer=eyes")
    assert abs(tab.yaw()) < 7


def test_the_controls_and_the_frame_reach_the_picture(tab, post):
    plain = tab.drawn()
    fields = {"smile": -0.5, "mouth": 0.3, "eyes": 0.4, "brows": 0.6, "wink": 0.9}
    fields |= {"gaze_x": 0.5, "gaze_y": -0.25}
    for name, value in fields.items():
        tab(f"#{name}").fill(str(value))
    tab.choose("At camera")
    tab.choose("Face")
    tab.shows("frame=face")
    wanted = post("/reenact", yaw=OPENING_YAW, size=512, gaze="camera", frame="face", **fields)
    assert tab.download() == wanted.content
    assert difference(tab.drawn(), wanted.content) < 1

    tab.press("Reset: Expression")
    tab.press("Reset: Gaze")
    tab.choose("Head")
    tab.shows(without="frame")
    assert tab.drawn() == plain
