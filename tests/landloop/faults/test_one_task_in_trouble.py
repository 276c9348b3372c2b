"""What goes wrong for one task holds up no other. The service runs here, one duty at a time."""

import sqlite3
import time
from unittest import mock

import pytest

from landfit import Instance
from landloop.errors import StudioError
from landloop.ledger import ProjectSettings
from landloop.loop.records import Prediction, Scope, Status, Verdict
from landloop.loop.states import RETURNING, Fitted, Postponed, State
from landloop.service import Service
from landloop.sheet.storage import RETRY_SECONDS, Mark, Sheets, Tile
from landloop.sheet.writing import write_verdicts
from landloop.studio import sync
from landloop.studio.client import Studio
from landloop.studio.config import label_config
from landloop.studio.results import as_json
from landloop.studio.setup import create_project
from landloop.workspace import Workspace
from support.annotator import Annotator
from support.squares import SCHEME, SQUARE


class Scene:
    """Tasks with made-up fits."""

    def __init__(self, workspace, count):
        self.service = Service(workspace, "")
        self.studio, self.sync = self.service.studio, self.service.sync
        self.requeueing = self.service.engine.requeue
        found = create_project(self.studio, "Squares", label_config(SCHEME))
        tasks = [{"image": f"{number}.jpg"} for number in range(count)]
        self.studio.call("POST", f"/api/projects/{found['id']}/import", tasks)
        ledger = workspace.ledger.save_project(
            found["id"], "", SCHEME, found["label_config"], ProjectSettings()
        )
        self.ledger = self.sync.catch_up(ledger)
        self.annotator = Annotator(self.studio, ledger.id, SCHEME)
        self.ids = self.annotator.task_ids()

    def fit(self, task, request=0):
        self.ledger.record_image(self.ledger.tasks.get(task), "none", (500, 500))
        shapes = (Instance.from_shape(SQUARE + 50 + request, placed=False, score=0.5, id="0"),)
        prediction = Prediction(f"project-{task}-{request}", task, shapes, Scope.PROJECT, request=request)
        self.ledger.record_prediction(prediction)
        return prediction

    def reject_and_refit(self, task):
        prediction = self.fit(task)
        self.studio.call(
            "POST", "/api/predictions/", as_json(self.ledger, self.ledger.tasks.get(task), prediction)
        )
        sitting = self.annotator.open(task).reject()
        self.sync.refresh(self.ledger, [task])
        self.fit(task, request=self.ledger.history(task).request)
        return sitting

    def requeue(self):
        while self.requeueing.tick(self.ledger):
            pass


@pytest.fixture
def scene(tmp_path, studio_home, monkeypatch):
    monkeypatch.setenv("LANDLOOP_GRACE_SECONDS", "0")
    workspace = Workspace(tmp_path, create=True)
    workspace.remember(studio_url=studio_home.access.studio_url, studio_token=studio_home.access.studio_token)
    yield (made := Scene(workspace, 12))
    made.studio.call("DELETE", f"/api/projects/{made.ledger.id}/")


def refusing(method, path, status):
    call = Studio.call

    def refuse(studio, *request, **params):
        if request[:2] == (method, path):
            raise StudioError("It is refused.", status)
        return call(studio, *request, **params)

    return mock.patch.object(Studio, "call", refuse)


def test_a_task_that_cannot_return_is_reported_and_lets_the_others_by(scene):
    refused, drafted, noted = map(scene.reject_and_refit, scene.ids[:3])
    route = f"/api/tasks/{drafted.id}/annotations/{drafted.annotation}/drafts"
    draft = scene.studio.call("POST", route, {"result": drafted.regions})
    scene.ledger.tasks.apply(noted.id, Fitted(None, "A note"))
    with (
        refusing("DELETE", f"/api/annotations/{refused.annotation}/", 403),
        refusing("PATCH", f"/api/tasks/{noted.id}/", 400),
    ):
        scene.requeue()
    problems = scene.ledger.problems()
    assert "refused" in problems[f"task {refused.id}"] and "draft" in problems[f"task {drafted.id}"]
    assert not scene.annotator.open(noted.id).task["annotations"]

    scene.studio.call("DELETE", f"/api/drafts/{draft['id']}/")
    for task in (refused, drafted):
        scene.ledger.tasks.apply(task.id, Postponed(0))
    scene.requeue()
    assert (scene.ledger.problems(), scene.ledger.tasks.counts().having(*RETURNING)) == ({}, 0)


def test_our_deletion_is_known_as_ours_when_it_is_read_with_the_next_review(scene):
    task = scene.reject_and_refit(scene.ids[0]).id
    with mock.patch.object(scene.sync, "refresh"):
        for _ in range(2):
            scene.requeueing.tick(scene.ledger)
    scene.annotator.open(task).reject()
    scene.sync.catch_up(scene.ledger)
    verdicts = [review.verdict for review in scene.ledger.reviews.of(task)]
    assert verdicts == [Verdict.REJECTED, Verdict.CLEARED, Verdict.REJECTED]
    assert scene.ledger.history(task).rounds == 2


def test_a_deleted_task_stops_no_prediction_and_is_found_by_halving(scene, monkeypatch):
    monkeypatch.setattr(sync, "LISTED_AT_ONCE", 2)
    monkeypatch.setattr("landloop.studio.queue.worth_publishing", lambda _: True)
    gone, *others = scene.ids[:3]
    for task in scene.ids:
        scene.fit(task) if task in (gone, *others) else scene.ledger.tasks.apply(task, Fitted(None))
    scene.studio.call("DELETE", f"/api/tasks/{gone}/")
    assert scene.service.writer.publish(scene.ledger) and not scene.ledger.tasks.unpublished(1)
    assert all(scene.annotator.open(task).regions for task in others)
    scene.sync.catch_up(scene.ledger)
    assert scene.ledger.tasks.in_state(State.DELETED) == [gone]


def test_an_edit_made_during_a_slow_poll_is_read_by_the_next(scene, monkeypatch):
    monkeypatch.setattr(sync, "OVERLAP_SECONDS", 0)
    sitting, exchange = scene.reject_and_refit(scene.ids[0]), scene.studio._exchange
    scene.sync.catch_up(scene.ledger)

    def slow(*request, **options):
        monkeypatch.delattr(scene.studio, "_exchange")
        body, _ = exchange(*request, **options)
        sitting.update()
        time.sleep(1.5)
        return body, exchange(*request, **options)[1]

    monkeypatch.setattr(scene.studio, "_exchange", slow)
    for _ in range(2):
        scene.sync.catch_up(scene.ledger, thorough=False)
    assert scene.ledger.tasks.state(sitting.id).status is Status.ACCEPTED


def test_an_older_fit_serves_when_no_new_one_can_be_kept(scene):
    prediction = scene.fit(scene.ids[0])
    full = sqlite3.OperationalError("database or disk is full")
    with mock.patch.object(scene.service.engine.predictor, "current", side_effect=full):
        [served] = scene.service.predict(scene.ledger.id, [prediction.task])
    assert served["result"][0]["meta"]["fit"] == prediction.id


def test_verdicts_wait_while_the_projects_id_is_another_projects(scene):
    task, project, whole = scene.ids[0], scene.ledger.project, scene.service.workspace.ledger
    sheets = Sheets(scene.ledger)
    tile = Tile(task, scene.fit(task).id, scene.ledger.tasks.state(task).revision)
    sheets.decide(sheets.add("tab", 1, [tile]), {task: Mark.GOOD}, 1)
    settings = project.settings.model_copy(update={"created_at": "2020-01-01T00:00:00Z"})
    with pytest.raises(StudioError, match="not the one"):
        write_verdicts(scene.sync, whole.save_project(project.id, "", SCHEME, project.config, settings))
    assert sheets.count_pending() == 1 and not scene.annotator.open(task).task["annotations"]


@pytest.mark.parametrize(
    ("method", "route", "status"), [("POST", "annotations/", 404), ("GET", "drafts", 500)]
)
def test_a_verdict_that_is_refused_again_and_again_holds_up_no_other(scene, method, route, status):
    """Some proxies answer 404 for a server that is down."""
    tiles = [
        Tile(task, scene.fit(task).id, scene.ledger.tasks.state(task).revision) for task in scene.ids[:8]
    ]
    sheets, user = Sheets(scene.ledger), scene.studio.call("GET", "/api/current-user/whoami")["id"]
    sheets.decide(sheets.add("tab", user, tiles), {tile.task: Mark.GOOD for tile in tiles}, 1)
    with refusing(method, f"/api/tasks/{scene.ids[1]}/{route}", status):
        write_verdicts(scene.sync, scene.ledger)
    assert (scene.ledger.tasks.counts().done, sheets.count_pending()) == (7, 1)
    assert sheets.refusals() == ["A verdict from the sheet can't be saved yet. It is refused."]

    scene.ledger.db.now = lambda: time.time() + RETRY_SECONDS
    write_verdicts(scene.sync, scene.ledger)
    assert (scene.ledger.tasks.counts().done, sheets.refusals()) == (8, [])
    assert [len(scene.annotator.open(tile.task).task["annotations"]) for tile in tiles] == [1] * 8
