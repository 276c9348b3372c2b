import pytest

from landfit.errors import LandfitError
from landloop.errors import StudioError
from landloop.ledger.sheet.piles import ACTIVE_SECONDS, Pile, Wanted
from landloop.ledger.sheet.sheets import ASIDE_SECONDS, HOLD_SECONDS, Mark
from landloop.ledger.waiting import Return, Stage
from landloop.loop.records import Verdict
from landloop.sheet.dealing import decide
from landloop.sheet.writing import write_verdicts
from support.desk import FIRST, SECOND, marks_of, tasks_of, with_desk


def test_the_surest_fits_come_first_and_filters_narrow_them(desk):
    low, high = desk.add(0.2, subset="left", person="ann"), desk.add(0.9, subset="left")
    middle = desk.add(0.5, person="ann")
    assert desk.piles.top(Wanted(Pile.REVIEW, FIRST), 9) == [high, middle, low]
    assert desk.piles.top(Wanted(Pile.REVIEW, FIRST, subset="left"), 9) == [high, low]
    assert tasks_of(desk.deal(subset="left", person="ann")) == [low]


def test_two_people_get_different_tasks_until_one_of_them_leaves(desk):
    tasks = [desk.add() for _ in range(4)]
    mine, theirs = desk.deal(size=2), desk.deal(reviewer=SECOND, size=2, seat="b")
    assert sorted(tasks_of(mine) + tasks_of(theirs)) == tasks
    assert not desk.deal().cards

    desk.now += HOLD_SECONDS - 1
    desk.sheets.hold([mine.id])
    desk.now += 2
    assert tasks_of(desk.deal(seat="c")) == tasks_of(theirs)
    desk.sheets.vacate("a")
    assert tasks_of(desk.deal()) == tasks_of(mine)


def test_the_head_of_label_studios_queue_comes_last_and_not_while_someone_works_there(desk):
    ranked, other = desk.add(0.9), desk.add(0.1)
    desk.book.tasks.set(ranked, rank=0.1)
    wanted = Wanted(Pile.REVIEW, FIRST)
    desk.finish(1, via="sheet")
    assert desk.piles.top(wanted, 9) == [other, ranked]
    desk.finish(1)
    assert desk.piles.top(wanted, 9) == [other]
    desk.now += ACTIVE_SECONDS
    assert desk.piles.top(wanted, 9) == [other, ranked]


@pytest.mark.parametrize("by_hand", [False, True])
def test_a_refit_is_dealt_once_it_is_back_unless_it_needs_a_hand(desk, by_hand):
    task = desk.add()
    desk.review(task, verdict=Verdict.REJECTED, via="sheet")
    (rejection,) = desk.book.reviews.of(task)
    desk.offer(task, answers=rejection.serial, by_hand=by_hand)
    assert not desk.deal().cards

    desk.book.waiting.advance(Return(task, rejection.serial, Stage.ANSWERED), Stage.CLEARING)
    desk.book.record_removals([rejection])
    shown = [(card.badge, card.tile.offer) for card in desk.deal().cards]
    assert shown == ([] if by_hand else [("refit", desk.book.offers.latest(task).id)])


@with_desk(several=True)
def test_a_task_of_several_objects_is_never_split_between_sheets(desk):
    for score, objects in ((0.9, 2), (0.8, 1), (0.7, 9)):
        desk.add(score, objects=objects)
    assert [len(card.views) for card in desk.deal(size=6).cards] == [3, 2]
    assert [len(card.views) for card in desk.deal(size=6).cards] == [10]


def test_no_task_is_accepted_by_omission(desk):
    first, _ = desk.add(), desk.add()
    with pytest.raises(LandfitError, match="not those of a sheet"):
        decide(desk.book, desk.deal().id, {first: Mark.BAD}, 1)
    assert desk.book.sheets.count_pending() == 0


def test_a_sheet_can_be_undone_until_its_writing_starts_and_outlasts_an_absent_label_studio(desk):
    task = desk.add()
    sheet = desk.deal()
    decide(desk.book, sheet.id, marks_of(sheet), 1)
    assert desk.sheets.undo(sheet.id)
    assert desk.book.sheets.count_pending() == 0 and not desk.deal().cards

    decide(desk.book, sheet.id, marks_of(sheet, [task]), 1)
    assert desk.sheets.take_due(desk.now - 1, 9) == []
    with pytest.raises(StudioError):
        write_verdicts(desk.service.sync, desk.book)
    assert not desk.sheets.undo(sheet.id)
    decide(desk.book, sheet.id, marks_of(sheet, [task]), 1)  # The same request, sent again.
    with pytest.raises(LandfitError, match="already been saved"):
        decide(desk.book, sheet.id, marks_of(sheet), 1)

    desk.now += 1e6
    desk.sheets.vacate("a")
    assert not desk.deal().cards
    assert [ruling.mark for ruling in desk.sheets.take_due(desk.now, 9)] == [Mark.BAD]


def test_a_skipped_task_is_set_aside_for_a_while(desk):
    task = desk.add()
    decide(desk.book, desk.deal().id, {task: Mark.LEFT}, 1)
    write_verdicts(desk.service.sync, desk.book)
    assert not desk.deal().cards
    desk.now += ASIDE_SECONDS
    assert tasks_of(desk.deal()) == [task]
