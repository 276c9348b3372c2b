from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from landfit.records import Fit, Instance
from landloop.loop import training as policy
from landloop.loop.presence import Presence, Submission
from landloop.loop.records import Review, Verdict
from landloop.loop.refits import Round, Waiting, better_of, plan_refits
from landloop.loop.training import Retrain, TrainingState, plan_training
from support.squares import SQUARE

NOW, MUCH_LATER = 100.0, 1e6
counts, times = st.integers(0, 500), st.floats(0, NOW)
states = st.builds(
    TrainingState,
    labels=counts,
    has_model=st.booleans(),
    unlearned=st.integers(0, 3),
    since_full=counts,
    tainted=st.booleans(),
    requested=st.booleans(),
    first_change_at=times,
    last_change_at=times,
    running=st.booleans(),
    unfinished=st.booleans(),
    failures=st.integers(0, 10),
    failed_at=times,
)
rounds = st.builds(Round, states, counts, st.integers(0, 3), times)
waiting = st.lists(st.builds(Waiting, counts, st.just(False), counts, st.booleans()), max_size=8)


@given(states)
def test_nothing_trains_beside_a_running_job_or_without_labels(state):
    assert plan_training(replace(state, running=True), NOW) is None
    assert plan_training(replace(state, labels=0), NOW) is None


@given(states)
def test_every_label_is_learned_in_the_end(state):
    state = replace(state, labels=state.labels + 1, unlearned=1, running=False)
    assert plan_training(state, MUCH_LATER) is not None


@given(states)
def test_a_quick_retrain_needs_a_sound_model_to_start_from(state):
    if plan_training(state, MUCH_LATER) is Retrain.QUICK:
        assert state.has_model
        assert not (state.tainted or state.requested or state.unfinished)


def test_a_burst_delays_training_but_not_for_ever():
    burst = TrainingState(100, True, 5, 5, first_change_at=NOW - 1, last_change_at=NOW)
    assert plan_training(burst, NOW) is None
    endless = replace(burst, first_change_at=NOW - policy.LONGEST_BURST_SECONDS)
    assert plan_training(endless, NOW) is Retrain.QUICK
    assert plan_training(replace(endless, since_full=60), NOW) is Retrain.FULL


def test_each_failure_doubles_the_wait():
    failed = TrainingState(100, True, 5, unfinished=True, failures=3)
    assert plan_training(failed, 4 * policy.RETRY_SECONDS - 1) is None
    assert plan_training(failed, 4 * policy.RETRY_SECONDS) is Retrain.FULL


@given(waiting, rounds)
def test_no_rejection_waits_for_ever_and_none_gives_up_before_the_newest_model_has_tried(tasks, state):
    settled = replace(state, training=replace(state.training, running=False, unlearned=0))
    for plan in (
        plan_refits(tasks, settled, MUCH_LATER),
        plan_refits(tasks, replace(settled, remaining=0), NOW),
    ):
        assert bool(plan.tasks) == bool(tasks)
        assert plan.final == all(each.tried >= state.label_version for each in tasks)


@given(rounds)
def test_a_plain_rejection_waits_while_nothing_is_learned_and_other_tasks_remain(state):
    assert not plan_refits([Waiting(1, False, state.label_version)], replace(state, remaining=1), NOW).tasks


@given(st.floats(0.01, 100))
def test_a_surer_refit_is_averaged_with_a_close_fit_and_replaces_a_far_one(scale):
    def fit(shift, error):
        plain = Instance.from_shape((SQUARE + shift) * scale, placed=False)
        return Fit(plain.shape, plain.states, plain.placed, uncertainty=np.full(4, error * scale))

    held = fit(0, 2)
    assert better_of(held, fit(5, 2.01)) is better_of(held, fit(50, 1.7)) is held
    assert np.allclose(better_of(held, fit(5, 1)).shape, fit(4, 1).shape)  # Weights of 4 to 1.
    assert np.allclose(better_of(held, fit(50, 1)).shape, fit(50, 1).shape)


def test_an_annotation_stays_until_its_author_has_left():
    review = Review(1, 1, Verdict.REJECTED, reviewer=1, made_at=NOW)
    own, presence = Submission(1, 1, NOW), Presence()
    presence.saw_opened(2, NOW - 1)
    assert not presence.has_left(review, [own])
    assert presence.has_left(review, [own, Submission(1, 2, NOW + 1)])
    presence.saw_opened(2, NOW + 1)
    assert presence.has_left(review, [own])
    assert not presence.has_left(review, [own, Submission(2, 3, NOW)])


def test_in_company_an_author_has_left_only_once_every_submission_was_followed():
    presence, review, company = Presence(), Review(1, 1, Verdict.REJECTED, made_at=100), [Submission(9, 9, 0)]
    presence.saw_submitted(100.1)
    presence.saw_submitted(100.5)
    presence.saw_opened(7, 101)
    assert not presence.has_left(review, company)
    presence.saw_opened(8, 101.2)
    assert presence.has_left(review, company)

    stayed = Review(2, 2, Verdict.REJECTED, made_at=200)
    presence.saw_submitted(200.1)
    for moment in range(201, 212):
        presence.saw_submitted(moment)
        presence.saw_opened(moment, moment + 0.5)
    assert not presence.has_left(stayed, company)
