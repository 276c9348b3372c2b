"""The sheet's verdicts on their way into a real Label Studio."""

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from landloop.engine.predictor import Predictor
from landloop.errors import StudioError
from landloop.loop.records import FLAGS, Reason
from landloop.loop.states import NOTES
from landloop.sheet.assigning import Assigner, decide
from landloop.sheet.notices import dropped
from landloop.sheet.queues import SheetQueue, Wanted
from landloop.sheet.storage import Delivery, Mark, Sheets
from landloop.sheet.writing import prepare_opening, write_verdicts
from landloop.studio.accounts import Account
from landloop.studio.sync import Sync
from landloop.workspace import STUDIO_USER
from support.annotator import sign_up
from support.desk import marks_of, tasks_of
from support.editor import Editor, chromium
from support.servers import wait_for
from support.sheet import SheetPage

REVIEWER = "sheet@landloop.test"
FLAGGED = NOTES[Reason.FLAGGED]


@pytest.fixture(scope="module")
def reviewer(studio):
    """Another account than the one whose token the backend has."""
    account = sign_up(studio, REVIEWER)
    account.id = account.call("GET", "/api/current-user/whoami")["id"]
    return account


def annotations(project, task):
    return project.studio.call("GET", f"/api/tasks/{task}/annotations/")


def assign(project, user):
    sync = Sync(project.workspace, project.studio)
    assigner = Assigner(Predictor(project.workspace.store, sync.images), sync.images)
    return sync, assigner.assign(project.ledger, Wanted(SheetQueue.REVIEW, user), 12, "a")


def test_from_the_sheet_to_a_finished_and_checked_dataset(new_project, reviewer, studio_home, tmp_path):
    project = new_project(new=6)
    workspace, ledger = project.workspace, project.ledger
    address = f"{workspace.access.backend_url}/projects/{project.id}"
    with chromium() as browser:
        sheet = SheetPage(browser, f"{address}/sheet", workspace, Account(reviewer.id, REVIEWER))
        page = sheet.page
        rejected, _, *accepted = sheet.marks
        shown = {task: ledger.predictions.current(task).instances[0].shape for task in accepted}
        sheet.press("1", "ArrowRight", "u")
        page.screenshot(path=tmp_path / "sheet.png")
        sheet.turn()
        assert Sheets(ledger).count_pending() == 6 and not annotations(project, rejected)

        project.wait_for(accepted=4, unusable=1, rejected=1, returning=0)
        for task in accepted:
            (annotation,) = annotations(project, task)
            assert annotation["completed_by"] == reviewer.id and annotation["lead_time"] > 0
        exported = project.exported()
        assert {sample.fields["made_by"] for sample in exported} == {"accepted-on-sheet"}
        for sample, task in zip(exported, sorted(accepted), strict=True):
            np.testing.assert_allclose(sample.instances[0].shape, shown[task], atol=0.01)
        assert project.annotator().wait_for_next().submit().id == rejected
        project.wait_for(finished=True)

        access = studio_home.access
        editor = Editor(
            browser, access.studio_url, STUDIO_USER, access.studio_password, ledger.project.scheme
        )
        page.context.add_cookies(editor.page.context.cookies())
        page.get_by_role("link", name="Final check", exact=True).click()
        page.wait_for_selector(".cell.work")
        flagged = min(accepted)
        page.locator(f'[data-task="{flagged}"]').hover()
        with page.context.expect_page() as opening:
            sheet.press("l")
        sheet.wait()
        sheet.turn()
        write_verdicts(Sync(workspace, project.studio), ledger)
        wait_for(lambda: ledger.tasks.note_shown(flagged) == FLAGGED, "the note")
        opening.value.reload()
        expect(opening.value.get_by_role("heading", name=FLAGGED)).to_be_visible(timeout=120_000)
        opening.value.screenshot(path=tmp_path / "flagged.png")
        page.goto(address)
        expect(page.locator("#flagged").get_by_text("1 flagged")).to_be_visible()

        (annotation,) = annotations(project, flagged)
        annotation["result"][0]["value"]["x"] += 1
        project.studio.call(
            "PATCH", f"/api/annotations/{annotation['id']}/", {"result": annotation["result"]}
        )
        expect(page.get_by_text("Finished.")).to_be_visible(timeout=120_000)
        assert not ledger.tasks.with_reason(*FLAGS)
        with page.expect_download() as download:
            page.get_by_role("button", name="Download").click()
        assert download.value.suggested_filename == f"project-{project.id}-csv.zip"
        page.screenshot(path=tmp_path / "progress.png", full_page=True)
        assert not sheet.errors


def test_work_in_label_studio_wins_and_a_retry_writes_nothing_twice(new_project, reviewer, monkeypatch):
    project = new_project(new=6)
    ledger, sheets = project.ledger, Sheets(project.ledger)
    sync, lapsed = assign(project, reviewer.id)
    sheets.hold([lapsed.id], 0)
    sync, sheet = assign(project, reviewer.id)
    corrected, drafted, deleted, *accepted = tasks_of(sheet)
    offers = {card.task.id: card.tile.prediction for card in sheet.cards}

    colleague = project.annotator(reviewer)
    colleague.open(corrected).drag(8, (5, 5)).submit()
    reviewer.call("POST", f"/api/tasks/{drafted}/drafts", {"result": colleague.open(drafted).regions})
    project.studio.call("DELETE", f"/api/tasks/{deleted}/")
    project.wait_for(corrected=1, trained_on=7)  # Newer fits don't replace those that were shown.

    def lose_the_reply(method, path, *arguments, **options):
        reply = call(method, path, *arguments, **options)
        if method == "POST":
            raise StudioError("The connection broke.")
        return reply

    call = project.studio.call
    decide(ledger, sheet.id, marks_of(sheet), 6)
    decide(ledger, lapsed.id, dict.fromkeys(tasks_of(lapsed), Mark.BAD), 6)
    with monkeypatch.context() as patch, pytest.raises(StudioError):
        patch.setattr(project.studio, "call", lose_the_reply)
        write_verdicts(sync, ledger)
    write_verdicts(sync, ledger)

    assert Sheets(ledger).count_pending() == 0
    assert [len(annotations(project, task)) for task in (corrected, drafted, *accepted)] == [1, 0, 1, 1, 1]
    assert [[review.prediction for review in ledger.reviews.of(task)] for task in accepted] == [
        [offers[task]] for task in accepted
    ]
    assert sheets.count(Delivery.REFUSED) == 0
    told = {each.task: each.reason for each in dropped(ledger, reviewer.id, 0) if each.mark is Mark.GOOD}
    assert told.keys() == {corrected, drafted, deleted}
    assert REVIEWER in told[corrected] and "draft" in told[drafted] and "deleted" in told[deleted]
    project.wait_for(accepted=3, corrected=1, unreviewed=1, rejected=0)


def test_the_shown_fit_opens_in_label_studio_and_a_refused_verdict_is_reported(new_project):
    project = new_project(new=1)
    wait_for(project.ledger.tasks.ranked, "the rank marker")
    sync, sheet = assign(project, user=9999)
    (task, shown, *_) = sheet.cards[0].tile
    version = project.ledger.models.generation()
    project.ledger.models.request_training()
    wait_for(lambda: project.ledger.models.generation() > version, "a model that is newer than the sheet")
    assert project.annotator().open(task).fit != shown
    prepare_opening(sync, project.ledger, sheet.id, task)
    assert project.annotator().open(task).fit == shown

    decide(project.ledger, sheet.id, marks_of(sheet), 1)
    write_verdicts(sync, project.ledger)
    assert Sheets(project.ledger).count_pending() == 0
    workspace = project.workspace
    address = f"{workspace.access.backend_url}/projects/{project.id}"
    page = httpx.get(address, auth=("landloop", workspace.password), trust_env=False, timeout=60)
    assert "A verdict from the sheet was lost" in page.text
