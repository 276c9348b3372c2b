"""Which tasks a reviewer's next sheet may show, in the order in which it should."""

from enum import StrEnum
from typing import NamedTuple

from landloop.ledger import ProjectLedger
from landloop.ledger.checks import CHECKED, FINISHED, LOOKED_OVER, sampled
from landloop.loop.states import REFITTED

VIA_SHEET = "sheet"
ACTIVE_SECONDS = 120.0
"""Someone who has submitted in Label Studio this recently is taken to be still at work there."""


class SheetQueue(StrEnum):
    REVIEW = "review"
    """Fits that wait for a verdict."""
    SECOND = "second"
    """Other people's finished work that was sampled or reopened."""
    FINAL = "final"
    """Finished work that nobody but its author has checked as it is now. One's own comes last."""


class Wanted(NamedTuple):
    queue: SheetQueue
    reviewer: int
    subset: str = ""
    person: str = ""


class _Layer(NamedTuple):
    condition: str
    order: str = "id"
    indexed_by: str = "tasks_figures"


# The ranked tasks are about to open in Label Studio, so the sheet takes those behind them.
_UNRANKED = _Layer("score IS NOT NULL AND rank IS NULL", "score DESC", "tasks_unranked")
_RETURNED = _Layer(f"state = 'returned' AND reason IN {tuple(map(str, REFITTED))}", "id", "tasks_by_state")
_RANKED = _Layer("score IS NOT NULL AND rank IS NOT NULL", "rank DESC", "tasks_ranked")
_FREE = "max(held_until, aside_until) <= ?4"
_ON_A_SHEET = "held_until > ?4 AND held_until < 1e999"
"""A task whose verdict is being saved is held for ever."""


class SheetQueues:
    def __init__(self, ledger: ProjectLedger) -> None:
        self._ledger = ledger

    def top(self, wanted: Wanted, limit: int) -> list[int]:
        """The next tasks that no sheet holds."""
        found: list[int] = []
        for layer in self._layers(wanted):
            if len(found) < limit:
                found += self._select("id", wanted, layer, f"ORDER BY {layer.order} LIMIT {limit:d}")
        return found[:limit]

    def count(self, wanted: Wanted) -> int:
        return sum(self._select("count(*)", wanted, layer)[0] for layer in self._layers(wanted))

    def count_held(self, wanted: Wanted) -> int:
        """Those that would come if they were not open on some page."""
        return sum(
            self._select("count(*)", wanted, layer, among=_ON_A_SHEET)[0] for layer in self._layers(wanted)
        )

    def count_left_to_studio(self, wanted: Wanted) -> int:
        layers = (_RETURNED, _RANKED) if self.studio_is_busy() else ()
        return sum(self._select("count(*)", wanted, layer)[0] for layer in layers)

    def studio_is_busy(self) -> bool:
        recent = self._ledger.reviews.submitted_since(self._ledger.db.now() - ACTIVE_SECONDS, 500)
        return any(not submission.via for submission in recent)

    def _layers(self, wanted: Wanted) -> list[_Layer]:
        if wanted.queue is SheetQueue.FINAL:
            return [
                _Layer(f"{FINISHED} AND author != {wanted.reviewer:d} AND NOT {CHECKED}"),
                _Layer(f"{FINISHED} AND author = {wanted.reviewer:d} AND NOT {LOOKED_OVER}"),
            ]
        if wanted.queue is SheetQueue.SECOND:
            return [self._second_looks(wanted.reviewer)]
        # Returned refits and the ranked are what Label Studio opens next, so one of them may be on a screen.
        return [_UNRANKED] if self.studio_is_busy() else [_UNRANKED, _RETURNED, _RANKED]

    def _second_looks(self, reviewer: int) -> _Layer:
        finishing = """SELECT 1 FROM reviews INDEXED BY reviews_figures
            WHERE project = ?1 AND task = tasks.id AND verdict IN ('accepted', 'corrected')"""
        in_sample = f"""{sampled("id", self._ledger.project.settings.second_look)}
            AND EXISTS ({finishing} AND via != 'imported')
            AND NOT EXISTS (SELECT 1 FROM checks
                WHERE project = ?1 AND task = tasks.id AND checker != author)"""
        return _Layer(
            f"""{FINISHED} AND CASE WHEN id IN (SELECT task FROM reopened WHERE project = ?1) OR ({in_sample})
            THEN NOT EXISTS ({finishing} AND reviewer = {reviewer:d}) END"""
        )

    def _select(
        self, what: str, wanted: Wanted, layer: _Layer, ending: str = "", among: str = _FREE
    ) -> list[int]:
        return self._ledger.db.column(
            f"""SELECT {what} FROM tasks INDEXED BY {layer.indexed_by} WHERE project = ?1
            AND {layer.condition} AND ?2 IN ('', subset) AND ?3 IN ('', person)
            AND {among} {ending}""",
            *(self._ledger.id, wanted.subset, wanted.person, self._ledger.db.now()),
        )
