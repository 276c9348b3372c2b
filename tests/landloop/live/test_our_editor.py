"""Our editor in Chromium, saving to a real Label Studio."""

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from landfit.records import PointState
from landloop.loop.states import State
from landloop.sheet.storage import Sheets
from landloop.studio.accounts import Account
from landloop.studio.sync import Sync
from landloop.web.sessions import Sessions
from landloop.workspace import Workspace
from support.annotator import sign_up
from support.editor import chromium
from support.gate import gate_to
from support.projects import LiveProject
from support.servers import Landloop, free_port, wait_for
from support.workbench import EditorPage

CHIN = 8
SLOWLY = {"timeout": 120_000}


@pytest.fixture(scope="module")
def people(studio):
    """Two accounts, neither of which is the one whose token the backend has."""
    names = ("first@editor.test", "second@editor.test")
    return [
        Account(sign_up(studio, name).call("GET", "/api/current-user/whoami")["id"], name) for name in names
    ]


@pytest.fixture(scope="module")
def chromium_for_all():
    with chromium() as running:
        yield running


@pytest.fixture
def browser(chromium_for_all):
    yield chromium_for_all
    for context in chromium_for_all.contexts:
        context.close()


def sit_down(browser, project, account, query=""):
    address = f"{project.workspace.access.backend_url}/projects/{project.id}/edit?{query}"
    return EditorPage.open(browser, address, project.workspace, account)


def annotations(project, task):
    return sorted(project.studio.call("GET", f"/api/tasks/{task}/annotations/"), key=lambda each: each["id"])


def authors(project, task):
    return [each["completed_by"] for each in annotations(project, task)]


def drag_chin(editor, by=9):
    """Returns the shapes on the screen afterwards."""
    chin = editor.shape[CHIN]
    editor.refitted(editor.drag, chin, chin + by)
    return editor.shapes


def assert_exported(project, screens):
    """`screens` has, by task, the shapes that were on the screen. Returns the samples by task."""
    samples = dict(zip(sorted(screens), project.exported(), strict=True))
    for task, sample in samples.items():
        np.testing.assert_allclose([each.shape for each in sample.instances], screens[task], atol=0.01)
    return samples


def rebuilt(project, folder):
    """A ledger that knows only what Label Studio says."""
    workspace, known = Workspace(folder, create=True), project.ledger.project
    empty = workspace.ledger.save_project(known.id, known.title, known.scheme, known.config, known.settings)
    return Sync(workspace, project.studio).catch_up(empty)


def test_a_whole_project_from_its_first_image_to_its_export(new_project, browser, people, tmp_path):
    project, (first, _) = new_project("--several", annotated=0, new=4), people
    editor, screens, ledger = sit_down(browser, project, first), {}, project.ledger
    for place in editor.on_screen(*project.truth(ledger.tasks.get(editor.task)).shape):
        editor.page.mouse.click(*place)
    expect(editor.part("hint")).to_contain_text("Enter saves")
    by_hand, screens[by_hand] = editor.task, editor.shapes
    editor.turn()

    expect(editor.button("Fit an object")).to_be_enabled(**SLOWLY)  # The first model has come.
    unusable = editor.wait().turn("u")
    for changed in (True, False):
        if not editor.shapes:
            editor.click(project.truth(ledger.tasks.get(editor.task)).shape[30])
            expect(editor.part("count")).to_have_text("object 1 of 1", **SLOWLY)
        if changed:
            corrected = editor.task
            editor.press("w")
            editor.refitted(editor.drag, editor.shape[CHIN], (200, 490))  # Outside the image.
            editor.press(".", "o", ".", "x")
        screens[editor.task] = editor.shapes
        editor.turn() if changed else editor.press("Enter")
    expect(editor.page.get_by_role("heading", name="Finished")).to_be_visible(**SLOWLY)

    samples = assert_exported(project, screens)
    assert [samples[task].fields["made_by"] for task in screens] == ["corrected", "corrected", "accepted"]
    assert samples[corrected].instances[0].states[9:11].tolist() == [PointState.OCCLUDED, PointState.ABSENT]
    assert all(authors(project, task) == [first.id] for task in (*screens, unusable))
    assert [ledger.history(task).last.drags for task in screens] == [68, 1, 0]
    assert not editor.errors and not project.report.incomplete

    again = rebuilt(project, tmp_path)
    assert again.tasks.counts() == ledger.tasks.counts()
    assert np.flatnonzero(again.history(corrected).result[0].placed).tolist() == [CHIN]


def test_two_people_on_one_task_and_work_that_was_rejected_or_flagged(new_project, browser, people):
    project, screens = new_project(new=4), {}
    ledger, annotator = project.ledger, project.annotator()
    contested, rejected, flagged, overtaken = annotator.task_ids()
    annotator.open(rejected).reject()
    annotator.open(flagged).submit()
    project.wait_for(accepted=1, rejected=1)
    state = ledger.tasks.state(flagged)
    ledger.record_check(flagged, state.version, state.author, people[1].id, flagged=True)

    one, other = (sit_down(browser, project, each, f"task={contested}") for each in people)
    expect(other.part("note")).to_contain_text("first@editor.test has it open too")
    drag_chin(one, -20)
    screens[contested] = drag_chin(other, 20)
    one.press("Enter")
    expect(other.part("note")).to_contain_text("first@editor.test corrected this task while", **SLOWLY)
    other.wait().press("Enter")
    expect(other.part("hint")).to_contain_text("First choose")
    np.testing.assert_allclose(other.shapes, screens[contested], atol=0.001)
    other.button("Keep mine").click()
    other.press("Enter")
    wait_for(lambda: ledger.tasks.state(contested).author == people[1].id, "the second answer to count")
    other.page.context.close()

    for task, note in ((rejected, "rejected"), (flagged, "Flagged in a check")):
        one.page.goto(f"{one.page.url.partition('?')[0]}?task={task}")
        expect(one.wait().part("note")).to_contain_text(note)
        screens[task] = drag_chin(one)
        one.press("Enter")

    # This page hears nothing before it saves, so it is told afterwards.
    one.page.goto(f"{one.page.url.partition('?')[0]}?task={overtaken}")
    mine = drag_chin(one.wait())
    one.page.context.set_offline(True)
    screens[overtaken] = [annotator.open(overtaken).drag(0, (5, 5)).submit().shape]
    one.press("Enter")
    one.page.context.set_offline(False)
    expect(one.part("note")).to_contain_text("corrected this task while", **SLOWLY)
    np.testing.assert_allclose(one.shapes, mine, atol=0.001)
    one.button("Discard mine").click()
    expect(one.part("note")).to_contain_text("Corrected by")
    one.wait().press("Enter")
    expect(one.page.get_by_role("heading", name="Finished")).to_be_visible(**SLOWLY)

    assert_exported(project, screens)
    assert authors(project, contested) == [each.id for each in people]
    assert authors(project, rejected) == authors(project, flagged)[-1:] == [people[0].id]
    assert len(authors(project, overtaken)) == 1 and people[0].id not in authors(project, overtaken)
    assert not one.errors and not other.errors


def test_a_correction_overrules_finished_work_and_deletes_only_its_authors_own(new_project, people, tmp_path):
    project, (first, second) = new_project(new=1), people
    annotator, ledger = project.annotator(), project.ledger
    (task,) = annotator.task_ids()
    truth = annotator.open(task).submit(completed_by=first.id, ground_truth=True)
    theirs = annotator.open(task).submit(completed_by=second.id)
    wait_for(lambda: len(ledger.history(task).work) == 2, "both answers")

    address = f"{project.workspace.access.backend_url}/projects/{project.id}/edits"
    sessions = Sessions(project.workspace)
    with httpx.Client(cookies={sessions.cookie: sessions.start(first)}, trust_env=False, timeout=60) as page:
        for x in (10, 20):
            opening = page.post(address, json={"task": task}).json()["opening"]
            (shape,) = opening["objects"]
            shape["points"][0], shape["placed"][0] = [x, 5], True
            work = {"step": 1, "objects": [shape], "seconds": 1, "mark": "good"}
            page.put(f"{address}/{opening['edit']}", json=work).raise_for_status()
            wait_for(lambda: not Sheets(ledger).count_pending(), "the save")
    *earlier, last = annotations(project, task)
    assert [each["id"] for each in earlier] == [truth.annotation, theirs.annotation]
    assert last["completed_by"] == first.id
    for each in (ledger, rebuilt(project, tmp_path)):
        assert each.tasks.state(task).state is State.FINISHED
        np.testing.assert_allclose(each.history(task).result[0].shape[0], (20, 5), atol=0.01)


def test_label_studio_is_down_or_refuses_and_the_server_restarts(
    tmp_path, studio_home, faces, browser, people
):
    with gate_to(studio_home.access.studio_url) as gate:
        token, port, screens = studio_home.access.studio_token, free_port(), {}
        landloop = Landloop(tmp_path, LABEL_STUDIO_URL=gate.url, LABEL_STUDIO_API_KEY=token)
        with landloop.serve(port=port):
            project = LiveProject.create(landloop, faces, "--vectors", new=3)
            editor = sit_down(browser, project, people[0])
            gate.down = True
            twice = editor.task
            drag_chin(editor)
            editor.turn()
            expect(editor.alerts).to_contain_text("waiting for Label Studio", **SLOWLY)
            editor.turn("Backspace")  # A change of mind.
            screens[twice] = drag_chin(editor)
            editor.turn()
            screens[editor.task] = drag_chin(editor)
        editor.press("Enter")  # With our own server gone too.
        expect(editor.alerts).to_contain_text("kept in this browser", **SLOWLY)

        gate.down, gate.loses_reply = False, True
        with landloop.serve(port=port):
            project.wait_for(corrected=2)
            gate.refusal, refused = 400, editor.wait().task
            screens[refused] = drag_chin(editor)
            editor.press("Enter")
            expect(editor.alerts).to_contain_text("Not today.", **SLOWLY)
            assert project.ledger.tasks.state(refused).state is not State.FINISHED
            gate.refusal = 0
            editor.alerts.get_by_role("button", name="Open it").click()
            editor.wait().press("Enter")
            project.wait_for(finished=True)
            assert [authors(project, task) for task in screens] == [[people[0].id]] * 3
            assert_exported(project, screens)
        project.studio.call("DELETE", f"/api/projects/{project.id}/")
    assert not editor.errors
