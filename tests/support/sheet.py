"""The review sheet in Chromium."""

from support.accounts import sign_in


class SheetPage:
    """One person's browser, logged in and on the sheet. `errors` collects what its console complains of."""

    def __init__(self, browser, address, workspace, account, size=(1440, 900), **options):
        context = browser.new_context(viewport={"width": size[0], "height": size[1]}, **options)
        self.page = page = sign_in(context, workspace, account, address).new_page()
        self.errors = []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        page.goto(address)
        self.cells = page.locator("#desk .cell")
        self.wait()

    def wait(self, other_than="none"):
        """Until a sheet has been in view for long enough to be accepted."""
        self.page.wait_for_selector(f'#desk > [data-id]:not([data-id="{other_than}"])', timeout=60_000)
        self.page.wait_for_timeout(400)

    @property
    def marks(self):
        pairs = self.cells.evaluate_all("cells => cells.map(({dataset}) => [dataset.task, dataset.mark])")
        return {int(task): mark for task, mark in pairs}

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def turn(self, key="Enter"):
        """Press a key that brings another sheet."""
        shown = self.page.get_attribute("#desk > *", "data-id")
        self.press(key)
        self.wait(shown)
