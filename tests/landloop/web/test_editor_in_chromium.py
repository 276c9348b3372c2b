"""The editor's scripts, on real fits. Label Studio is away, so what is saved stays in the ledger."""

import socket
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from landfit.images import image_size
from landfit.models import train
from landfit.records import Fit
from landfit.synthetic import draw_group
from landloop.ledger.models import ModelEntry
from landloop.loop.records import Scope, Task
from landloop.sheet.editor.storage import Edits
from landloop.web.app import serving
from support.accounts import sign_in
from support.desk import FIRST, SECOND, with_desk
from support.editor import chromium
from support.servers import wait_for
from support.sheet import SheetPage
from support.workbench import ABSENT, HIDDEN, EditorPage

CHIN, NOSE = 8, 30
PINK = [255, 92, 214, 255]


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def model(faces):
    return train(faces.with_samples(faces.samples[-6:]))


@pytest.fixture(scope="module")
def group(tmp_path_factory):
    return draw_group(tmp_path_factory.mktemp("group") / "group.jpg", 3)


@pytest.fixture
def add_model(desk, model):
    return lambda: desk.ledger.models.add_generation(
        ModelEntry(Scope.START, desk.workspace.store.save(model))
    )


@pytest.fixture
def address(desk):
    with socket.create_server(("127.0.0.1", 0)) as listener, serving(desk.service, listener):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/projects/1"


def add_tasks(desk, images):
    for number, image in enumerate(images, 1):
        task, name = Task(number, image.name), f"images/{number}{image.suffix}"
        desk.workspace.store.write(name, image.read_bytes())
        with desk.ledger.db.transaction():
            desk.ledger.record_task(task)
            desk.ledger.record_image(task, name, image_size(image))


@pytest.fixture
def sit_down(desk, address, browser, add_model):
    """Opens the editor on the first of some images."""
    editors = []

    def open_editor(*images, has_model=True, **options):
        if has_model:
            add_model()
        add_tasks(desk, images)
        editors.append(EditorPage.open(browser, f"{address}/edit?task=1", desk.workspace, FIRST, **options))
        return editors[-1]

    yield open_editor
    for editor in editors:
        editor.page.context.close()
        assert not editor.errors


def kept(desk, task=1, saved=True):
    def found():
        return [each for each in Edits(desk.ledger).unsaved(FIRST, task) if bool(each.mark) == saved]

    return wait_for(found, "the server to have the work", 30)[0].work


def test_dragging_refitting_and_undoing(desk, sit_down, faces):
    editor = sit_down(*(each.image for each in faces.samples[:2]))
    page, start = editor.page, editor.shape
    (_, top), (_, bottom) = editor.on_screen(start.min(axis=0), start.max(axis=0))
    assert top > 44 and 400 < bottom - top < 576
    for control in page.locator("#editor button:visible, #editor input").all():
        expect(control).to_be_in_viewport(ratio=0.99)

    target = start[CHIN] + (6, 14)
    editor.carry(start[CHIN] + 2, target + 2)  # A press near a point takes it, and it does not jump.
    expect(editor.part("label")).to_have_text("chin")
    expect(editor.part("loupe")).to_be_visible()
    editor.refitted(page.mouse.up)
    refitted = editor.shape
    np.testing.assert_allclose(refitted[CHIN], target, atol=0.01)
    assert refitted[CHIN + 1, 1] > start[CHIN + 1, 1] + 2 and editor.colour(target) == PINK

    editor.refitted(editor.drag, refitted[NOSE], refitted[NOSE] + 8)
    twice = editor.shape
    assert np.array_equal(twice[CHIN], refitted[CHIN])
    page.keyboard.down("Shift")
    editor.drag(twice[0], twice[0] - 10)
    page.keyboard.up("Shift")
    editor.press("ArrowRight", "ArrowRight", "Shift+ArrowDown")
    nudged = editor.shape
    np.testing.assert_allclose(
        nudged[0], twice[0] - 10 + np.divide((2, 10), editor.screen["scale"]), atol=0.01
    )
    assert np.array_equal(nudged[1:], twice[1:])

    editor.carry(nudged[16], nudged[16] + 30)  # A change of mind in mid-drag.
    editor.press("Escape")
    page.mouse.up()
    for keys, shape in (("", nudged), ("zz", twice), ("z", refitted), ("z", start), ("yyyy", nudged)):
        editor.press(*keys)
        assert np.array_equal(editor.shape, shape), keys

    errors = np.array(editor.screen["objects"][0]["errors"])
    errors[[0, CHIN, NOSE]] = 0
    for point in np.argsort(-errors, kind="stable")[:2]:
        editor.press("d")
        assert editor.screen["point"] == point
    editor.turn()
    (saved,) = kept(desk)
    assert np.array_equal(saved.shape, nudged) and np.flatnonzero(saved.placed).tolist() == [0, CHIN, NOSE]
    expect(editor.alerts).to_contain_text("waiting for Label Studio")
    editor.turn("Backspace")
    np.testing.assert_allclose(editor.shape, nudged, atol=0.001)


def test_points_that_coincide_or_are_hidden_or_absent(desk, sit_down, faces):
    editor = sit_down(faces.samples[0].image)
    start = editor.shape
    editor.button("Refit on release").click()
    editor.drag(start[NOSE], start[CHIN])
    taken = []
    for _ in range(3):
        editor.click(start[CHIN])
        taken.append(editor.screen["point"])
    assert taken == [CHIN, NOSE, CHIN]
    editor.page.get_by_role("option", name=faces.scheme.points[NOSE]).click()
    editor.drag(start[CHIN], start[NOSE])
    np.testing.assert_allclose(editor.shape, start, atol=0.01)

    editor.button("Refit on release").click()
    for point, button in ((0, "Hidden"), (16, "Absent")):
        solid = editor.colour(start[point])
        editor.click(start[point])
        editor.button(button).click()
        assert editor.colour(start[point]) != solid
        expect(editor.part("points").get_by_role("option", selected=True)).to_have_attribute(
            "data-look", button.lower()
        )
    editor.refitted(editor.drag, start[CHIN], start[CHIN] + 5)
    editor.page.keyboard.down("h")
    assert editor.colour(start[CHIN] + 5)[3] == 0
    editor.page.keyboard.up("h")
    editor.press("Enter")
    assert kept(desk)[0].states[[0, 16]].tolist() == [HIDDEN, ABSENT]


def test_zooming_into_a_large_photo_shows_its_own_pixels_in_their_places(sit_down, tmp_path):
    pixels = np.zeros((2001, 3001), np.uint8)
    pixels[1203, 2101] = 255
    Image.fromarray(pixels).save(tmp_path / "large.png")
    editor, spot = sit_down(tmp_path / "large.png", has_model=False), (2101, 1203)
    for _ in range(14):
        editor.page.mouse.move(*editor.on_screen(spot)[0])
        editor.page.mouse.wheel(0, -150)
    wait_for(lambda: editor.colour(spot, of_image=True)[0] > 200, "the full detail", 30)
    assert editor.screen["scale"] > 10
    assert all(editor.colour(np.add(spot, step), of_image=True)[0] < 40 for step in ((1, 0), (0, -1)))
    editor.part("brightness").fill("1")
    expect(editor.part("stage").locator("canvas").first).to_have_css("filter", "brightness(2) contrast(1)")


def test_touch_alone(desk, sit_down, faces):
    editor = sit_down(faces.samples[0].image, size=(800, 1100), has_touch=True, is_mobile=True)
    device = editor.page.context.new_cdp_session(editor.page)

    def touch(*steps):
        for kind, fingers in zip(["touchStart", *["touchMove"] * (len(steps) - 1)], steps, strict=True):
            points = [{"x": x, "y": y, "id": index} for index, (x, y) in enumerate(fingers)]
            device.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        device.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    start, scale = editor.shape, editor.screen["scale"]
    x, y = editor.on_screen(start[NOSE])[0]
    touch([(x - 100, y), (x + 100, y)], [(x - 75, y), (x + 75, y)], [(x - 50, y), (x + 50, y)])
    assert editor.screen["scale"] == pytest.approx(scale / 2, 0.01) and np.array_equal(editor.shape, start)
    editor.refitted(
        touch, *([each] for each in editor.on_screen(*(start[CHIN] + (0, y) for y in (0, 15, 20))))
    )
    editor.button("Save and next").tap()
    np.testing.assert_allclose(kept(desk)[0].shape[CHIN], start[CHIN] + (0, 20), atol=0.5)


def test_with_no_model_it_leads_through_the_points_and_proposes_the_rest(desk, sit_down, faces, add_model):
    editor, truth = sit_down(faces.samples[0].image, has_model=False), faces.samples[0].instances[0].shape
    hint, names = editor.part("hint"), faces.scheme.points
    expect(editor.part("guide")).to_be_visible()
    editor.click(truth[0])
    editor.press("Enter")
    expect(hint).to_contain_text(f"67 points have no place yet. Click where {names[1]} is")
    editor.press(",")  # Past the point that is placed.
    expect(hint).to_contain_text(f"Click where {names[-1]} is")
    editor.press("Escape")
    expect(hint).to_contain_text("67 still to place")
    editor.press("Enter")
    editor.press("x")
    expect(hint).to_contain_text(f"Click where {names[2]} is")
    editor.refitted(editor.click, truth[2])
    assert np.isfinite(editor.shape).all(axis=1).sum() == 67  # From the template.
    editor.press("z")
    expect(hint).to_contain_text(f"Click where {names[2]} is, or press X if it is absent. 66 to go.")
    for point in (2, 3):
        editor.refitted(editor.click, truth[point])

    editor.refitted(add_model)
    assert np.nanmedian(np.linalg.norm(editor.shape - truth, axis=1)) < 5
    editor.press("Enter")
    (saved,) = kept(desk)
    assert (saved.states[1], np.flatnonzero(saved.placed).tolist()) == (ABSENT, [0, 2, 3])
    np.testing.assert_allclose(saved.shape[saved.placed], truth[saved.placed], atol=0.01)


def places_of(shapes):
    """Which of the group's people each shape is on."""
    return [int(shape[:, 0].mean() // 480) for shape in shapes]


def test_one_click_moves_the_fit_from_a_bystander_and_a_stray_click_changes_nothing(sit_down, group):
    editor = sit_down(group.image)
    start = editor.shapes
    editor.press("w")
    editor.click((480, 20))
    expect(editor.part("hint")).to_contain_text("No object was found there", timeout=30_000)
    assert np.array_equal(editor.shapes, start)
    editor.press("Escape")
    wanted = (places_of(start)[0] + 1) % 3
    editor.click(group.instances[wanted].shape[NOSE])
    expect(editor.part("hint")).to_contain_text("in place of the earlier fit", timeout=30_000)
    assert places_of(editor.shapes) == [wanted]
    editor.press("z")
    assert np.array_equal(editor.shapes, start)

    held = []  # A click is called off, and another follows, while the server is still looking.
    editor.page.route("**/find", lambda route: held.append(route))
    editor.press("w")
    for person, keys in ((wanted, ["Escape"]), (wanted, []), ((wanted + 1) % 3, [])):
        editor.click(group.instances[person].shape[NOSE])
        expect(editor.part("hint")).to_contain_text("Looking there")
        editor.press(*keys)
        expect(editor.part("hint")).to_contain_text("Drag the worst" if keys else "Looking there")
    wait_for(lambda: editor.screen and len(held) == 3, "the searches")
    for route in held:
        with editor.page.expect_response("**/find"):
            route.continue_()
    expect(editor.part("hint")).to_contain_text("in place of the earlier fit")
    assert places_of(editor.shapes) == [(wanted + 1) % 3]


@with_desk(several=True)
def test_objects_are_deleted_and_fitted_by_a_click_or_a_box(desk, sit_down, group):
    editor = sit_down(group.image)
    for _ in editor.shapes:
        editor.button("Delete object").click()
    editor.press("Enter")
    expect(editor.part("hint")).to_contain_text("no point to save")
    editor.press("w")
    editor.drag(group.instances[2].shape.min(axis=0), group.instances[2].shape.max(axis=0))
    expect(editor.part("count")).to_have_text("object 1 of 1", timeout=30_000)
    editor.click(group.instances[0].shape[NOSE])
    expect(editor.part("count")).to_have_text("object 2 of 2", timeout=30_000)
    editor.press("n")
    before = editor.shapes
    editor.refitted(editor.drag, before[0][CHIN], before[0][CHIN] + 6)
    editor.press("Enter")
    saved = kept(desk)
    assert places_of(each.shape for each in saved) == [2, 0] and np.array_equal(saved[1].shape, before[1])


def test_work_outlasts_a_lost_connection_and_a_closed_tab(desk, sit_down, faces, address):
    editor = sit_down(faces.samples[0].image)
    context, start = editor.page.context, editor.shape
    editor.refitted(editor.drag, start[CHIN], start[CHIN] + 9)
    context.set_offline(True)
    editor.drag(editor.shape[0], start[0] - 9)
    expect(editor.part("hint")).to_contain_text("There was no refit")
    expect(editor.alerts).to_contain_text("kept in this browser")
    work = editor.shape
    editor.page.close()
    context.set_offline(False)

    again = EditorPage(context.new_page())
    again.page.goto(f"{address}/edit?task=1")
    np.testing.assert_allclose(again.wait().shape, work, atol=0.001)
    again.button("Discard mine").click()
    expect(again.part("note")).to_be_hidden()
    assert np.array_equal(again.shape, start) and not Edits(desk.ledger).unsaved(FIRST)

    sign_in(context, desk.workspace, SECOND, address)  # What is done in this tab from now on is theirs.
    expect(again.page.locator("#account")).to_have_text("second@example.com", timeout=30_000)


def test_points_that_the_model_takes_for_absent_are_named_and_can_be_placed(
    desk, address, browser, faces, add_model
):
    add_model()
    add_tasks(desk, [faces.samples[0].image])
    fitted = wait_for(lambda: desk.ledger.predictions.current(1), "the fit")
    (whole,), names = fitted.instances, faces.scheme.points
    shape, states = whole.shape.copy(), whole.states.copy()
    shape[[CHIN, NOSE]], states[[CHIN, NOSE]] = np.nan, ABSENT
    fit = Fit(shape, states, whole.placed, whole.id, score=0.5, uncertainty=shape[:, 0] * 0)
    desk.ledger.record_prediction(replace(fitted, id="project-lacking", instances=(fit,)))
    assert desk.ledger.tasks.state(1).missing == f"chin, {names[NOSE]}"  # For its note in Label Studio.

    sheet = SheetPage(browser, f"{address}/sheet", desk.workspace, FIRST)
    editor, lacking = EditorPage(sheet.page), sheet.cells.first.locator(".lacking")
    expect(lacking).to_have_text(f"absent: chin, {names[NOSE]}")
    sheet.cells.first.get_by_role("button", name="Edit").click()
    buttons = editor.wait().part("absent").get_by_role("button")
    expect(buttons).to_have_text(["chin", names[NOSE]])
    buttons.last.click()
    editor.press("x", "Escape")  # A change of mind.
    buttons.first.click()
    expect(editor.part("hint")).to_contain_text("Click where chin is")
    editor.refitted(editor.click, whole.shape[CHIN])
    expect(buttons).to_have_text([names[NOSE]])
    editor.press("Enter")
    expect(lacking).to_have_text(f"absent: {names[NOSE]}")
    (saved,) = kept(desk)
    np.testing.assert_allclose(saved.shape[CHIN], whole.shape[CHIN], atol=0.01)
    assert saved.states[NOSE] == ABSENT and not sheet.errors
    sheet.page.context.close()


def test_a_cell_is_corrected_over_the_sheet_which_then_shows_the_correction(
    desk, address, browser, faces, add_model
):
    add_model()
    add_tasks(desk, [each.image for each in faces.samples[:3]])
    wait_for(lambda: len(desk.ledger.tasks.surest()) == 3, "the fits")
    sheet = SheetPage(browser, f"{address}/sheet", desk.workspace, FIRST)
    editor, (corrected, abandoned, accepted) = EditorPage(sheet.page), sheet.marks
    sheet.page.on("framenavigated", lambda _: sheet.errors.append("The page changed."))
    sheet.press("1")
    for cell, key in ((0, "Enter"), (1, "Escape")):
        sheet.cells.nth(cell).get_by_role("button", name="Edit").click()
        chin = editor.wait().shape[CHIN]
        editor.refitted(editor.drag, chin, chin + 9)
        editor.press(key)
        expect(sheet.page.locator("#editor")).to_be_hidden()
        expect(sheet.cells.first.locator("path.placed")).to_have_count(1)
    expect(sheet.cells.first).to_have_attribute("data-edited", "Corrected")
    expect(sheet.cells.nth(1)).to_have_attribute("data-mark", "left")
    sheet.wait()
    sheet.cells.first.click()
    assert sheet.marks == {corrected: "left", abandoned: "left", accepted: "good"}
    assert kept(desk, corrected)[0].placed[CHIN] and kept(desk, abandoned, saved=False)[0].placed[CHIN]
    sheet.turn()
    assert desk.sheets.count_pending() == 2 and not sheet.errors
    sheet.page.context.close()
