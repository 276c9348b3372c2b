"""Our own editor in Chromium, worked with the mouse and the keyboard."""

import numpy as np

from support.accounts import sign_in

_SCREEN = """async () => {
    const [{ state }, { toScreen, camera, stage }] = await Promise.all(
        ["state", "camera"].map((name) => import(`/sheet/editor/static/${name}.js`)));
    await new Promise(requestAnimationFrame);
    const { left, top } = stage.getBoundingClientRect(), [x, y] = toScreen([0, 0]);
    return { objects: state.objects, point: state.point, origin: [left + x, top + y], scale: camera.scale };
}"""
_COLOUR = """([x, y, layer]) => {
    const canvas = document.querySelector('[data-part="stage"]').children[layer];
    const { left, top } = canvas.getBoundingClientRect();
    return [...canvas.getContext("2d").getImageData(x - left, y - top, 1, 1).data];
}"""
VISIBLE, HIDDEN, ABSENT = 3, 2, 1


class EditorPage:
    """One person's page. Places are in the image's pixels. `errors` collects its uncaught exceptions."""

    def __init__(self, page):
        self.page, self.errors = page, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.alerts = page.locator("#editor-alerts")

    @classmethod
    def open(cls, browser, address, workspace, account, size=(1366, 650), **options):
        context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        editor = cls(sign_in(context, workspace, account, address).new_page())
        editor.page.goto(address)
        return editor.wait()

    def wait(self, other_than=None, look=260):
        """Until a task has been in view for `look` ms, by default long enough to be saved."""
        shown = f'#editor[data-task]:not([data-task=""], [data-task="{other_than}"])'
        self.page.wait_for_selector(shown, timeout=60_000)
        self.page.wait_for_timeout(look)
        return self

    def part(self, name):
        return self.page.locator(f'#editor [data-part="{name}"]')

    def button(self, name):
        return self.page.locator("#editor").get_by_role("button", name=name)

    @property
    def task(self):
        return int(self.page.get_attribute("#editor", "data-task"))

    @property
    def screen(self):
        return self.page.evaluate(_SCREEN)

    @property
    def shapes(self):
        """Each object's points, NaN where one has no place or is absent."""
        return [
            np.array([place if state >= HIDDEN else (np.nan, np.nan) for place, state in pairs], float)
            for pairs in (zip(each["points"], each["states"], strict=True) for each in self.screen["objects"])
        ]

    @property
    def shape(self):
        return self.shapes[0]

    def on_screen(self, *places):
        screen = self.screen
        return (screen["origin"] + np.array(places) * screen["scale"]).tolist()

    def colour(self, place, *, of_image=False):
        """What the stage has painted at a place, as RGBA."""
        return self.page.evaluate(_COLOUR, [*np.floor(self.on_screen(place)[0]).tolist(), int(not of_image)])

    def click(self, place):
        self.page.mouse.click(*self.on_screen(place)[0])

    def carry(self, start, end, steps=3):
        """A drag that is not yet let go."""
        start, end = self.on_screen(start, end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(start[0] + 5, start[1])
        self.page.mouse.move(*end, steps=steps)

    def drag(self, start, end):
        self.carry(start, end)
        self.page.mouse.up()

    @property
    def refits(self):
        return self.page.evaluate("performance.getEntriesByName('refit').length")

    def refitted(self, action, *arguments):
        """Do something, and wait for the refit that follows."""
        before = self.refits
        action(*arguments)
        for _ in range(3000):
            if self.refits > before:
                return
            self.page.wait_for_timeout(10)
        raise AssertionError(f"No refit came. The hint is: {self.part('hint').inner_text()}")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def turn(self, key="Enter"):
        """Press a key that brings another task. Returns the one that was open."""
        task = self.task
        self.press(key)
        self.wait(task)
        return task
