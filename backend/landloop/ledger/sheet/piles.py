"""Which tasks a reviewer's next sheet may show, in the order in which it should."""

from enum import StrEnum
from typing import NamedTuple

from landloop.ledger.notes import BY_HAND
from landloop.ledger.project import Table
from landloop.ledger.sheet.checks import BY_ANOTHER, CURRENT, FINISHED, sampled

VIA_SHEET = "sheet"
ACTIVE_SECONDS = 120.0
"""Someone who has submitted in Label Studio this recently is taken to be still at work there."""


class Pile(StrEnum):
    REVIEW = "review"
    """Fits that wait for a verdict."""
    SECOND = "second"
    """Other people's finished work that was sampled or reopened."""
    FINAL = "final"
    """Finished work that nobody has checked as it is now."""


class Wanted(NamedTuple):
    pile: Pile
    reviewer: int
    subset: str = ""
    person: str = ""


class _Layer(NamedTuple):
    condition: str
    order: str = "id"
    indexed_by: str = "tasks_figures"


_FITTED = "status = 'unreviewed' AND score IS NOT NULL"
# The ranked tasks are about to open in Label Studio, so the sheet takes those behind them.
_UNRANKED = _Layer(f"{_FITTED} AND rank IS NULL", "score DESC", "tasks_by_status")
_RETURNED = _Layer(
    f"""status = 'rejected' AND note != '{BY_HAND}'
    AND id NOT IN (SELECT task FROM waiting WHERE project = ?1)"""
)
_HEAD = _Layer(f"{_FITTED} AND rank IS NOT NULL", "rank DESC", "tasks_ranked")
_UNCHECKED = _Layer(f"{FINISHED} AND id NOT IN (SELECT task FROM checks WHERE project = ?1 AND {CURRENT})")


class Piles(Table):
    def top(self, wanted: Wanted, limit: int) -> list[int]:
        """The next tasks that no sheet holds."""
        found: list[int] = []
        for layer in self._layers(wanted):
            if len(found) < limit:
                found += self._select("id", wanted, layer, f"ORDER BY {layer.order} LIMIT {limit:d}")
        return found[:limit]

    def count(self, wanted: Wanted) -> int:
        return sum(self._select("count(*)", wanted, layer)[0] for layer in self._layers(wanted))

    def studio_is_busy(self) -> bool:
        return bool(
            self.db.value(
                """SELECT 1 FROM (SELECT via, made_at, recorded_at FROM reviews INDEXED BY reviews_by_project
                WHERE project = ? ORDER BY serial DESC LIMIT 500)
                WHERE via = '' AND made_at AND recorded_at > ?""",
                *(self.id, self.db.now() - ACTIVE_SECONDS),
            )
        )

    def _layers(self, wanted: Wanted) -> list[_Layer]:
        if wanted.pile is Pile.FINAL:
            return [_UNCHECKED]
        if wanted.pile is Pile.SECOND:
            return [self._second_looks(wanted.reviewer)]
        # Returned refits and the head are what Label Studio opens next, so one of them may be on a screen.
        return [_UNRANKED] if self.studio_is_busy() else [_UNRANKED, _RETURNED, _HEAD]

    def _second_looks(self, reviewer: int) -> _Layer:
        finishing = """SELECT 1 FROM reviews INDEXED BY reviews_figures
            WHERE project = ?1 AND task = tasks.id AND verdict IN ('accepted', 'corrected')"""
        in_sample = f"""{sampled("id", self.project.settings.second_look)}
            AND EXISTS ({finishing} AND via != 'imported')
            AND NOT EXISTS (SELECT 1 FROM checks WHERE project = ?1 AND task = tasks.id AND {BY_ANOTHER})"""
        return _Layer(
            f"""{FINISHED} AND CASE WHEN id IN (SELECT task FROM reopened WHERE project = ?1) OR ({in_sample})
            THEN NOT EXISTS ({finishing} AND reviewer = {reviewer:d}) END"""
        )

    def _select(self, what: str, wanted: Wanted, layer: _Layer, ending: str = "") -> list[int]:
        return self.db.column(
            f"""SELECT {what} FROM tasks INDEXED BY {layer.indexed_by} WHERE project = ?1
            AND {layer.condition} AND ?2 IN ('', subset) AND ?3 IN ('', person)
            AND id NOT IN (SELECT task FROM tiles WHERE project = ?1 AND held_until > ?4) {ending}""",
            *(self.id, wanted.subset, wanted.person, self.db.now()),
        )
