import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from landfit import read_dataset
from landloop.export.exporting import export_project, quality_card
from landloop.export.gathering import Selection
from landloop.ledger.checks import sampled
from landloop.loop.quality import Disagreement
from landloop.loop.records import FLAGS, Reason, Scope, Status, Verdict
from landloop.loop.states import NOTES
from landloop.reports.progress import progress
from landloop.reports.status import report
from landloop.sheet.queues import SheetQueue
from support.desk import FIRST, SECOND, tasks_of, with_desk


@given(st.integers(0, 500), st.integers(0, 500))
def test_the_interval_is_wilsons(flagged, passed):
    checked = max(1, flagged + passed)
    expected = binomtest(flagged, checked).proportion_ci(method="wilson")
    assert Disagreement(flagged, checked).interval == pytest.approx(tuple(expected), abs=1e-6)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 1])
def test_the_sample_is_the_share_asked_for(desk, share):
    ids = "WITH RECURSIVE ids (id) AS (SELECT 7001 UNION ALL SELECT id + 1 FROM ids LIMIT 1000)"
    count = desk.ledger.db.value(f"{ids} SELECT count(*) FROM ids WHERE {sampled('id', share)}")
    assert count == pytest.approx(1000 * share, abs=2)


@with_desk(second_look=0.25)
def test_sampled_work_goes_once_to_someone_else_and_the_card_reports_it(desk):
    desk.finish(16)
    desk.finish(8, via="imported")
    assert "not known" in quality_card(desk.ledger)["Quality control"]
    assert not desk.assign(SheetQueue.SECOND, FIRST).cards
    new = desk.add()
    mixed = desk.assign(reviewer=SECOND)
    assert [card.badge for card in mixed.cards] == ["second look", "second look", ""]
    assert tasks_of(mixed)[-1] == new
    desk.sheets.vacate("a")

    bad = tasks_of(mixed)[0]
    assert len(desk.check(SheetQueue.SECOND, SECOND, [bad])) == 4
    assert not desk.assign(SheetQueue.SECOND, SECOND).cards
    desk.check(SheetQueue.FINAL, FIRST)  # A look at one's own work is no second opinion.
    card = quality_card(desk.ledger)["Quality control"]
    assert "looked at 4 finished images" in card and "25.0% (95% interval 4.6% to 69.9%)" in card
    assert "3 of 23. Looked over by their author alone: 20." in card and f"1 (tasks {bad})" in card
    assert progress(desk.ledger).reviewers[0].disagreement == (1, 4)


def test_the_final_check_starts_with_other_peoples_work_and_a_look_at_ones_own_does_not_count(desk):
    mine, theirs = desk.finish(2, FIRST), desk.finish(2, SECOND)
    assert [card.badge for card in desk.assign(SheetQueue.FINAL).cards] == ["accepted"] * 2 + ["your own"] * 2
    desk.sheets.vacate("a")
    assert desk.check(SheetQueue.FINAL, FIRST) == theirs + mine
    assert desk.checks.count_checked() == (2, 2) and not desk.assign(SheetQueue.FINAL).cards
    assert desk.check(SheetQueue.FINAL, SECOND) == mine
    assert desk.checks.count_checked() == (4, 0)


def test_a_flag_lasts_until_the_shapes_change(desk):
    good, bad = desk.finish(2)
    (review,) = desk.ledger.reviews.of(bad)
    assert desk.check(SheetQueue.FINAL, SECOND, [bad]) == [good, bad]
    assert list(desk.ledger.history(bad).live) == [review.annotation]
    assert desk.ledger.tasks.state(bad).status is Status.ACCEPTED
    assert not report(desk.ledger).finished
    assert not desk.assign(SheetQueue.FINAL).cards

    desk.review(bad, annotation=review.annotation)  # Updated with nothing moved.
    assert (desk.ledger.tasks.with_reason(*FLAGS), desk.ledger.tasks.state(bad).note) == (
        [bad],
        NOTES[Reason.FLAGGED],
    )

    desk.review(bad, annotation=review.annotation, drags=2)
    assert (desk.ledger.tasks.with_reason(*FLAGS), desk.ledger.tasks.state(bad).note) == ([], "")
    assert report(desk.ledger).finished
    assert tasks_of(desk.assign(SheetQueue.FINAL)) == [bad]


def test_a_rejection_of_finished_work_in_label_studio_flags_it_once(desk):
    (late,), early = desk.finish(1, via="sheet"), desk.add()
    desk.review(late, SECOND, Verdict.REJECTED)
    desk.review(early, SECOND, Verdict.REJECTED)
    desk.review(early)
    assert [(line.id, line.reason) for line in report(desk.ledger).flagged_tasks] == [
        (late, "Flagged by second@example.com")
    ]
    assert desk.checks.by_author() == {}

    desk.ledger.record_dismissal(late)
    assert (desk.ledger.tasks.with_reason(*FLAGS), desk.ledger.tasks.state(late).note) == ([], "")


def test_reopening_sends_one_reviewers_work_so_far_to_the_others(desk):
    theirs = desk.finish(3, SECOND)
    desk.finish(2, FIRST)
    desk.checks.reopen(SECOND)
    desk.finish(1, SECOND)
    assert not desk.assign(SheetQueue.SECOND, SECOND).cards
    assert desk.check(SheetQueue.SECOND, FIRST, size=2) == theirs[:2]
    assert desk.checks.count_reopened() == {SECOND: 1}
    desk.checks.close(SECOND)
    assert not desk.assign(SheetQueue.SECOND, FIRST).cards


def test_flagged_work_does_not_train_and_is_exported_only_on_request_and_marked(desk, tmp_path):
    def exported(**selection):
        out = tmp_path / "out" / "labels.csv"
        said = export_project(
            desk.service.sync, desk.ledger, Selection(**selection), out, None, stale=False, overwrite=True
        )
        return [sample.fields.get("flag", "") for sample in read_dataset(out)], said

    good, bad = (desk.review(desk.add(address=f"{name}.jpg", person="p")).task for name in "ab")
    desk.check(SheetQueue.FINAL, SECOND, [bad])
    labels = desk.ledger.labels
    assert [label.task for label in labels.sample() + labels.sample_of(Scope.PERSON, "p", 9)] == [good, good]
    assert [label.task for label in labels.created_since(0, 9)] == [good]
    flags, said = exported()
    assert flags == [""] and "Flagged tasks, 1 in all, are left out" in said and "not finished" in said
    assert exported(flagged=True)[0] == ["", "flagged"]
    desk.ledger.record_dismissal(bad)
    assert len(labels.sample()) == len(exported()[0]) == 2
