"""Label Studio's editor in Chromium, worked with the mouse and the keyboard."""

from contextlib import contextmanager

import numpy as np
from playwright.sync_api import sync_playwright

from support.annotator import Sitting
from support.servers import require

_READY = """id => {
    const store = window.Htx, image = store?.annotationStore?.selected?.names?.get("image");
    return store?.task?.id === id && !store.isLoading && !store.isSubmitting && image?.imageIsLoaded
        && image.stageWidth > 100 && !!document.querySelector(".konvajs-content canvas");
}"""


@contextmanager
def chromium():
    program = require("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])
        yield browser
        browser.close()


class Editor:
    """One person's browser. `task` is what the label stream last opened."""

    SETTLING_MS = 700
    """The stage takes this long to settle its size."""

    def __init__(self, browser, url, email, password, scheme, **options):
        self.url, viewport = url, {"width": 1600, "height": 1000}
        self.page = browser.new_context(viewport=viewport, base_url=url, **options).new_page()
        self.page.set_default_timeout(120_000)
        self.scheme, self.task = scheme, None
        self.page.goto(f"{url}/user/login/")
        self.page.fill("#email", email)
        self.page.fill("#password", password)
        with self.page.expect_navigation():
            self.page.keyboard.press("Enter")

    def label_all_tasks(self, project):
        self.page.goto(f"{self.url}/projects/{project}/data")
        with self._next_task():
            self.page.get_by_role("button", name="Label All Tasks").click()

    @contextmanager
    def _next_task(self):
        with self.page.expect_response(lambda reply: "next_task" in reply.url) as next_task:
            yield
        self.task = Sitting(None, self.scheme, next_task.value.json()) if next_task.value.ok else None
        if self.task:
            self.page.wait_for_function(_READY, arg=self.task.id)
            self.page.wait_for_timeout(self.SETTLING_MS)

    @property
    def regions(self):
        """What would be submitted now."""
        return self.page.evaluate("window.Htx.annotationStore.selected.serializeAnnotation()")

    def _on_screen(self, place):
        stage = self.page.locator("img[alt=image]").bounding_box()
        size = np.array([self.task.regions[0]["original_width"], self.task.regions[0]["original_height"]])
        return (
            (stage["x"], stage["y"]) + (np.asarray(place) + 0.5) / size * (stage["width"], stage["height"])
        ).tolist()

    def click(self, place):
        self.page.mouse.click(*self._on_screen(place))

    def drag(self, start, end):
        self.page.mouse.move(*self._on_screen(start))
        self.page.mouse.down()
        self.page.mouse.move(*self._on_screen(end), steps=4)
        self.page.mouse.up()

    def submit(self, *keys):
        """Press any keys and then Ctrl+Enter. Returns the task that was open."""
        done = self.task
        for key in keys:
            self.page.keyboard.press(key)
        with (
            self._next_task(),
            self.page.expect_response(
                lambda reply: reply.request.method == "POST" and f"/tasks/{done.id}/annotations" in reply.url
            ) as saved,
        ):
            self.page.keyboard.press("Control+Enter")
        assert saved.value.status == 201
        return done
