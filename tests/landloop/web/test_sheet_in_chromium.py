"""The sheet's script. The ledger's clock stands still here, so verdicts stay pending."""

import socket
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from landloop.sheet.storage import Delivery
from landloop.web.app import serving
from support.desk import FIRST, with_desk
from support.editor import chromium
from support.servers import wait_for
from support.sheet import SheetPage


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def sit_down(desk, browser):
    """Opens the sheet on a project of `tasks` tasks."""
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:

        def open_sheet(tasks, query="", objects=1, **options):
            for number in range(tasks):
                desk.add(1 - number / 100, objects=objects, subset="ab"[number % 2])
            address = f"http://127.0.0.1:{listener.getsockname()[1]}/projects/1/sheet?{query}"
            sheet = SheetPage(browser, address, desk.workspace, FIRST, **options)
            stack.callback(sheet.page.context.close)
            return sheet

        stack.enter_context(serving(desk.service, listener))
        yield open_sheet


def pending(desk):
    return dict(map(tuple, desk.ledger.db.rows("SELECT task, mark FROM tiles WHERE mark IS NOT NULL")))


def test_marking_accepting_and_undoing(desk, sit_down):
    sheet = sit_down(14)
    assert list(sheet.marks) == list(range(1, 13))
    for cell in sheet.cells.all():
        expect(cell).to_be_in_viewport(ratio=1)
    sheet.cells.nth(0).click()
    sheet.press("3", "ArrowRight", "u", "ArrowRight", "s", "ArrowRight", " ", "=", "=")
    marked = dict.fromkeys(range(1, 13), "good") | {1: "bad", 3: "bad", 4: "unusable", 5: "left", 6: "bad"}
    assert sheet.marks == marked
    expect(sheet.page.locator("#accept")).to_contain_text("Accept 7")

    sheet.turn()
    assert (pending(desk), list(sheet.marks)) == (marked, [13, 14])
    sheet.turn("Backspace")
    assert (pending(desk), sheet.marks) == ({}, marked)
    sheet.press("1")
    sheet.turn()
    sheet.press("a")
    sheet.turn()
    assert pending(desk) == marked | {1: "good", 13: "bad", 14: "bad"}
    expect(sheet.page.get_by_text("Nothing to review")).to_be_visible()
    assert not sheet.errors


def test_the_magnifiers_filters_and_a_reload(sit_down):
    sheet = sit_down(6, "size=2")
    page = sheet.page
    sheet.cells.nth(1).hover()
    expect(page.locator("#lens")).to_be_visible()
    assert page.locator("#lens img").bounding_box()["width"] > 2 * sheet.cells.first.bounding_box()["width"]
    sheet.press("z")
    expect(page.locator("#enlarged .cell")).to_have_attribute("data-task", "2")
    sheet.press("Escape")

    page.reload()
    sheet.wait()
    assert list(sheet.marks) == [1, 2]
    with page.expect_navigation():
        page.get_by_label("Subset").select_option("b")
    sheet.wait()
    assert list(sheet.marks) == [2, 4]


def test_nothing_unseen_is_accepted(desk, sit_down):
    sheet = sit_down(13, size=(700, 600))
    sheet.page.route("**/tasks/2/crop*", lambda route: route.abort())
    sheet.page.reload()
    sheet.wait()
    sheet.press("2", "2", "Enter")
    expect(sheet.cells.first).not_to_be_in_viewport(ratio=0.9)
    assert pending(desk) == {}

    sheet.cells.last.scroll_into_view_if_needed()
    for _ in range(5):  # Held down, so it repeats.
        sheet.page.keyboard.down("Enter")
        sheet.page.wait_for_timeout(200)
    assert wait_for(lambda: pending(desk), "the marks") == dict.fromkeys(range(1, 13), "good") | {2: "left"}


def test_marks_outlast_a_server_that_does_not_answer(desk, sit_down):
    sheet = sit_down(2)
    sheet.page.context.set_offline(True)
    sheet.press("1", "Enter")
    expect(sheet.page.locator("#problem")).to_contain_text("not answering")
    sheet.page.context.set_offline(False)
    sheet.turn()
    assert pending(desk) == {1: "bad", 2: "good"}


@with_desk(several=True)
def test_marking_one_object_marks_its_task(sit_down):
    sheet = sit_down(2, objects=2)
    sheet.press("5")
    expect(sheet.page.locator('[data-mark="bad"]')).to_have_count(3)
    assert sheet.marks == {1: "good", 2: "bad"}


def test_marks_outlast_another_size_and_a_reload_and_so_does_undo(desk, sit_down):
    sheet = sit_down(6, "size=4")
    sheet.press("1", "4", "4", "u")
    with sheet.page.expect_navigation():
        sheet.page.locator("[name=size]").select_option("2")
    sheet.wait()
    assert sheet.marks == {1: "bad", 2: "good"}
    sheet.turn()
    sheet.page.reload()
    sheet.wait()
    assert sheet.marks == {3: "good", 4: "unusable"}

    sheet.turn("Backspace")
    assert (pending(desk), sheet.marks) == ({}, {1: "bad", 2: "good"})
    sheet.turn()
    sheet.turn()
    assert pending(desk) == {1: "bad", 2: "good", 3: "good", 4: "unusable"}
    assert not sheet.errors


def test_a_duplicate_of_the_tab_gets_other_tasks(sit_down):
    sheet = sit_down(8, "size=2")
    sheet.page.reload()
    sheet.wait()
    with sheet.page.expect_popup() as opening:  # It gets a copy of the tab's storage, as a duplicate does.
        sheet.page.evaluate("open(location.href)")
    cells = opening.value.locator(".cell")
    expect(cells).to_have_count(2)
    assert list(sheet.marks) == [1, 2]
    assert cells.evaluate_all("cells => cells.map(({dataset}) => dataset.task)") == ["5", "6"]


@pytest.mark.parametrize("press", ["click", "tap"])
def test_everything_can_be_done_without_a_keyboard(desk, sit_down, press):
    touch = {"size": (820, 1100), "has_touch": True, "is_mobile": True}
    sheet = sit_down(5, **touch if press == "tap" else {})
    page, enlarged = sheet.page, sheet.page.locator("#enlarged")

    def push(place, name):
        getattr(place.get_by_role("button", name=name), press)()

    push(page, "All bad")
    assert set(sheet.marks.values()) == {"bad"}
    push(page, "All bad")
    getattr(sheet.cells.nth(0).get_by_role("checkbox"), press)()
    push(sheet.cells.nth(1), "Skip")
    push(sheet.cells.nth(2), "Unusable")
    push(sheet.cells.nth(2), "Enlarge")
    expect(enlarged.locator(".inset img")).to_be_in_viewport(ratio=0.99)
    push(enlarged, "Hide points")
    expect(enlarged.locator(".picture svg")).to_be_hidden()
    for name in ("Hide points", "Next", "Bad", "Close"):
        push(enlarged, name)
    marked = {1: "bad", 2: "left", 3: "unusable", 4: "bad", 5: "good"}
    assert sheet.marks == marked

    push(page, "Accept 1")
    expect(page.get_by_text("4 being saved")).to_be_visible()
    assert pending(desk) == marked
    push(page, "Undo")
    push(sheet.cells.nth(4), "Edit")
    expect(page.locator("#editor")).to_be_visible()
    assert pending(desk) == {} and not sheet.errors


def test_the_sheet_says_which_verdicts_wait_and_which_were_dropped(desk, sit_down):
    sheet = sit_down(2)
    notices = sheet.page.locator("#notices")
    sheet.turn()
    desk.now += 60
    expect(notices).to_contain_text("2 of your verdicts can't be saved yet", timeout=30_000)
    saved, drafted = desk.sheets.take_due(desk.now, 9)
    desk.sheets.settle(saved, Delivery.SAVED)
    desk.sheets.settle(drafted, Delivery.OVERTAKEN)
    sheet.page.reload()
    expect(notices).to_contain_text("You accepted face.jpg ↗. It has a draft")
    assert notices.get_by_role("link").get_attribute("href").endswith("?task=2")
    notices.get_by_role("button", name="Dismiss").click()
    expect(notices).to_be_empty()
