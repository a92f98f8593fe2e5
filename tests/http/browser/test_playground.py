"""The playground in a real browser, judged by what its canvases show."""

import base64
import io
import subprocess

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

GIVE_FILE = """(target, [kind, encoded]) => {
    const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
    const data = new DataTransfer();
    data.items.add(new File([bytes], "given.png"));
    const options = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    target.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""


@pytest.fixture(autouse=True)
def opened(page):
    page.goto("/")
    shows(page, "source=@grace_hopper.jpg")


@pytest.fixture
def yaw_of(page, post):
    def read(canvas="#picture"):
        return post("/analyze", drawn(page, canvas)).json()["faces"][0]["yaw"]

    return read


def shows(page, *words):
    """The curl line changes together with the picture."""
    for word in words:
        expect(page.locator("#curl")).to_contain_text(word)
    expect(page.locator("#result")).to_have_attribute("aria-busy", "false")


def drawn(page, canvas="#picture"):
    return base64.b64decode(page.locator(canvas).evaluate("c => c.toDataURL()").split(",")[1])


def pick(page, slot, data, name="photo.png"):
    with page.expect_file_chooser() as chooser:
        page.locator(slot).get_by_text("Choose…").click()
    chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": data})


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download").click()
    return started.value.path().read_bytes()


def test_the_head_follows_the_keyboard_and_a_drag(page, yaw_of):
    assert yaw_of() == pytest.approx(20, abs=7)
    page.focus("#yaw")
    for _ in range(2):
        page.keyboard.press("PageDown")
    yaw = int(page.input_value("#yaw"))
    shows(page, f"yaw={yaw}")
    assert yaw < 0 and yaw_of() == pytest.approx(yaw, abs=7)

    page.hover("#stage")
    page.mouse.down()
    box = page.locator("#stage").bounding_box()
    page.mouse.move(box["x"] + 0.8 * box["width"], box["y"] + box["height"] / 2, steps=10)
    shows(page, f"yaw={yaw + 36}")
    assert yaw_of() == pytest.approx(yaw + 36, abs=7)


def test_a_stale_request_is_cancelled(page, yaw_of):
    page.route("**/reenact", lambda route: None, times=1)
    with page.expect_request("**/reenact") as held:
        page.fill("#yaw", "5")
    with page.expect_event("requestfailed", lambda request: request == held.value):
        page.fill("#yaw", "-20")
    shows(page, "yaw=-20")
    assert yaw_of() == pytest.approx(-20, abs=7)


def test_photos_are_dropped_and_pasted(page, post, yaw_of, astronaut_jpeg):
    turned = base64.b64encode(post("/reenact", yaw=-25).content).decode()
    page.locator("#driver .well").evaluate(GIVE_FILE, ["drop", turned])
    shows(page, "driver=@given.png")
    assert yaw_of() < -12
    page.locator("body").evaluate(GIVE_FILE, ["paste", base64.b64encode(astronaut_jpeg).decode()])
    shows(page, "source=@given.png")


@pytest.mark.parametrize("format", ["PNG", "HEIF"])
def test_a_face_is_chosen_in_a_group(
    page, post, picture, saved, astronaut_jpeg, hopper_jpeg, format
):
    pair = Image.new("RGB", (1024, 512))
    pair.paste(Image.open(io.BytesIO(astronaut_jpeg)))
    pair.paste(Image.open(io.BytesIO(hopper_jpeg)), (512, 0))
    data = saved(pair, format)
    pick(page, "#source", data)
    second = page.get_by_role("button", name="Face 2 of 2")
    second.press("Enter")
    shows(page, "face=1")
    photo, box = page.locator("#source .photo img").bounding_box(), second.bounding_box()
    assert box["x"] < photo["x"] + photo["width"] * 225 / 1024 < box["x"] + box["width"]
    expected = picture(post("/reenact", data, face=1, yaw=20, size=512))
    assert np.abs(expected - Image.open(io.BytesIO(drawn(page))).convert("RGB")).mean() < 1


def test_a_morph_plays_is_scrubbed_and_downloads(page, yaw_of):
    page.get_by_label("Morph").check()
    shows(page, "/interpolate")
    page.wait_for_function("() => document.querySelector('#frame').value >= 5")
    page.fill("#frame", "0")
    first = yaw_of()
    page.fill("#frame", "9")
    expect(page.locator("#play")).to_have_text("Play")
    assert abs(first) < 8 and yaw_of() == pytest.approx(20, abs=7)
    assert Image.open(io.BytesIO(download(page))).n_frames == 18


def test_frontalizing_compares_before_and_after_with_the_sketch(page, yaw_of):
    page.get_by_text("Use as source").click()
    shows(page, "source=@reenact.jpg")
    page.get_by_label("Frontalize").check()
    shows(page, "/frontalize")
    page.fill("#wipe", "100")
    assert yaw_of() == pytest.approx(20, abs=7)
    page.fill("#wipe", "0")
    assert yaw_of() == pytest.approx(0, abs=7)
    sketch = np.asarray(Image.open(io.BytesIO(drawn(page, "#sketch"))))[..., :3]
    assert np.ptp(sketch, axis=2).max() == 0 and np.ptp(sketch) > 50


def test_the_copied_curl_line_gives_the_download(page, astronaut_jpeg, tmp_path):
    name = """<b>it's; "$(me)", 顔.jpg"""
    (tmp_path / name).write_bytes(astronaut_jpeg)
    pick(page, "#source", astronaut_jpeg, name)
    page.select_option("#format", "png")
    shows(page, "顔", "format=png")
    page.get_by_text("Copy").click()
    line = page.evaluate("navigator.clipboard.readText()")
    subprocess.run(line, shell=True, cwd=tmp_path, check=True, capture_output=True)
    assert (tmp_path / "reenact.png").read_bytes() == download(page)
    assert page.locator("b").count() == 0


def test_errors_stand_beside_their_field_until_mended(page, saved):
    page.fill("#yaw", page.get_attribute("#yaw", "max"))
    page.fill("#pitch", page.get_attribute("#pitch", "max"))
    expect(page.locator(".angle:has(#yaw) .error")).to_contain_text("up to")
    expect(page.locator("#download")).to_be_disabled()
    page.get_by_text("Reset").click()
    expect(page.locator(".angle .error")).to_have_count(0)

    pick(page, "#driver", b"plain text")
    expect(page.locator("#driver .error")).to_contain_text("This file is not a JPEG")
    pick(page, "#driver", saved(Image.new("RGB", (99, 99))))
    expect(page.locator("#driver .error")).to_contain_text("No face")
    page.locator("#driver").get_by_alt_text("Eileen Collins").click()
    shows(page, "driver=@astronaut.jpg")
    expect(page.locator("#driver .error")).to_have_count(0)


def test_it_fits_a_phone(page):
    page.set_viewport_size({"width": 340, "height": 700})
    for mode in ("Turn", "Morph", "Frontalize"):
        page.get_by_label(mode, exact=True).check()
        shows(page, "curl")
        assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_it_asks_for_a_key_and_keeps_it_out_of_the_curl_line(page, guarded):
    page.goto(str(guarded.client.base_url))
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("wrong\n")
    expect(page.locator("#key-error")).to_contain_text("did not accept")
    page.fill("#key", "first")
    page.keyboard.press("Enter")
    shows(page, "Bearer $FACETURN_API_KEY")
    assert "first" not in page.inner_text("body")
