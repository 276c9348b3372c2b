from unittest import mock

import pytest

from landloop.engine.predictor import model_choices
from landloop.intake import batches
from landloop.jobs.manifests import QueueName
from landloop.jobs.store import Store
from landloop.ledger import Ledger
from landloop.loop.records import Scope
from landloop.loop.states import Published, State
from landloop.loop.training import DETECTOR_QUIET_SECONDS
from support.bench import open_bench


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.delenv("LANDLOOP_PRETRAINED")
    with mock.patch.object(Store, "has_weights", True), open_bench(tasks=12, annotated=30) as bench:
        yield bench


def jobs(bench):
    return bench.queue.names.count(QueueName.DETECTOR)


def serving(bench):
    choices, scope = model_choices(bench.ledger, bench.ledger.tasks.get(12))
    return choices[scope].detector


def test_the_first_detector_joins_the_projects_model_and_refits_every_task(bench):
    models = bench.ledger.models
    assert serving(bench) == models.detector().file != models.newest(Scope.PROJECT).file
    assert {bench.ledger.predictions.current(task).generation for task in range(1, 13)} == {
        models.generation()
    }
    assert len(models.history(10)) == jobs(bench) == 1


def test_while_people_work_it_waits_for_a_share_of_new_labels_and_then_catches_up(bench):
    counts = []
    for task in range(1, 6):
        bench.accept(bench.show(task))
        bench.wait()
        counts.append(jobs(bench))
    assert counts == [1, 1, 1, 2, 2] and bench.ledger.models.detector().full_version == 30
    bench.wait(DETECTOR_QUIET_SECONDS)
    assert jobs(bench) == 3 and bench.ledger.models.detector().labels == 35


def test_it_forgets_a_withdrawn_label_by_training_anew(bench):
    bench.annotate(40)
    review = bench.accept(bench.show(1))
    bench.wait()
    bench.withdraw(review)
    bench.wait(DETECTOR_QUIET_SECONDS)
    detector = bench.ledger.models.detector()
    assert detector.labels == 70 and detector.full_version == bench.ledger.labels.version()


def test_a_lost_job_is_planned_again_and_a_round_waits_for_it(bench):
    for task in range(2, 13):
        bench.accept(bench.show(task))
    bench.world.stubborn, bench.now = True, bench.now + 5
    while bench.engine.training.tick(bench.ledger):
        pass
    bench.queue.held = True
    bench.reject(bench.show(1))
    bench.wait()
    bench.queue.lose()
    bench.wait()
    assert jobs(bench) == 3 and bench.state(1).state is State.WAITING
    bench.queue.held = False
    bench.queue.release()
    bench.wait()
    assert bench.ledger.models.detector().labels == 41 and bench.state(1).state is not State.WAITING


@pytest.mark.parametrize("sent", [True, False])
def test_a_command_waits_for_a_first_detector_whose_job_is_yet_to_be_sent(monkeypatch, sent):
    with open_bench(tasks=2, annotated=30) as bench, mock.patch.object(Store, "has_weights", True):
        monkeypatch.delenv("LANDLOOP_PRETRAINED")
        monkeypatch.setattr(batches, "PATIENCE_SECONDS", 60 if sent else 0.1)
        workspace = mock.Mock(store=bench.store, **{"ledger.workers.return_value": 1})
        turns = []

        def serve(*_):
            turns.append(bench.wait() if sent else None)
            bench.ledger.tasks.apply_all((1, 2), Published())

        bench.ledger.tasks.apply_all((1, 2), Published())
        batches.follow_batch(workspace, bench.ledger, serve)
        assert turns and (bench.ledger.models.detector() is not None) is sent


def test_a_project_that_turns_it_off_neither_trains_nor_uses_one(bench):
    project = bench.ledger.project
    settings = project.settings.model_copy(update={"pretrained": False})
    bench.ledger = Ledger(bench.ledger.db).save_project(1, "", project.scheme, project.config, settings)
    bench.annotate(40)
    bench.wait()
    assert jobs(bench) == 1 and not serving(bench)
