import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser, client):
    """A tab whose scripts must not fail, and which must ask no other host for anything."""
    context = browser.new_context(
        base_url=str(client.base_url), permissions=["clipboard-read", "clipboard-write"]
    )
    context.set_default_timeout(60_000)
    page, errors, urls = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: urls.append(request.url.removeprefix("blob:")))
    yield page
    context.close()
    assert errors == []
    assert [url for url in urls if not url.startswith(("http://127.0.0.1:", "data:"))] == []
