"""Outages and keys, with nginx restarting under the open page."""

import pytest
from playwright.sync_api import expect

from .tab import Tab


def enter_key(tab, key):
    tab("#key").fill(key)
    tab("#key").press("Enter")


def test_it_recovers_by_itself(page, post, client, proxy, stopped_service, hopper_jpeg):
    proxy.start(client.base_url.port)
    tab = Tab(page, post).open(proxy.url)
    proxy.stop()
    tab("#yaw").fill("25")
    expect(tab("#outage")).to_contain_text("cannot be reached")
    with page.expect_response(lambda answer: answer.url.endswith("/models") and answer.ok):
        proxy.start(client.base_url.port)
    tab.shows("yaw=25")
    expect(tab("#outage")).to_be_hidden()
    assert tab.yaw() == pytest.approx(25, abs=7)

    proxy.start(stopped_service)
    with page.expect_response(lambda answer: answer.status == 502):
        tab.pick("#source", hopper_jpeg)
    expect(tab("#outage")).to_contain_text("cannot be reached")
    expect(tab("#picture")).to_be_hidden()
    with page.expect_download() as started:
        tab.press("Download")
        proxy.start(client.base_url.port)
    wanted = post("/reenact", hopper_jpeg, yaw=25, size=512)
    assert started.value.path().read_bytes() == wanted.content


def test_it_starts_although_its_first_call_fails(page, post):
    page.route("**/models", lambda route: route.abort(), times=1)
    assert Tab(page, post).open()("#picture").is_visible()


def test_a_fault_of_the_service_waits_for_try_again(tab):
    tab.page.route("**/reenact", lambda route: route.fulfill(status=500, body="Oops"), times=1)
    tab("#yaw").fill("25")
    expect(tab("#stage-error")).to_contain_text("500")
    tab.press("Try again")
    tab.shows("yaw=25")
    assert tab.yaw() == pytest.approx(25, abs=7)


def test_a_key_keeps_the_face_and_the_angles(page, post, client, guarded, proxy, saved, group):
    photo = saved(group, "JPEG")
    proxy.start(client.base_url.port)
    tab = Tab(page, post).open(proxy.url)
    tab.pick("#source", photo)
    tab.press("Face 2 of 2")
    tab.shows("face=1")
    proxy.start(guarded.client.base_url.port)
    tab("#yaw").fill("15")
    expect(tab("#key")).to_be_focused()

    proxy.stop()
    enter_key(tab, "first")
    expect(tab("#key-error")).to_contain_text("cannot be reached")
    proxy.start(guarded.client.base_url.port)
    expect(tab("#unlock")).to_be_hidden()
    tab.shows("face=1", "yaw=15", "Bearer $FACETURN_API_KEY")
    assert "first" not in tab("body").inner_text()
    wanted = post("/reenact", photo, face=1, yaw=15, size=512)
    assert tab.download() == wanted.content


def test_a_key_in_curly_quotes_is_explained_even_after_a_reload(page, post, guarded):
    tab = Tab(page, post)
    page.goto(str(guarded.client.base_url))
    enter_key(tab, "wrong")
    expect(tab("#key-error")).to_have_text("The service did not accept this key.")
    enter_key(tab, "“first”")
    expect(tab("#key-error")).to_contain_text("“ and ”")
    page.reload()
    expect(tab("#key-error")).to_contain_text("“ and ”")
    expect(tab("#outage")).to_be_hidden()
    enter_key(tab, "first")
    tab.shows("Bearer")
    expect(tab("#picture")).to_be_visible()
