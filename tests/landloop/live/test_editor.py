"""The loop as annotators meet it, in Chromium. Screenshots are left in each test's folder."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from landfit import PointState
from landfit.formats.regions import from_regions
from landfit.synthetic import draw_faces, draw_group
from landloop.studio.results import as_json
from landloop.workspace import STUDIO_USER
from support.annotator import PASSWORD, sign_up
from support.editor import Editor, chromium
from support.servers import wait_for

CHIN, NOSE = 8, 30


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def editor(browser, studio_home, faces):
    access = studio_home.access
    opened = Editor(browser, access.studio_url, STUDIO_USER, access.studio_password, faces.scheme)
    yield opened
    opened.page.context.close()


def test_accept_drag_and_reject_while_a_colleague_has_a_task_open(
    editor, browser, new_project, studio, tmp_path
):
    project = new_project(new=4)
    wait_for(lambda: len(project.ledger.tasks.ranked()) == 4, "the ranks")
    order = [each.task for each in project.ledger.tasks.ranked()]
    sign_up(studio, "colleague@landloop.test")
    colleague = Editor(browser, studio.url, "colleague@landloop.test", PASSWORD, editor.scheme)
    colleague.label_all_tasks(project.id)
    colleague.drag(colleague.task.shape[CHIN], colleague.task.shape[CHIN] + (0, 15))

    editor.label_all_tasks(project.id)
    editor.page.screenshot(path=tmp_path / "first.png")
    accepted = editor.submit()
    editor.drag(editor.task.shape[CHIN], editor.task.shape[CHIN] + (12, 20))
    editor.click(editor.task.shape[NOSE])
    corrected = editor.submit("o")
    rejected = editor.submit("1")
    project.wait_for(accepted=1, corrected=1, rejected=1, trained_on=8)
    kept_open = colleague.submit()
    assert [kept_open.id, accepted.id, corrected.id, rejected.id] == order

    project.wait_for(corrected=2, returning=0)
    editor.label_all_tasks(project.id)
    editor.page.screenshot(path=tmp_path / "returned.png")
    assert editor.task.id == rejected.id
    assert {region["meta"]["fit"] for region in editor.regions} == {editor.task.fit} != {rejected.fit}
    assert editor.page.get_by_text("Please correct by hand").count() == bool(
        editor.task.data.get("landloop_note")
    )
    editor.submit()
    project.wait_for(finished=True)

    for task, drag in ((corrected, (12, 20)), (kept_open, (0, 15))):
        [result] = project.ledger.history(task.id).result
        assert np.flatnonzero(result.placed).tolist() == [CHIN]
        np.testing.assert_allclose(result.shape[CHIN], task.shape[CHIN] + drag, atol=1.5)
    assert project.ledger.history(corrected.id).result[0].states[NOSE] == PointState.OCCLUDED


def test_the_loop_runs_on_the_vector_layout(editor, new_project, tmp_path):
    project = new_project("--vectors", new=2)
    editor.label_all_tasks(project.id)
    editor.page.screenshot(path=tmp_path / "vectors.png")
    assert len(editor.regions) < 12
    target = editor.task.shape[CHIN] + (0, 14)
    editor.drag(editor.task.shape[CHIN], target)
    pinned = editor.submit("1")
    editor.submit()
    project.wait_for(accepted=1, rejected=1, returning=0)

    editor.label_all_tasks(project.id)
    assert editor.task.id == pinned.id
    np.testing.assert_allclose(editor.task.shape[CHIN], target, atol=1.5)
    editor.click(editor.task.shape[3])  # The first click selects the line.
    editor.page.wait_for_timeout(700)
    editor.page.keyboard.down("Alt")
    editor.click(editor.task.shape[3])
    editor.page.keyboard.up("Alt")
    editor.page.wait_for_timeout(700)
    editor.page.screenshot(path=tmp_path / "deleted.png")
    editor.page.keyboard.press("Escape")
    editor.page.keyboard.press("4")
    editor.drag(editor.task.shape[12] + 12, editor.task.shape[12] - 8)
    refit = editor.submit()
    project.wait_for(corrected=1, finished=True)
    [result] = next(each for each in project.exported() if each.fields["made_by"] == "corrected").instances
    assert np.flatnonzero(~result.known).tolist() == [3]
    assert np.flatnonzero(result.states == PointState.OCCLUDED).tolist() == [12]
    np.testing.assert_allclose(result.shape[result.known], refit.shape[result.known], atol=0.01)


def test_points_inside_a_closed_contour_drag_alone(editor, new_project):
    project = new_project("--vectors", annotated=0, new=0)
    face = draw_faces(project.landloop.folder / "one", 1, seed=1).samples[0]
    project.run("prelabel", face.image, "--no-wait")
    editor.label_all_tasks(project.id)
    for point in (60, 62, 64):
        before = from_regions(editor.regions, editor.scheme)[0].shape
        editor.drag(before[point], before[point] + (0, 6))
        after = from_regions(editor.regions, editor.scheme)[0].shape
        (moved,) = np.flatnonzero(np.linalg.norm(after - before, axis=1) > 0.5)
        assert moved in range(60, 68)  # Of closed lips, either may be on top.


def test_a_point_that_the_model_takes_for_absent_is_named_and_can_be_placed(editor, new_project):
    project = new_project(new=1)
    ledger, (task,) = project.ledger, project.annotator().task_ids()
    fitted = ledger.predictions.current(task)
    (whole,), lacks = fitted.instances, np.isin(range(68), (CHIN, NOSE))
    states = np.where(lacks, np.uint8(PointState.ABSENT), whole.states)
    fit = whole.replace(shape=np.where(lacks[:, None], np.nan, whole.shape), states=states)
    lacking = replace(fitted, id="project-lacking", instances=(fit,))
    ledger.record_prediction(lacking)
    body = as_json(ledger, ledger.tasks.get(task), lacking)
    project.studio.call("POST", "/api/predictions/", body)
    wait_for(lambda: ledger.tasks.note_shown(task), "the note")

    editor.label_all_tasks(project.id)
    assert editor.page.get_by_text("The fit lacks chin, nose_tip.").first.is_visible()
    editor.page.locator(".lsf-label", has_text="chin").click()
    editor.click(whole.shape[CHIN])
    editor.submit()
    project.wait_for(corrected=1)
    (saved,) = ledger.history(task).result
    assert np.flatnonzero(saved.placed).tolist() == [CHIN] and saved.states[NOSE] == PointState.ABSENT
    np.testing.assert_allclose(saved.shape[CHIN], whole.shape[CHIN], atol=1.5)


def test_several_faces_keep_their_own_points(editor, new_project, tmp_path):
    project = new_project("--several", annotated=30, new=0)
    group = draw_group(tmp_path / "group.jpg", 2, seed=3)
    project.run("prelabel", group.image)
    editor.label_all_tasks(project.id)
    editor.page.screenshot(path=tmp_path / "several.png")
    first, second = editor.task.instances
    editor.drag(second.shape[NOSE], second.shape[NOSE] + (6, 0))
    editor.submit("1")
    project.wait_for(rejected=1, returning=0)

    editor.label_all_tasks(project.id)
    untouched, refitted = editor.submit().instances
    np.testing.assert_allclose(untouched.shape, first.shape, atol=0.01)
    np.testing.assert_allclose(refitted.shape[NOSE], second.shape[NOSE] + (6, 0), atol=1.5)
    project.wait_for(corrected=1)
    assert [len(each.instances) for each in project.exported()] == [2]

    def their_export(kind):
        route = f"/api/projects/{project.id}/export"
        with project.studio.stream("GET", route, params={"exportType": kind}) as reply:
            return zipfile.ZipFile(io.BytesIO(reply.read()))

    coco = json.loads(their_export("COCO").read("result.json"))
    assert sum(each.get("num_keypoints", 0) for each in coco["annotations"]) >= 68
    yolo = their_export("YOLO")
    [labels] = [name for name in yolo.namelist() if name.startswith("labels/") and name.endswith(".txt")]
    assert [len(line.split()) for line in yolo.read(labels).splitlines()] == [5 + 3 * 68] * 2
