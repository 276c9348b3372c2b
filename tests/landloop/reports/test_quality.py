import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from landfit import read_dataset
from landloop.export.exporting import export_project
from landloop.export.gathering import Selection
from landloop.ledger.notes import FLAGGED
from landloop.ledger.sheet.checks import sampled
from landloop.ledger.sheet.piles import Pile
from landloop.loop.records import Kind, Status, Verdict
from landloop.reports.progress import progress
from landloop.reports.quality import Disagreement, quality_card
from support.desk import FIRST, SECOND, tasks_of, with_desk


@given(st.integers(0, 500), st.integers(0, 500))
def test_the_interval_is_wilsons(flagged, passed):
    checked = max(1, flagged + passed)
    expected = binomtest(flagged, checked).proportion_ci(method="wilson")
    assert Disagreement(flagged, checked).interval == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_the_sample_is_the_share_asked_for(desk, share):
    ids = "WITH RECURSIVE ids (id) AS (SELECT 7001 UNION ALL SELECT id + 1 FROM ids LIMIT 1000)"
    count = desk.book.db.value(f"{ids} SELECT count(*) FROM ids WHERE {sampled('id', share)}")
    assert count == pytest.approx(1000 * share, abs=2)


@with_desk(second_look=0.25)
def test_sampled_work_goes_once_to_someone_else_and_the_card_reports_it(desk):
    desk.finish(16)
    desk.finish(8, via="imported")
    assert "not known" in quality_card(desk.book)["Quality control"]
    assert not desk.deal(Pile.SECOND, FIRST).cards
    new = desk.add()
    mixed = desk.deal(reviewer=SECOND)
    assert [card.badge for card in mixed.cards] == ["second look", "second look", ""]
    assert tasks_of(mixed)[-1] == new
    desk.sheets.vacate("a")

    bad = tasks_of(mixed)[0]
    assert len(desk.check(Pile.SECOND, SECOND, [bad])) == 4
    assert not desk.deal(Pile.SECOND, SECOND).cards
    desk.check(Pile.FINAL, FIRST)  # A look at one's own work is no second opinion.
    card = quality_card(desk.book)["Quality control"]
    assert "looked at 4 finished images" in card and "25.0% (95% interval 4.6% to 69.9%)" in card
    assert "24 of 24" in card and f"1 (tasks {bad})" in card
    assert progress(desk.ledger, desk.book).reviewers[0].disagreement == (1, 4)


def test_a_flag_keeps_the_annotation_and_lasts_until_the_shapes_change(desk):
    good, bad = desk.finish(2)
    (review,) = desk.book.reviews.of(bad)
    assert desk.check(Pile.FINAL, SECOND, [bad]) == [good, bad]
    assert [each.serial for each in desk.book.reviews.of(bad)] == [review.serial]
    assert desk.book.tasks.get(bad).status is Status.ACCEPTED
    assert not progress(desk.ledger, desk.book).finished
    assert not desk.deal(Pile.FINAL).cards

    desk.review(bad, annotation=review.annotation)  # Updated with nothing moved.
    desk.checks.flag_late_rejections(0)
    assert (sorted(desk.book.checks.flags()), desk.book.tasks.column(bad, "note")) == ([bad], FLAGGED)

    desk.review(bad, annotation=review.annotation, drags=2)
    desk.checks.flag_late_rejections(0)
    assert (sorted(desk.book.checks.flags()), desk.book.tasks.column(bad, "note")) == ([], "")
    assert progress(desk.ledger, desk.book).finished
    assert tasks_of(desk.deal(Pile.FINAL)) == [bad]


def test_a_rejection_of_finished_work_in_label_studio_flags_it_once(desk):
    (late,), early = desk.finish(1, via="sheet"), desk.add()
    desk.review(late, SECOND, Verdict.REJECTED)
    desk.review(early, SECOND, Verdict.REJECTED)
    desk.review(early)
    desk.checks.flag_late_rejections(0)
    assert desk.checks.flags() == {late: SECOND}
    assert desk.checks.by_author() == {}

    desk.checks.dismiss(late)
    desk.checks.flag_late_rejections(0)  # As after a restart.
    assert (sorted(desk.book.checks.flags()), desk.book.tasks.column(late, "note")) == ([], "")


def test_reopening_sends_one_reviewers_work_so_far_to_the_others(desk):
    theirs = desk.finish(3, SECOND)
    desk.finish(2, FIRST)
    desk.checks.reopen(SECOND)
    desk.finish(1, SECOND)
    assert not desk.deal(Pile.SECOND, SECOND).cards
    assert desk.check(Pile.SECOND, FIRST, size=2) == theirs[:2]
    assert desk.checks.count_reopened() == {SECOND: 1}
    desk.checks.close(SECOND)
    assert not desk.deal(Pile.SECOND, FIRST).cards


def test_flagged_work_does_not_train_and_can_be_left_out_of_an_export(desk, tmp_path):
    def exported(**selection):
        out = tmp_path / "out" / "labels.csv"
        said = export_project(
            desk.service.sync, desk.book, Selection(**selection), out, None, stale=False, overwrite=True
        )
        return len(read_dataset(out)), said

    good, bad = (desk.review(desk.add(address=f"{name}.jpg", person="p")).task for name in "ab")
    desk.check(Pile.FINAL, SECOND, [bad])
    labels = desk.book.labels
    assert [label.task for label in labels.sample() + labels.sample_of(Kind.PERSON, "p", 9)] == [good, good]
    assert [label.task for label in labels.born_since(0, 9)] == [good]
    count, said = exported()
    assert count == 2 and "--no-flagged" in said
    count, said = exported(flagged=False)
    assert count == 1 and "left out" in said
    desk.checks.dismiss(bad)
    assert len(labels.sample()) == exported(flagged=False)[0] == 2
