"""Another model's predictions as first fits, on the real engine and ledger."""

import numpy as np
import pytest

from landfit.records import Box, Instance, PointState
from landloop.engine.correcting import Corrector
from landloop.loop.records import Scope, Verdict
from landloop.loop.refits import IDLE_SECONDS
from landloop.loop.selection import ENOUGH_TRIALS
from landloop.loop.states import State
from landloop.packing import pack, unpack
from landloop.reports.status import report
from support.bench import BOXES, open_bench
from support.squares import SQUARE

HERE, THERE = SQUARE + 20, SQUARE + np.array([320, 20])


def shapes(prediction):
    return np.array([each.shape for each in prediction.instances])


def test_a_task_opens_with_them_and_they_train_only_once_reviewed():
    with open_bench(tasks=3) as bench:
        bench.predict({1: [HERE], 2: [THERE], 9: [HERE]})
        shown = bench.show(1)
        assert shown.scope is Scope.EXTERNAL and (shapes(shown) == HERE).all()
        assert [bench.state(task).state for task in (1, 2, 3)] == [State.FITTED, State.FITTED, State.UNFITTED]
        assert not bench.world.trained_on

        assert bench.accept(shown).verdict is Verdict.ACCEPTED
        bench.add(9)
        bench.wait()
        assert list(bench.world.trained_on[-1]) == ["1.png"]
        assert [bench.show(task).scope for task in (2, 3, 9)] == [
            Scope.EXTERNAL,
            Scope.PROJECT,
            Scope.EXTERNAL,
        ]


def test_new_predictions_replace_those_of_unreviewed_tasks_and_the_same_change_nothing():
    with open_bench(tasks=3) as bench:
        bench.predict(dict.fromkeys((1, 2, 3), (HERE,)))
        bench.accept(bench.show(1))
        bench.wait()
        before, generation = bench.state(3), bench.ledger.models.generation()
        bench.predict({3: [HERE]})
        assert bench.ledger.models.generation() == generation

        bench.predict({1: [THERE], 2: [THERE]})
        assert (shapes(bench.ledger.predictions.current(2)) == THERE).all() and bench.state(3) == before
        assert (bench.ledger.history(1).result[0].shape == HERE).all()


@pytest.mark.parametrize("annotated", [0, 1])
def test_a_pin_keeps_the_rest_of_a_good_shape_with_no_model_or_an_unsure_one(annotated, monkeypatch):
    with open_bench(tasks=1, annotated=annotated, stubborn=True) as bench:
        bench.predict({1: [THERE]})
        pin = THERE[0] + 0.2
        bench.reject(bench.show(1), (0, pin))
        bench.wait()
        again = bench.show(1)
        [refit] = again.instances
        assert again.scope is Scope.EXTERNAL and bench.state(1).state is State.RETURNED
        assert (refit.shape[0] == pin).all() and refit.placed.tolist() == [True, False, False, False]
        assert np.abs(refit.shape - THERE).max() < 1

        monkeypatch.setattr("landloop.engine.correcting._opened", lambda image: image)
        live = Corrector(bench.store, bench.ledger, bench.ledger.tasks.get(1)).refit(refit)
        assert np.allclose(live.shape, refit.shape)


def test_a_plain_rejection_returns_with_our_fit_of_that_object_or_else_for_a_hand():
    for annotated, scope in ((12, Scope.PROJECT), (0, Scope.EXTERNAL)):
        with open_bench(tasks=1, annotated=annotated) as bench:
            bench.predict({1: [THERE]})
            bench.reject(bench.show(1))
            bench.wait(IDLE_SECONDS)
            again = bench.show(1)
            assert (again.scope, again.by_hand) == (scope, not annotated)
            assert np.abs(shapes(again) - THERE).max() < 60


def test_of_several_objects_a_task_takes_its_boxes_or_the_likeliest_and_then_the_next():
    with open_bench(tasks=2) as bench:
        bench.add(2, boxes=BOXES[:1])
        both = [Instance.from_shape(HERE, score=0.2), Instance.from_shape(THERE, score=0.9)]
        bench.predict({1: both, 2: both})
        assert (shapes(bench.show(1)) == THERE).all() and (shapes(bench.show(2)) == HERE).all()
        bench.submit(bench.show(1), Verdict.REJECTED, ())
        bench.wait()
        assert (shapes(bench.show(1)) == HERE).all()


def test_our_model_fits_the_boxes_and_the_points_that_the_other_lacks():
    with open_bench(tasks=1, annotated=12, several=True) as bench:
        bench.add(1, boxes=(*BOXES, Box(0, 300, 100, 100)))
        lacking = np.where([[0], [0], [0], [1]], np.nan, HERE)
        bench.predict({1: [lacking, lacking + np.array([300, 0])]})
        first, _, third = bench.show(1).instances
        assert (first.shape[:3] == HERE[:3]).all() and first.known.all()
        assert (first.source, third.source) == ("other.csv and landloop", "landloop")


def test_a_point_that_one_shape_lacks_is_named_and_confidences_are_kept():
    with open_bench(tasks=2, annotated=12) as bench:
        sure = Instance.from_shape(HERE, likelihoods=np.array([1, 0.5, 0.5, 0.2]))
        bench.predict({1: [np.where([[0], [0], [0], [1]], np.nan, HERE)], 2: [sure]})
        assert bench.show(1).instances[0].states[3] == PointState.ABSENT and bench.state(1).missing == "d"
        [shown] = unpack(pack(bench.ledger.predictions.current(2).instances))
        assert shown.confidence.tolist() == [1, 0.5, 0.5, 0.2] and shown.score == pytest.approx(0.55)


@pytest.mark.parametrize(("off", "stays"), [(45, False), (0.5, True)])
def test_our_model_takes_over_by_trials_alone_and_stays_on_the_objects(off, stays):
    last = ENOUGH_TRIALS + 1
    with open_bench(tasks=last, annotated=60) as bench:
        truth = SQUARE + np.array([300, 0])
        bench.predict(dict.fromkeys(range(1, last + 1), (truth + off,)))
        for task in range(1, last):
            assert bench.show(task).scope is Scope.EXTERNAL
            bench.accept(bench.show(task), *enumerate(truth))
            bench.wait()
        waiting = bench.ledger.predictions.current(last)
        assert (waiting.scope is Scope.EXTERNAL) is stays and np.abs(shapes(waiting) - truth).max() < 45
        status = report(bench.ledger)
        assert (status.predicted, status.predictions_serve) == (last, stays)
