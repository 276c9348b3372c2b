"""Our editor in Chromium, saving to a real Label Studio."""

import numpy as np
import pytest
from playwright.sync_api import expect

from landfit.records import PointState
from landloop.loop.records import Verdict
from landloop.loop.states import State
from landloop.studio.accounts import Account
from landloop.studio.sync import Sync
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


@pytest.fixture
def browser():
    with chromium() as running:
        yield running


def sit_down(browser, project, account, query=""):
    address = f"{project.workspace.access.backend_url}/projects/{project.id}/edit?{query}"
    return EditorPage.open(browser, address, project.workspace, account)


def authors(project, task):
    return [each["completed_by"] for each in project.studio.call("GET", f"/api/tasks/{task}/annotations/")]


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

    rebuilt = Workspace(tmp_path, create=True)  # Label Studio's annotations alone say all of it.
    known = ledger.project
    again = rebuilt.ledger.save_project(known.id, known.title, known.scheme, known.config, known.settings)
    again = Sync(rebuilt, project.studio).catch_up(again)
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
    wait_for(lambda: authors(project, contested) == [people[1].id], "the second answer to replace the first")
    assert Verdict.CORRECTED in [each.verdict for each in ledger.reviews.of(contested)[:1]]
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
    assert [authors(project, task) for task in (rejected, flagged)] == [[people[0].id]] * 2
    assert len(authors(project, overtaken)) == 1 and people[0].id not in authors(project, overtaken)
    assert not one.errors and not other.errors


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
