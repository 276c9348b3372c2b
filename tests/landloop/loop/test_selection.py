import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landfit.records import Instance
from landloop.loop.records import Label, Scope
from landloop.loop.selection import ENOUGH_LABELS, ENOUGH_TRIALS, Trial, advantage, choose
from landloop.loop.training import kin, sample_key
from support.squares import SQUARE

kinds = st.sampled_from(list(ENOUGH_LABELS))
trials = st.lists(st.builds(Trial, kinds, st.dictionaries(kinds, st.floats(0, 100))), max_size=40)


@given(st.dictionaries(kinds, st.integers(0, 50), min_size=1), trials)
def test_one_of_the_candidates_serves(labels, history):
    assert choose(labels, history) in labels


@given(trials, kinds, kinds)
def test_one_models_advantage_is_the_others_loss(history, first, second):
    gain, loss = advantage(history, first, second), advantage(history, second, first)
    assert first is second or gain is loss is None or gain == pytest.approx(-loss, abs=1e-9)


def test_the_most_specific_model_serves_until_enough_trials_speak_against_it():
    labels, lost = (
        {Scope.PROJECT: 50, Scope.PERSON: 4},
        Trial(Scope.PERSON, {Scope.PROJECT: 1, Scope.PERSON: 2}),
    )
    assert choose(labels, [lost] * (ENOUGH_TRIALS - 1)) is Scope.PERSON
    assert choose(labels, [lost] * ENOUGH_TRIALS) is Scope.PROJECT


def test_the_model_on_screen_is_forgiven_the_points_that_were_moved_for_being_its_worst():
    narrow = Trial(Scope.PERSON, {Scope.PROJECT: 1, Scope.PERSON: 1.1})
    assert choose({Scope.PROJECT: 50, Scope.PERSON: 4}, [narrow] * 50) is Scope.PERSON


@pytest.mark.parametrize(
    ("subset", "labelled", "expected"),
    [
        ("disgust_15", ["disgust_0", "neutral_15", "smile_30"], ["disgust_0", "neutral_15"]),
        ("Disgust -15", ["neutral 15", "neutral -15"], ["neutral -15"]),
        ("camera-c", ["camera-a", "camera-b"], []),
    ],
)
def test_subsets_borrow_by_the_words_that_tell_them_apart(subset, labelled, expected):
    assert kin(subset, labelled) == expected


def test_the_draw_prefers_placed_points_and_new_people():
    def typical(placed, same_person):
        instances = (Instance.from_shape(SQUARE, placed=placed),)
        return np.median([sample_key(Label(str(key), instances), same_person, 0) for key in range(50)])

    assert typical(True, 0) < typical(False, 0) < typical(False, 10)
