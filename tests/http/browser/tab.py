"""The playground as a user works it, judged by what its canvases show."""

import base64
import io

import numpy as np
from PIL import Image
from playwright.sync_api import expect

GIVE_FILE = """(target, [kind, encoded]) => {
    const bytes = Uint8Array.from(atob(encoded), (letter) => letter.charCodeAt(0));
    const data = new DataTransfer();
    data.items.add(new File([bytes], "image.png", {type: "image/png"}));
    const options = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    target.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""
OPENING_YAW = -15


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)


def difference(first, second):
    """The mean, in levels, between two files' pictures."""
    return np.abs(pixels(first) - pixels(second)).mean()


class Tab:
    def __init__(self, page, post):
        self.page, self._post = page, post

    def __call__(self, selector):
        return self.page.locator(selector)

    def open(self, url="/"):
        self.page.goto(url)
        self.shows("source=@examples/astronaut.jpg")
        return self

    def shows(self, *words, without=None):
        """Wait for the curl line to have the words, and for the picture to catch up with it."""
        for word in words:
            expect(self("#curl")).to_contain_text(word)
        if without:
            expect(self("#curl")).not_to_contain_text(without)
        expect(self("#result")).to_have_attribute("aria-busy", "false")

    def choose(self, label):
        self.page.get_by_role("radio", name=label, exact=True).check()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def pick(self, slot, data, name="photo.png", media_type="image/png"):
        with self.page.expect_file_chooser() as chooser:
            self(slot).get_by_text("Choose…").click()
        chooser.value.set_files({"name": name, "mimeType": media_type, "buffer": data})

    def drop(self, selector, data):
        self(selector).evaluate(GIVE_FILE, ["drop", base64.b64encode(data).decode()])

    def paste(self, data):
        focused = self.page.evaluate_handle("document.activeElement")
        focused.evaluate(GIVE_FILE, ["paste", base64.b64encode(data).decode()])

    def hold(self, route):
        """Keep the next request to a route from the service. Gives a function that lets it go."""
        held = []
        self.page.route(f"**/{route}", lambda request: held.append(request), times=1)

        def release():
            while not held:
                self.page.wait_for_timeout(10)
            held[0].continue_()

        return release

    def requests(self, route):
        """A list that grows with each later request to a route."""
        seen = []
        self.page.on(
            "request", lambda request: request.url.endswith(route) and seen.append(request)
        )
        return seen

    def download(self):
        with self.page.expect_download() as started:
            self.press("Download")
        return started.value.path().read_bytes()

    def drawn(self, canvas="#picture"):
        return base64.b64decode(self(canvas).evaluate("c => c.toDataURL()").split(",")[1])

    def yaw(self):
        return self._post("/analyze", self.drawn()).json()["faces"][0]["yaw"]
