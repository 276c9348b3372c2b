from dataclasses import replace

import numpy as np
import pytest

from landfit.formats.common.instances import unlabelled
from landfit.records import Box, Instance, PointState
from landloop.engine.fitting import CHUNKS
from landloop.jobs import running
from landloop.jobs.manifests import QueueName
from landloop.ledger.models import ModelEntry
from landloop.loop.ordering import next_in_line
from landloop.loop.records import Reason, Scope, Status, Verdict
from landloop.loop.refits import IDLE_SECONDS, REFITS, ROUND_LABELS
from landloop.loop.states import NOTES, PARKED_NOTE, Held, SetAside, State
from landloop.loop.training import RETRY_SECONDS
from landloop.reports.status import report
from support.bench import BOXES, StandIn, edited, open_bench
from support.squares import SQUARE

PLACE = (150.0, 40.0)


def is_back(bench, task):
    return bench.next_task().id == task and bench.status(task) is Status.REJECTED


def test_a_plain_rejection_waits_until_the_model_has_learned(bench):
    bench.reject(bench.show(1))
    for task in range(2, 2 + ROUND_LABELS):
        bench.wait()
        assert not is_back(bench, 1)
        bench.accept(bench.show(task))
    bench.wait()
    assert is_back(bench, 1)


def test_a_plain_rejection_returns_once_its_person_has_a_label(bench):
    for task in (20, 21):
        bench.add(task, person="ann")
    bench.reject(bench.show(20))
    bench.accept(bench.show(21))
    bench.wait()
    assert is_back(bench, 20)
    assert bench.show(20).scope is Scope.PERSON


def test_pins_return_at_once_and_add_up(bench):
    for point in (0, 2):
        bench.reject(bench.show(1), (point, PLACE))
        bench.wait(0)
        assert is_back(bench, 1)
    (fit,) = bench.show(1).instances
    assert fit.placed.tolist() == [True, False, True, False]
    assert (fit.shape[fit.placed] == PLACE).all()


def test_a_deleted_point_stays_deleted_in_the_refit(bench):
    prediction = bench.show(1)
    (instance,) = edited(prediction, (0, PLACE), (3, np.nan))
    instance.states[3] = PointState.ABSENT
    bench.submit(prediction, Verdict.REJECTED, (instance,))
    bench.wait(0)
    assert bench.show(1).instances[0].known.tolist() == [True, True, True, False]


def test_a_refit_may_place_a_point_that_only_the_model_took_for_absent(bench, monkeypatch):
    def without_the_last(*arguments, fit=StandIn.fit, **options):
        found = fit(*arguments, **options)
        found.shape[3], found.states[3] = np.nan, PointState.ABSENT
        return found

    with monkeypatch.context() as patch:
        patch.setattr(StandIn, "fit", without_the_last)
        bench.add(20)
        prediction = bench.show(20)
    (instance,) = edited(prediction, (0, PLACE), (2, np.nan))
    instance.states[2:] = PointState.ABSENT
    bench.submit(prediction, Verdict.REJECTED, (instance,))
    for _ in range(2):
        bench.wait(0)
        assert bench.show(20).instances[0].known.tolist() == [True, True, False, True]
        bench.reject(bench.show(20), (1, PLACE))


def test_with_no_better_fit_a_task_waits_for_the_rounds_end_and_returns_as_it_was():
    with open_bench(tasks=10, annotated=12, stubborn=True) as bench:
        bench.reject(rejected := bench.show(1))
        for task in range(2, 11):
            assert bench.show(1).id == rejected.id  # Looking at it changes nothing.
            assert bench.state(1).state is State.WAITING
            bench.accept(bench.show(task))
            bench.wait()
        back = bench.show(1)
        assert is_back(bench, 1) and back.by_hand and bench.state(1).note == NOTES[Reason.BY_HAND]
        assert np.array_equal(back.instances[0].shape, rejected.instances[0].shape)


def test_a_refit_stays_on_its_object_until_its_points_are_deleted(bench):
    bench.add(20, person="ann", boxes=BOXES[1:])
    on_the_right = bench.show(20)
    bench.add(20, person="ann")  # With no box, a search would find the object on the left.
    bench.reject(on_the_right)
    bench.annotate(person="ann")
    bench.wait()
    refit = bench.show(20)
    assert not refit.by_hand and refit.id != on_the_right.id and refit.instances[0].box.x > 200
    bench.submit(replace(refit, id=""), Verdict.REJECTED, ())  # No point is left to name the prediction.
    bench.wait(0)
    assert is_back(bench, 20) and bench.show(20).instances[0].box.x < 100


def test_after_two_failed_refits_a_task_asks_for_a_hand():
    with open_bench(tasks=1, annotated=12) as bench:
        for _ in range(1 + REFITS):
            prediction = bench.show(1)
            assert not prediction.by_hand
            bench.reject(prediction)
            bench.annotate()
            bench.wait()
        assert is_back(bench, 1) and bench.show(1).by_hand


@pytest.fixture
def by_hand():
    with open_bench(tasks=1, annotated=12) as bench:
        bench.reject(bench.show(1))
        bench.wait()
        assert bench.show(1).by_hand
        yield bench


def test_a_parked_task_is_corrected_by_an_update_though_reject_is_still_ticked(by_hand):
    parked = by_hand.reject(prediction := by_hand.show(1))
    by_hand.wait()
    assert (by_hand.status(1), by_hand.state(1).note, by_hand.next_task()) == (
        Status.PARKED,
        PARKED_NOTE,
        None,
    )
    for drags in ([(0, PLACE)], [(0, PLACE), (1, PLACE)]):
        by_hand.ledger.record_submission(replace(parked, instances=edited(prediction, *drags)))
        assert (by_hand.status(1), by_hand.state(1).note) == (Status.CORRECTED, "")


def test_pins_always_get_a_refit_and_accepting_it_is_a_correction(by_hand):
    for point in range(4):
        by_hand.reject(by_hand.show(1), (point, PLACE))
        by_hand.wait(0)
        assert is_back(by_hand, 1) and by_hand.show(1).instances[0].placed.sum() == point + 1
    by_hand.accept(by_hand.show(1))
    assert by_hand.status(1) is Status.CORRECTED


def test_a_task_returns_once_when_the_later_of_two_rejections_is_deleted(bench):
    prediction = bench.show(1)
    bench.reject(prediction, (0, PLACE), reviewer=1)
    bench.withdraw(bench.reject(prediction, (1, PLACE), reviewer=2))
    bench.wait(0)
    assert is_back(bench, 1) and bench.show(1).instances[0].placed.tolist() == [True, False, False, False]


def test_a_task_that_is_set_aside_does_not_hold_up_the_round():
    with open_bench(tasks=2, annotated=12) as bench:
        bench.reject(bench.show(1))
        bench.wait()
        assert bench.state(1).state is State.WAITING
        bench.ledger.tasks.apply(2, SetAside(bench.now + IDLE_SECONDS))
        bench.wait()
        assert is_back(bench, 1)


def test_a_result_for_a_task_that_has_changed_is_dropped(bench):
    bench.queue.held = True
    bench.add(20, boxes=BOXES[:1])
    bench.wait()
    bench.add(20, boxes=BOXES[1:])
    bench.queue.release()
    bench.wait()
    assert bench.ledger.predictions.current(20) is None
    bench.queue.release()
    bench.wait()
    assert bench.ledger.predictions.current(20).instances[0].shape.min(axis=0)[0] > 200


def test_a_late_refit_does_not_reopen_a_finished_task():
    with open_bench(tasks=1, annotated=12) as bench:
        prediction = bench.show(1)
        bench.queue.held = True
        bench.reject(prediction)
        bench.wait()
        assert bench.queue.names[-1] is QueueName.REFIT
        bench.accept(prediction, (0, PLACE), reviewer=2)
        bench.queue.release()
        bench.wait(0)
        assert (bench.status(1), bench.next_task()) == (Status.CORRECTED, None)
        assert bench.ledger.predictions.current(1).id == prediction.id


def test_a_task_that_brings_its_worker_down_fails_alone(bench, monkeypatch):
    def crash(store, scheme, order):
        return 1 / 0 if order.task == 77 else fit_task(store, scheme, order)

    fit_task = running.fit_task
    monkeypatch.setattr(running, "fit_task", crash)
    for task in range(20, 170):
        bench.add(task)
    for _ in range(len(CHUNKS) ** 2):
        bench.wait(RETRY_SECONDS)
    assert bench.ledger.tasks.in_state(State.FAILED, State.FITTING) == [77]
    assert "division by zero" in bench.state(77).failure


def test_one_bad_task_does_not_fail_its_batch(bench):
    bench.world.poisoned.add("22.png")
    bench.add(20, boxes=(Box(0, 0, -5, 50),))
    bench.add(21)
    bench.add(22)
    bench.wait()
    assert [bench.status(task) for task in (20, 21, 22)] == [Status.FAILED, Status.UNREVIEWED, Status.FAILED]
    assert bench.state(22).note == "Fitting failed (FloatingPointError: overflow)."
    assert bench.ledger.predictions.current(21).instances


def test_two_annotators_pins_go_into_one_refit(bench):
    prediction = bench.show(1)
    bench.reject(prediction, (0, PLACE), reviewer=1)
    bench.reject(prediction, (1, PLACE), reviewer=2)
    bench.reject(prediction, reviewer=3)
    bench.wait(0)
    refit = bench.show(1)
    assert refit.instances[0].placed.tolist() == [True, True, False, False]
    assert not refit.by_hand


def moved(before, after):
    return [not np.array_equal(one.shape, other.shape) for one, other in zip(before, after, strict=False)]


@pytest.mark.parametrize(("drags", "refitted"), [([(0, PLACE)], [True, False]), ([], [True, True])])
def test_of_several_objects_the_pinned_are_refitted_or_else_all(crowd, drags, refitted):
    review = crowd.reject(crowd.show(1), *drags)
    crowd.annotate()
    crowd.wait()
    assert moved(review.instances, crowd.show(1).instances) == refitted


def test_a_new_box_gets_a_fit_a_deleted_one_goes_and_the_rest_stay(crowd):
    prediction = crowd.show(1)
    kept = edited(prediction)[1]
    crowd.submit(prediction, Verdict.REJECTED, (kept, unlabelled(4, Box(0, 300, 100, 100), "new")))
    crowd.wait(0)
    same, new = crowd.show(1).instances
    assert np.array_equal(same.shape, kept.shape)
    assert new.id == "new"
    assert new.shape[:, 1].min() > 250


def test_an_empty_box_that_is_submitted_gets_a_fit_and_the_corrections_beside_it_stay(crowd):
    prediction = crowd.show(1)
    finished = edited(prediction, (0, PLACE))
    crowd.submit(prediction, Verdict.ACCEPTED, (*finished, unlabelled(4, Box(0, 300, 100, 100), "new")))
    crowd.wait(0)
    *same, new = crowd.show(1).instances
    assert is_back(crowd, 1) and moved(finished, same) == [False, False] and new.known.all()


def test_pins_outlast_a_colleagues_plain_rejection_of_a_newer_fit(bench):
    older = bench.show(1)
    bench.annotate()
    bench.wait()
    newer = bench.show(1)
    bench.reject(older, (0, PLACE), reviewer=1)
    bench.reject(newer, reviewer=2)
    bench.wait(0)
    assert older.id != newer.id and is_back(bench, 1) and (bench.show(1).instances[0].shape[0] == PLACE).all()


def test_a_person_model_that_outlives_every_label_starts_no_refits():
    with open_bench() as bench:
        bench.ledger.models.add_generation(ModelEntry(Scope.START, bench.store.save(StandIn(bench.world))))
        for task in (1, 2, 3):
            bench.add(task, person="ann")
        accepted = bench.accept(bench.show(1))
        bench.wait()
        bench.withdraw(accepted)
        bench.wait()
        bench.reject(bench.show(2))
        bench.wait()
        assert QueueName.REFIT not in bench.queue.names


def test_a_point_that_was_missed_on_the_first_image_is_asked_for_until_it_is_learned():
    with open_bench(tasks=12) as bench:
        first = Instance.from_shape(SQUARE * [[1], [1], [np.nan], [1]], id="new")
        review = bench.submit(bench.show(1), Verdict.ACCEPTED, (first,))
        bench.wait()
        assert bench.state(1).note == "Nobody placed c. Place what is there, and press Update."
        assert [(line.id, line.reason) for line in report(bench.ledger).incomplete_tasks] == [
            (1, "Nobody placed c.")
        ]
        task = bench.next_task().id
        assert bench.state(task).note == "The fit lacks c. Please place what is there."

        bench.submit(bench.show(task), Verdict.ACCEPTED, (Instance.from_shape(SQUARE, id="0"),))
        bench.wait()
        task = bench.next_task().id
        assert bench.show(task).instances[0].known.all()
        assert bench.state(task).note == "" and report(bench.ledger).incomplete == 1
        bench.ledger.record_submission(
            replace(review, verdict=Verdict.ACCEPTED, instances=(first,))
        )  # It is not there.
        assert (bench.state(1).note, report(bench.ledger).incomplete) == ("", 0)


def test_the_surest_fits_are_next_in_line_unless_a_sheet_holds_them():
    with open_bench(tasks=60, annotated=12) as bench:
        tasks = bench.ledger.tasks
        tasks.db.run("UPDATE tasks SET rank = NULL, score = id / 100.0")
        assert next_in_line(tasks.surest(), [], 3) == [60, 59, 54]
        tasks.apply(60, Held("sheet", 1e9))
        assert next_in_line(tasks.surest(), [], 1) == [59]
