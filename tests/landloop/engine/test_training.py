from dataclasses import replace

import pytest

from landfit.records import Instance
from landloop.engine.proposer import model_choices
from landloop.engine.training import learning
from landloop.jobs.manifests import Lane
from landloop.ledger.models import ModelEntry
from landloop.loop.ordering import CANDIDATES
from landloop.loop.policy import RETRY_SECONDS
from landloop.loop.records import Kind, Verdict
from landloop.loop.selection import ENOUGH_LABELS, ENOUGH_TRIALS
from support.bench import StandIn, open_bench
from support.squares import SCHEME, SQUARE


@pytest.fixture
def bench():
    with open_bench(tasks=12, annotated=20) as bench:
        bench.queue.lanes.clear()
        yield bench


def retrains(bench):
    return bench.queue.lanes.count(Lane.TRAIN)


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
        bench.book.models.request_training()
    else:
        bench.accept(bench.show(1))
    bench.wait()
    bench.queue.lose()
    bench.queue.held = False
    bench.wait()
    assert bench.book.models.generation() == 2
    assert learning(bench.book).settled


def test_a_request_made_while_a_retrain_is_planned_gets_its_own(bench, monkeypatch):
    put = bench.queue.put

    def put_and_request(*job):
        monkeypatch.undo()
        bench.book.models.request_training()
        put(*job)

    bench.book.models.request_training()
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
    bench.store.path(bench.book.models.newest(Kind.PROJECT).file).unlink()
    bench.wait()
    assert bench.show(1).generation == 2


def test_a_withdrawn_label_leaves_every_model(bench):
    bench.add(20, person="ann")
    bench.add(21, person="ann")
    bench.accept(bench.show(20))
    bench.wait()
    bench.book.models.request_training()
    bench.wait()
    assert bench.show(21).kind is Kind.PERSON
    bench.book.record_removals(bench.book.reviews.of(20))
    bench.wait()
    newest = bench.book.models.newest(Kind.PROJECT)
    assert "20.png" not in bench.world.trained_on[-1]
    assert newest.full_clock == newest.clock
    assert bench.show(21).kind is Kind.PROJECT


def test_a_flagged_shape_leaves_its_persons_model_until_the_flag_is_dismissed(bench):
    bench.add(20, person="ann")
    bench.add(21, person="ann")
    bench.accept(bench.show(20))
    bench.wait()
    work = bench.book.checks.work(20)
    bench.book.checks.add(20, work.clock, work.author, 7, True)
    bench.wait()
    assert "20.png" not in bench.world.trained_on[-1]
    assert bench.show(21).kind is Kind.PROJECT
    bench.book.checks.dismiss(20)
    bench.wait()
    assert bench.show(21).kind is Kind.PERSON


def test_a_person_with_nothing_to_learn_from_does_not_fail_the_retrain(bench):
    bench.add(20, person="ann")
    lone = Instance.from_shape([[1, 1], *[[float("nan")] * 2] * 3], id="0")
    bench.submit(bench.show(20), Verdict.ACCEPTED, (lone,))
    bench.wait()
    assert bench.book.models.generation() == 2
    assert bench.book.models.newest(Kind.PERSON, "ann") is None


def test_the_most_specific_model_serves(bench):
    bench.add(20, person="ann", subset="left")
    bench.add(21, person="bob", subset="left")
    bench.add(22, person="bob", subset="right")
    bench.annotate(ENOUGH_LABELS[Kind.SUBSET], person="ann", subset="left")
    bench.wait()
    assert [bench.show(task).kind for task in (20, 21, 22)] == [Kind.PERSON, Kind.SUBSET, Kind.PROJECT]


def test_a_persons_model_works_within_their_subsets(bench):
    bench.add(20, person="ann", subset="smiling")
    bench.annotate(person="ann", subset="neutral")
    for count, kinds in ((1, [Kind.PERSON]), (ENOUGH_LABELS[Kind.SUBSET], [Kind.SUBSET, Kind.PERSON])):
        bench.annotate(count, subset="smiling")
        bench.wait()
        task = bench.book.tasks.get(20)
        choices, serving = model_choices(bench.book, task)
        assert choices[serving].adaptations == tuple(
            bench.book.models.candidates(task)[each].file for each in kinds
        )


def test_tasks_are_a_subset_of_their_own_while_most_labels_are_imported():
    with open_bench(tasks=20, annotated=12) as bench:
        kinds = []
        for task in range(1, 16):
            kinds.append((offer := bench.show(task)).kind)
            bench.accept(offer)
            bench.wait()
        assert kinds == [Kind.PROJECT] * 5 + [Kind.SUBSET] * 7 + [Kind.PROJECT] * 3


@pytest.mark.parametrize(("corrected", "learned"), [(4, 8), (5, 5)])
def test_a_subset_learns_from_its_corrections_once_there_are_enough(bench, corrected, learned):
    for index in range(8):
        bench.add(20 + index, subset="smiling")
        bench.accept(bench.show(20 + index), *[(0, (3, 4))] * (index < corrected))
    bench.wait()
    assert bench.book.models.newest(Kind.SUBSET, "smiling").labels == learned


def test_a_subset_without_labels_borrows_from_its_kin(bench):
    for task, subset in enumerate(["disgust_15", "disgust_0", "neutral_15", "smile_30"], 20):
        bench.add(task, subset=subset)
    for subset in ("disgust_0", "neutral_15", "smile_30"):
        bench.annotate(6, subset=subset)
    bench.wait()
    assert bench.show(20).kind is Kind.SUBSET
    assert bench.book.models.newest(Kind.SUBSET, "disgust_15").labels == 12


@pytest.mark.parametrize(("offset", "winner"), [(80, Kind.PROJECT), (0.1, Kind.START)])
def test_a_start_model_gives_way_unless_it_is_better(offset, winner):
    with open_bench(tasks=30) as bench:
        start = bench.store.save(StandIn(bench.world, offset=offset))
        bench.book.models.add_generation(ModelEntry(Kind.START, start, labels=100))
        kinds = []
        for task in range(1, ENOUGH_LABELS[Kind.PROJECT] + ENOUGH_TRIALS):
            offer = bench.show(task)
            kinds.append(offer.kind)
            bench.accept(offer, *enumerate(SQUARE))
            bench.wait()
        assert set(kinds[:ENOUGH_TRIALS]) == {Kind.START}
        assert kinds[-1] is winner


def test_after_a_change_of_scheme_old_labels_train_and_every_task_is_fitted_anew():
    tasks = CANDIDATES + 10
    with open_bench(tasks, annotated=3) as bench:
        shown = bench.show(1)
        bench.accept(shown)
        bench.queue.held = True
        bench.wait()
        wider, project = replace(SCHEME, points=("e", *SCHEME.points)), bench.book.project
        bench.book = bench.ledger.save_project(1, "", wider, project.config, project.settings)
        bench.queue.release()
        bench.queue.held = False
        bench.wait()
        (label,) = bench.world.trained_on[-1]["1.png"]
        assert label.known.tolist() == [False, True, True, True, True]
        assert (label.shape[1:] == shown.instances[0].shape).all()
        assert bench.book.models.generation() == 2  # The old scheme's job was dropped.
        for task in range(2, tasks + 1):
            assert len(bench.book.offers.latest(task).instances[0].shape) == 5
