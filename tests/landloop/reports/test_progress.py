import pytest

from landloop.loop.records import Status, Verdict
from landloop.reports.progress import GROUPS_SHOWN, LONGEST_REVIEW_SECONDS, progress
from support.desk import FIRST, SECOND


def test_the_trend_counts_first_looks_and_every_rounds_drags(desk):
    for _ in range(10):
        task = desk.review(desk.add(), verdict=Verdict.REJECTED, drags=2).task
        desk.review(desk.prediction(task), drags=3)
    desk.finish(8)
    desk.finish(2, drags=5)
    desk.finish(5, via="imported")
    trend = progress(desk.ledger).trend
    assert [stretch[:3] for stretch in trend] == [(10, 0, 5), (10, 0.8, 1)]
    assert trend[0].ended_at < trend[1].ended_at


def test_a_reviewers_figures_count_each_annotation_once(desk):
    edited = desk.review(desk.add(), seconds=2)
    desk.review(edited.task, annotation=edited.annotation, drags=4, seconds=6)
    desk.finish(1, seconds=1e5)
    desk.review(desk.add(), verdict=Verdict.SKIPPED)
    desk.finish(1, SECOND)
    first, second = progress(desk.ledger).reviewers
    assert first.habits == pytest.approx((FIRST, 2, 0.5, 2, (6 + LONGEST_REVIEW_SECONDS) / 2))
    assert (second.name, second.habits.seconds) == ("second@example.com", None)


def test_the_groups_with_most_left_come_first(desk):
    for number in range(GROUPS_SHOWN + 2):
        desk.review(desk.add(person=f"p{number}"))
    desk.add(person="p5")
    groupings = progress(desk.ledger).groupings
    assert groupings["subset"].total == 0
    assert groupings["person"].shown[0] == ("p5", {Status.ACCEPTED: 1, Status.UNREVIEWED: 1})
    assert (len(groupings["person"].shown), groupings["person"].total) == (GROUPS_SHOWN, GROUPS_SHOWN + 2)
    assert len(progress(desk.ledger, "person").groupings["person"].shown) == GROUPS_SHOWN + 2
