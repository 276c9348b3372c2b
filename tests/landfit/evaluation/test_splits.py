import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from landfit.errors import LandfitError
from landfit.evaluation.objects import assign_folds, people_of, train_and_test
from support.squares import square


@given(
    st.lists(st.tuples(st.integers(0, 15), st.sampled_from(["", *"abcdefgh"])), min_size=2), st.integers(2, 5)
)
def test_no_person_or_image_is_in_two_folds(rows, count):
    objects = [square(image, person=person) for image, person in rows]
    people = len(set(people_of(objects)))
    assume(people > 1)
    folds, seen = assign_folds(objects, count), {}
    assert set(folds) == set(range(min(count, people)))
    for (image, person), fold in zip(rows, folds, strict=True):
        assert seen.setdefault(image, fold) == seen.setdefault(person or image, fold) == fold


def test_a_rare_class_is_spread_over_the_folds():
    objects = [square(index, kind="rare" if index < 3 else "common") for index in range(30)]
    folds = assign_folds(objects, 3, ["kind"])
    assert (sorted(folds[:3]), np.bincount(folds).tolist()) == ([0, 1, 2], [10, 10, 10])


def test_a_given_split_is_kept_but_for_people_on_both_sides(caplog):
    rows = [("a", "train"), ("b", "train"), ("b", "test"), ("c", "val")]
    training, test = train_and_test([square(i, person=p, split=s) for i, (p, s) in enumerate(rows)])
    assert ([each.name for each in training], [each.name for each in test]) == (["0"], ["2"])
    assert "Left out 1 training" in caplog.text


def test_without_a_split_a_third_of_the_people_test():
    assert [len(side) for side in train_and_test([square(i, person=str(i % 6)) for i in range(12)])] == [8, 4]
    with pytest.raises(LandfitError, match="at least two people"):
        train_and_test([square(index, person="a") for index in range(5)])


def test_one_name_typed_in_two_ways_is_one_person():
    names = "Ann Lee", "bob", "ann\N{NO-BREAK SPACE}lee"
    assert people_of([square(row, person=name) for row, name in enumerate(names)]).tolist() == [0, 1, 0]
