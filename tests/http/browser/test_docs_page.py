"""/docs, as a first-time user meets it."""

import pytest
from playwright.sync_api import expect

from faceturn.errors import SERVICE_ERRORS, MethodNotAllowed, NotFound


@pytest.fixture
def execute(page, astronaut_jpeg):
    def run(route, **fields):
        page.goto("/docs")
        page.click(f'[data-path="{route}"]')
        photo = {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": astronaut_jpeg}
        page.set_input_files('[data-property-name="source"] [type="file"]', photo)
        for name, value in fields.items():
            control = page.locator(f'[data-property-name="{name}"] :is([type="text"], select)')
            (control.select_option if name == "format" else control.fill)(value)
        # Swagger UI takes typing in after a pause, and then offers to send an empty value no more.
        for name in fields.keys() & {"yaw"}:
            expect(
                page.locator(f'[data-property-name="{name}"] [type="checkbox"]')
            ).to_be_disabled()
        page.click("button.execute")
        return page.locator(".live-responses-table")

    return run


@pytest.mark.parametrize(("route", "fields"), [("/reenact", {"yaw": "20"}), ("/frontalize", {})])
def test_a_photo_and_execute_show_a_picture(execute, route, fields):
    expect(execute(route, **fields).locator("img")).to_have_js_property("naturalWidth", 256)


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
