"""The progress page's scripts. The browser's clock is moved on to each refresh."""

import socket
import threading

import pytest
from playwright.sync_api import expect

from landloop.loop.states import Fitted
from landloop.web import downloads
from landloop.web.app import serving
from support.accounts import sign_in
from support.desk import FIRST
from support.editor import chromium

SLOWLY = {"timeout": 30_000}


@pytest.fixture
def page(desk, monkeypatch):
    # Or the first model, whenever it is trained, would mend the failed tasks.
    monkeypatch.setattr(type(desk.ledger), "retry_unfitted", lambda ledger: None)
    desk.finish(1)
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        serving(desk.service, listener),
        chromium() as browser,
    ):
        desk.ledger.tasks.apply(desk.add(), Fitted(None, "The image is damaged."))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/projects/1"
        page = sign_in(browser.new_context(), desk.workspace, FIRST, address).new_page()
        page.clock.install()
        page.goto(address)
        yield page


def test_it_refreshes_under_the_keyboard_says_when_it_cannot_and_downloads_once(desk, page, monkeypatch):
    page.locator("#failed summary").press("Enter")
    link = page.get_by_role("link", name="Task 2")
    link.focus()
    desk.ledger.tasks.apply(desk.add(), Fitted(None, "So is this one."))
    page.clock.fast_forward(3000)
    expect(page.get_by_text("So is this one.")).to_be_visible(**SLOWLY)
    expect(link).to_be_focused()

    unanswered = []
    page.route(page.url, lambda route: unanswered.append(route))
    while not unanswered:
        page.clock.fast_forward(3000)
    page.clock.fast_forward(6000)
    expect(page.locator("#stale")).to_contain_text("has not refreshed since")
    unanswered.pop().continue_()
    page.unroute(page.url)
    expect(page.locator("#stale")).to_be_hidden(**SLOWLY)

    may_end, written, write_archive = threading.Event(), [], downloads.write_archive

    def slowly(*arguments):
        written.append(may_end.wait(60))
        write_archive(*arguments)

    monkeypatch.setattr(downloads, "write_archive", slowly)
    page.get_by_role("button", name="Download").dblclick()
    expect(page.locator("#export-state")).to_contain_text("Preparing the download:", **SLOWLY)
    page.reload()
    page.get_by_role("button", name="Download").click()
    expect(page.locator("#export-state")).to_contain_text("so far", **SLOWLY)
    with page.expect_download() as download:
        may_end.set()
    assert download.value.path().read_bytes().startswith(b"PK") and written == [True]
    expect(page.locator("#export-state")).to_contain_text("project-1-csv.zip is ready")
