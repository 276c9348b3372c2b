from hypothesis import given
from hypothesis import strategies as st

from landloop.loop.ordering import SPACING, Candidate, likeness, next_in_line

likenesses = st.sampled_from("abcdefghijkl")
pools = st.lists(st.tuples(st.floats(0, 1), likenesses), max_size=30).map(
    lambda rows: [Candidate(task, *row) for task, row in enumerate(rows)]
)


@given(pools, st.lists(likenesses, max_size=10), st.integers(0, 40))
def test_each_pick_is_the_surest_that_is_unlike_the_last_few(pool, ahead, count):
    chosen = next_in_line(pool, [Candidate(0, 1, each) for each in ahead], count)
    assert len(set(chosen)) == len(chosen) == min(count, len(pool))
    left, shown = list(pool), list(ahead)
    for pick in (pool[task] for task in chosen):
        allowed = [each for each in left if each.likeness not in shown[-SPACING:]] or left
        assert pick in allowed
        assert pick.score == max(each.score for each in allowed)
        left.remove(pick)
        shown.append(pick.likeness)


def test_a_person_or_else_a_run_of_files_is_alike():
    assert likeness(1, "ann") == likeness(900, "ann") != likeness(2, "bob")
    assert likeness(1, "") == likeness(2, "") != likeness(900, "")
