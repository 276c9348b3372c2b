import pytest

from landfit.errors import LandfitError
from landloop.errors import StudioError
from landloop.loop.records import Verdict
from landloop.loop.states import Advanced, Ranked, State
from landloop.sheet.assigning import decide
from landloop.sheet.queues import ACTIVE_SECONDS, SheetQueue, Wanted
from landloop.sheet.storage import ASIDE_SECONDS, HOLD_SECONDS, Mark
from landloop.sheet.writing import write_verdicts
from support.desk import FIRST, SECOND, marks_of, tasks_of, with_desk


def test_the_surest_fits_come_first_and_filters_narrow_them(desk):
    low, high = desk.add(0.2, subset="left", person="ann"), desk.add(0.9, subset="left")
    middle = desk.add(0.5, person="ann")
    assert desk.queues.top(Wanted(SheetQueue.REVIEW, FIRST), 9) == [high, middle, low]
    assert desk.queues.top(Wanted(SheetQueue.REVIEW, FIRST, subset="left"), 9) == [high, low]
    assert tasks_of(desk.assign(subset="left", person="ann")) == [low]


def test_two_people_get_different_tasks_until_one_of_them_leaves(desk):
    tasks = [desk.add() for _ in range(4)]
    mine, theirs = desk.assign(size=2), desk.assign(reviewer=SECOND, size=2, tab_id="b")
    assert sorted(tasks_of(mine) + tasks_of(theirs)) == tasks
    assert not desk.assign().cards

    desk.now += HOLD_SECONDS - 1
    desk.sheets.hold([mine.id])
    desk.now += 2
    assert tasks_of(desk.assign(tab_id="c")) == tasks_of(theirs)
    desk.sheets.vacate("a")
    assert tasks_of(desk.assign()) == tasks_of(mine)


def test_the_head_of_label_studios_queue_comes_last_and_not_while_someone_works_there(desk):
    ranked, other = desk.add(0.9), desk.add(0.1)
    desk.ledger.tasks.apply(ranked, Ranked(0.1))
    wanted = Wanted(SheetQueue.REVIEW, FIRST)
    desk.finish(1, via="sheet")
    assert desk.queues.top(wanted, 9) == [other, ranked]
    desk.finish(1)
    assert desk.queues.top(wanted, 9) == [other]
    desk.now += ACTIVE_SECONDS
    assert desk.queues.top(wanted, 9) == [other, ranked]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_refit_is_dealt_once_it_is_back_unless_it_needs_a_hand(desk, by_hand):
    task = desk.add()
    desk.review(task, verdict=Verdict.REJECTED, via="sheet")
    (rejection,) = desk.ledger.reviews.of(task)
    desk.prediction(task, request=rejection.serial, by_hand=by_hand)
    assert not desk.assign().cards

    for step in (State.POSTED, State.CLEARING):
        desk.ledger.tasks.apply(task, Advanced(rejection.serial, step))
    desk.ledger.record_removals(task, [rejection])
    shown = [(card.badge, card.tile.prediction) for card in desk.assign().cards]
    assert shown == ([] if by_hand else [("refit", desk.ledger.predictions.current(task).id)])


@with_desk(several=True)
def test_a_task_of_several_objects_is_never_split_between_sheets(desk):
    for score, objects in ((0.9, 2), (0.8, 1), (0.7, 9)):
        desk.add(score, objects=objects)
    assert [len(card.views) for card in desk.assign(size=6).cards] == [3, 2]
    assert [len(card.views) for card in desk.assign(size=6).cards] == [10]


def test_no_task_is_accepted_by_omission(desk):
    first, _ = desk.add(), desk.add()
    with pytest.raises(LandfitError, match="not those of a sheet"):
        decide(desk.ledger, desk.assign().id, {first: Mark.BAD}, 1)
    assert desk.sheets.count_pending() == 0


def test_a_sheet_can_be_undone_until_its_writing_starts_and_outlasts_an_absent_label_studio(desk):
    task = desk.add()
    sheet = desk.assign()
    decide(desk.ledger, sheet.id, marks_of(sheet), 1)
    assert desk.sheets.undo(sheet.id, "a")
    assert not desk.sheets.undo(sheet.id, "b")
    assert desk.sheets.count_pending() == 0 and not desk.assign().cards

    decide(desk.ledger, sheet.id, marks_of(sheet, [task]), 1)
    assert desk.sheets.take_due(desk.now - 1, 9) == []
    with pytest.raises(StudioError):
        write_verdicts(desk.service.sync, desk.ledger)
    assert not desk.sheets.undo(sheet.id, "a")
    decide(desk.ledger, sheet.id, marks_of(sheet, [task]), 1)  # The same request, sent again.
    with pytest.raises(LandfitError, match="already been saved"):
        decide(desk.ledger, sheet.id, marks_of(sheet), 1)

    desk.now += 1e6
    desk.sheets.vacate("a")
    assert not desk.assign().cards
    assert [decision.mark for decision in desk.sheets.take_due(desk.now, 9)] == [Mark.BAD]


def test_a_skipped_task_is_set_aside_for_a_while(desk):
    task = desk.add()
    decide(desk.ledger, desk.assign().id, {task: Mark.LEFT}, 1)
    write_verdicts(desk.service.sync, desk.ledger)
    assert not desk.assign().cards
    desk.now += ASIDE_SECONDS
    assert tasks_of(desk.assign()) == [task]


def test_a_skipped_task_comes_to_the_final_check_as_soon_as_it_is_finished(desk):
    task = desk.add()
    decide(desk.ledger, desk.assign().id, {task: Mark.LEFT}, 1)
    write_verdicts(desk.service.sync, desk.ledger)
    desk.review(task)
    assert tasks_of(desk.assign(SheetQueue.FINAL)) == [task]
