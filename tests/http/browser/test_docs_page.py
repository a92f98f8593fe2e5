"""/docs, as a first-time user meets it."""

import pytest
from playwright.sync_api import expect

from faceturn.errors import SERVICE_ERRORS, MethodNotAllowed, NotFound


@pytest.fixture
def execute(page, astronaut_jpeg):
    """Send the astronaut from a route's form, and give the part of the page with the answer."""
    page.goto("/docs")

    def run(route, **fields):
        form = page.locator(f'.opblock:has([data-path="{route}"])')
        if "is-open" not in form.get_attribute("class"):
            page.click(f'[data-path="{route}"]')
        photo = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": astronaut_jpeg}
        form.locator('[data-property-name="source"] [type="file"]').set_input_files(photo)
        for name, value in fields.items():
            control = form.locator(f'[data-property-name="{name}"] :is([type="text"], select)')
            (control.select_option if name == "format" else control.fill)(value)
        form.locator("button.execute").click()
        return form.locator(".live-responses-table")

    return run


def test_the_starred_field_gives_a_picture_and_so_does_a_yaw_after_reset(page, execute):
    expect(execute("/reenact").locator("img")).to_have_js_property("naturalWidth", 256)
    # It would set Accept, which no route reads.
    expect(page.get_by_label("Media Type").filter(visible=True)).to_have_count(0)

    page.get_by_role("button", name="Reset").click()
    expect(page.locator('[data-property-name="source"] [type="file"]')).to_have_value("")
    answer = execute("/reenact", yaw="20")
    expect(answer).to_contain_text("x-faceturn-pose: 20,")
    expect(answer.locator("img")).to_have_js_property("naturalWidth", 256)
    expect(execute("/frontalize").locator("img")).to_have_js_property("naturalWidth", 256)


def test_an_mp4_is_offered_as_a_download_and_plays(page, execute):
    link = execute("/interpolate", yaw="20", format="mp4").get_by_text("Download file")
    play = """async (link) => {
        const video = Object.assign(document.createElement("video"), {src: link.href, muted: true});
        await video.play();
        return [video.videoWidth, video.duration];
    }"""
    assert link.evaluate(play) == [256, 1]


def test_every_field_is_described_and_every_error_listed(client):
    paths = client.get("/openapi.json").json()["paths"]
    kinds = set(SERVICE_ERRORS) - {NotFound, MethodNotAllowed}
    for route in ("/reenact", "/interpolate", "/frontalize", "/analyze"):
        operation = paths[route]["post"]
        fields = operation["requestBody"]["content"]["multipart/form-data"]["schema"]["properties"]
        assert all(field["description"] for field in fields.values())
        for kind in kinds:
            assert f"`{kind.code}`" in operation["responses"][str(kind.status)]["description"]
