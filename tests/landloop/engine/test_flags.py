"""Finished work that is in doubt: checks, disputes, replaced images and unclear grouping."""

from dataclasses import replace

import numpy as np
import pytest

from landfit.records import Box
from landloop.loop.records import Reason, Review, Status, Verdict
from landloop.loop.states import NOTES, State
from support.bench import BOXES, edited

PLACE = (150.0, 40.0)


def test_flagged_work_returns_and_is_settled_by_a_verdict_or_written_back_by_a_dismissal(bench):
    for task in (1, 2):
        bench.accept(bench.show(task), (0, PLACE))
        bench.flag(task)
    bench.wait(0)
    for task in (1, 2):
        assert (bench.state(task).state, bench.state(task).note) == (State.RETURNED, NOTES[Reason.FLAGGED])
        assert not bench.ledger.history(task).live and (bench.show(task).instances[0].shape[0] == PLACE).all()
    bench.accept(bench.show(1), reviewer=2)
    bench.ledger.record_dismissal(2)
    bench.wait()
    for task in (1, 2):
        assert (bench.state(task).state, bench.status(task)) == (State.FINISHED, Status.CORRECTED)
        assert len(bench.ledger.history(task).live) == 1 and f"{task}.png" in bench.world.trained_on[-1]


@pytest.mark.parametrize("other", ["far", "unusable", "accepted"])
def test_two_answers_that_disagree_go_back_to_a_person_and_are_never_averaged(bench, other):
    prediction = bench.show(1)
    if other == "unusable":
        bench.submit(prediction, Verdict.UNUSABLE, (), reviewer=1)
    else:
        bench.accept(prediction, *[(0, np.add(PLACE, (116, 0)))] * (other == "far"), reviewer=1)
    bench.accept(prediction, (0, PLACE), reviewer=2)
    bench.ledger.record_dismissal(1)
    bench.wait()
    assert bench.state(1).kind == (State.RETURNED, Status.CORRECTED, Reason.DISPUTED)
    assert not any("1.png" in labels for labels in bench.world.trained_on)
    assert (bench.show(1).instances[0].shape[0] == PLACE).all()
    bench.accept(bench.show(1), reviewer=3)
    bench.wait()
    assert (bench.world.trained_on[-1]["1.png"][0].shape[0] == PLACE).all()


def test_shapes_and_boxes_follow_a_larger_copy_and_another_picture_reopens_the_task(bench):
    bench.add(20, boxes=BOXES[:1])
    (done,) = bench.accept(bench.show(20), (0, PLACE)).instances
    bench.add(20, boxes=BOXES[:1], side=1000)
    bench.wait()
    assert np.allclose(bench.world.trained_on[-1]["20.png"][0].shape, done.shape * 2 + 0.5)
    assert bench.ledger.tasks.get(20).boxes == (Box(0.5, 0.5, 200, 200),)

    bench.add(20, picture="b", side=1000)
    bench.wait()
    assert bench.state(20).kind == (State.RETURNED, Status.CORRECTED, Reason.REPLACED)
    assert "20.png" not in bench.world.trained_on[-1] and not bench.show(20).instances[0].placed.any()


def test_two_annotators_close_corrections_merge_and_beat_an_earlier_rejection(bench):
    prediction = bench.show(1)
    bench.reject(prediction, (2, PLACE), reviewer=3)
    bench.accept(prediction, (0, (10, 10)), (1, PLACE), reviewer=1)
    bench.accept(prediction, (0, (12, 14)), (1, PLACE), reviewer=2)
    bench.wait()
    (label,) = bench.world.trained_on[-1]["1.png"]
    assert np.array_equal(label.shape, [(11, 12), PLACE, *prediction.instances[0].shape[2:]])
    assert bench.status(1) is Status.CORRECTED


def test_points_whose_object_is_unclear_go_back_to_be_checked(crowd):
    prediction = crowd.show(1)
    crowd.ledger.record_submission(
        Review(1, 99, Verdict.ACCEPTED, edited(prediction), prediction.id, unclear=True)
    )
    crowd.wait(0)
    assert crowd.state(1).kind == (State.RETURNED, Status.ACCEPTED, Reason.UNCLEAR)
    crowd.accept(crowd.show(1))
    assert crowd.state(1).state is State.FINISHED


def test_a_dismissal_of_an_unclear_task_stays_when_its_annotation_is_written_back(crowd):
    prediction = crowd.show(1)
    unclear = Review(1, 99, Verdict.ACCEPTED, edited(prediction), prediction.id, unclear=True)
    crowd.ledger.record_submission(unclear)
    crowd.wait(0)
    crowd.write_back = lambda ledger, _: ledger.record_submission(replace(unclear, annotation=100))
    crowd.ledger.record_dismissal(1)
    crowd.wait(0)
    assert crowd.state(1).state is State.FINISHED


@pytest.mark.parametrize("pause", [False, True])
def test_accepting_a_fit_that_was_open_all_along_ends_no_flag(bench, pause):
    prediction = bench.show(1)
    bench.accept(prediction, (0, PLACE), reviewer=1)
    bench.reject(prediction, reviewer=2)
    if pause:
        bench.wait(0)
    bench.accept(prediction, reviewer=3)
    bench.wait(0)
    assert bench.state(1).kind == (State.RETURNED, Status.CORRECTED, Reason.DISPUTED)
    assert (bench.show(1).instances[0].shape[0] == PLACE).all()


def test_a_review_of_the_picture_that_a_task_no_longer_shows_does_not_train(bench):
    prediction = bench.show(1)
    bench.now += 1
    bench.add(1, picture="b")
    bench.accept(prediction)
    bench.wait()
    assert bench.state(1).reason is Reason.REPLACED and "1.png" not in bench.world.trained_on[-1]
    bench.accept(bench.show(1))
    assert bench.state(1).state is State.FINISHED
