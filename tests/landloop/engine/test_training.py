from dataclasses import replace

import pytest

from landfit.records import Instance
from landloop.engine.predictor import model_choices
from landloop.engine.training import training_state
from landloop.jobs.manifests import QueueName
from landloop.ledger import Ledger
from landloop.ledger.models import ModelEntry
from landloop.loop.ordering import CANDIDATES
from landloop.loop.records import Scope, Verdict
from landloop.loop.selection import ENOUGH_LABELS, ENOUGH_TRIALS
from landloop.loop.training import RETRY_SECONDS
from support.bench import StandIn, open_bench
from support.squares import SCHEME, SQUARE


@pytest.fixture
def bench():
    with open_bench(tasks=12, annotated=20) as bench:
        bench.queue.names.clear()
        yield bench


def retrains(bench):
    return bench.queue.names.count(QueueName.TRAIN)


def test_a_burst_of_reviews_makes_one_job(bench):
    for task in range(1, 6):
        bench.accept(bench.show(task))
        bench.wait(0.5)
    assert retrains(bench) == 0
    bench.wait()
    assert retrains(bench) == 1
    assert len(bench.world.trained_on[-1]) == 25


def test_reviews_during_a_retrain_make_one_more(bench):
    bench.queue.held = True
    for task in range(1, 6):
        bench.accept(bench.show(task))
        bench.wait()
    assert retrains(bench) == 1
    bench.queue.release()
    bench.wait()
    assert retrains(bench) == 2


@pytest.mark.parametrize("requested", [False, True])
def test_a_lost_job_is_planned_again(bench, requested):
    bench.queue.held = True
    if requested:
        bench.ledger.models.request_training()
    else:
        bench.accept(bench.show(1))
    bench.wait()
    bench.queue.lose()
    bench.queue.held = False
    bench.wait()
    assert bench.ledger.models.generation() == 2
    assert training_state(bench.ledger).settled


def test_a_request_made_while_a_retrain_is_planned_gets_its_own(bench, monkeypatch):
    put = bench.queue.put

    def put_and_request(*job):
        monkeypatch.undo()
        bench.ledger.models.request_training()
        put(*job)

    bench.ledger.models.request_training()
    monkeypatch.setattr(bench.queue, "put", put_and_request)
    bench.wait()
    assert retrains(bench) == 2


def test_the_last_good_model_serves_while_training_fails(bench):
    bench.world.broken = True
    bench.accept(bench.show(1))
    for _ in range(3):
        bench.wait(RETRY_SECONDS / 4)
    assert retrains(bench) == 1
    assert (bench.show(2).generation, len(bench.show(2).instances)) == (1, 1)
    bench.world.broken = False
    bench.wait(RETRY_SECONDS)
    assert bench.show(2).generation == 2


def test_a_model_whose_file_is_gone_is_trained_again(bench):
    bench.store.path(bench.ledger.models.newest(Scope.PROJECT).file).unlink()
    bench.wait()
    assert bench.show(1).generation == 2


def test_a_withdrawn_label_leaves_every_model(bench):
    bench.add(20, person="ann")
    bench.add(21, person="ann")
    bench.accept(bench.show(20))
    bench.wait()
    bench.ledger.models.request_training()
    bench.wait()
    assert bench.show(21).scope is Scope.PERSON
    bench.withdraw(bench.ledger.reviews.of(20)[0])
    bench.wait()
    newest = bench.ledger.models.newest(Scope.PROJECT)
    assert "20.png" not in bench.world.trained_on[-1]
    assert newest.full_version == newest.label_version
    assert bench.show(21).scope is Scope.PROJECT


def test_a_flagged_shape_leaves_its_persons_model_until_the_flag_is_dismissed(bench):
    bench.add(20, person="ann")
    bench.add(21, person="ann")
    bench.accept(bench.show(20))
    bench.wait()
    bench.flag(20)
    bench.add(20, person="ann", subset="edited")  # An edit of its fields does not end the flag.
    bench.wait()
    assert "20.png" not in bench.world.trained_on[-1]
    assert bench.show(21).scope is Scope.PROJECT
    bench.ledger.record_dismissal(20)
    bench.wait()
    assert bench.show(21).scope is Scope.PERSON


@pytest.mark.parametrize("field", ["person", "subset"])
def test_a_model_is_retired_when_its_labels_move_to_another_name(bench, field):
    bench.add(20, **{field: "ann"})
    bench.accept(bench.show(20))
    bench.wait()
    assert bench.ledger.models.newest(Scope(field), "ann").labels == 1
    bench.add(20, **{field: "bob"})
    bench.wait()
    assert [bool(bench.ledger.models.newest(Scope(field), name)) for name in ("ann", "bob")] == [False, True]


def test_a_person_with_nothing_to_learn_from_does_not_fail_the_retrain(bench):
    bench.add(20, person="ann")
    lone = Instance.from_shape([[1, 1], *[[float("nan")] * 2] * 3], id="0")
    bench.submit(bench.show(20), Verdict.ACCEPTED, (lone,))
    bench.wait()
    assert bench.ledger.models.generation() == 2
    assert bench.ledger.models.newest(Scope.PERSON, "ann") is None


def test_the_most_specific_model_serves(bench):
    bench.add(20, person="ann", subset="left")
    bench.add(21, person="bob", subset="left")
    bench.add(22, person="bob", subset="right")
    bench.annotate(ENOUGH_LABELS[Scope.SUBSET], person="ann", subset="left")
    bench.wait()
    assert [bench.show(task).scope for task in (20, 21, 22)] == [Scope.PERSON, Scope.SUBSET, Scope.PROJECT]


def test_a_persons_model_works_within_their_subsets(bench):
    bench.add(20, person="ann", subset="smiling")
    bench.annotate(person="ann", subset="neutral")
    for count, kinds in ((1, [Scope.PERSON]), (ENOUGH_LABELS[Scope.SUBSET], [Scope.SUBSET, Scope.PERSON])):
        bench.annotate(count, subset="smiling")
        bench.wait()
        task = bench.ledger.tasks.get(20)
        choices, serving = model_choices(bench.ledger, task)
        assert choices[serving].adaptations == tuple(
            bench.ledger.models.candidates(task)[each].file for each in kinds
        )


def test_tasks_are_a_subset_of_their_own_while_most_labels_are_imported():
    with open_bench(tasks=20, annotated=12) as bench:
        kinds = []
        for task in range(1, 16):
            kinds.append((prediction := bench.show(task)).scope)
            bench.accept(prediction)
            bench.wait()
        assert kinds == [Scope.PROJECT] * 5 + [Scope.SUBSET] * 7 + [Scope.PROJECT] * 3


@pytest.mark.parametrize(("corrected", "learned"), [(4, 8), (5, 5)])
def test_a_subset_learns_from_its_corrections_once_there_are_enough(bench, corrected, learned):
    for index in range(8):
        bench.add(20 + index, subset="smiling")
        bench.accept(bench.show(20 + index), *[(0, (3, 4))] * (index < corrected))
    bench.wait()
    assert bench.ledger.models.newest(Scope.SUBSET, "smiling").labels == learned


def test_a_subset_without_labels_borrows_from_its_kin(bench):
    for task, subset in enumerate(["disgust_15", "disgust_0", "neutral_15", "smile_30"], 20):
        bench.add(task, subset=subset)
    for subset in ("disgust_0", "neutral_15", "smile_30"):
        bench.annotate(6, subset=subset)
    bench.wait()
    assert bench.show(20).scope is Scope.SUBSET
    assert bench.ledger.models.newest(Scope.SUBSET, "disgust_15").labels == 12


@pytest.mark.parametrize(("offset", "winner"), [(80, Scope.PROJECT), (0.1, Scope.START)])
def test_a_start_model_gives_way_unless_it_is_better(offset, winner):
    with open_bench(tasks=30) as bench:
        start = bench.store.save(StandIn(bench.world, offset=offset))
        bench.ledger.models.add_generation(ModelEntry(Scope.START, start, labels=100))
        kinds = []
        for task in range(1, ENOUGH_LABELS[Scope.PROJECT] + ENOUGH_TRIALS):
            prediction = bench.show(task)
            kinds.append(prediction.scope)
            bench.accept(prediction, *enumerate(SQUARE))
            bench.wait()
        assert set(kinds[:ENOUGH_TRIALS]) == {Scope.START}
        assert kinds[-1] is winner


def test_after_a_change_of_scheme_old_labels_train_and_every_task_is_fitted_anew():
    tasks = CANDIDATES + 10
    with open_bench(tasks, annotated=3) as bench:
        shown = bench.show(1)
        bench.accept(shown)
        bench.queue.held = True
        bench.wait()
        wider, project = replace(SCHEME, points=("e", *SCHEME.points)), bench.ledger.project
        bench.ledger = Ledger(bench.ledger.db).save_project(1, "", wider, project.config, project.settings)
        assert bench.show(2).instances[0].known.tolist() == [False, True, True, True, True]  # The old serves.
        bench.queue.release()
        bench.queue.held = False
        bench.wait()
        (label,) = bench.world.trained_on[-1]["1.png"]
        assert label.known.tolist() == [False, True, True, True, True]
        assert (label.shape[1:] == shown.instances[0].shape).all()
        assert bench.ledger.models.generation() == 2  # The old scheme's job was dropped.
        for task in range(2, tasks + 1):
            assert len(bench.ledger.predictions.current(task).instances[0].shape) == 5
