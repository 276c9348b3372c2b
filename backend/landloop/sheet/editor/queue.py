"""Which task the editor shows next. It comes to every task that stands between a project and its end."""

from enum import StrEnum
from typing import NamedTuple

from landloop.ledger import ProjectLedger
from landloop.loop.states import RETURNING, State


class Order(StrEnum):
    SUREST = "surest"
    """The cheapest: the hard images then meet the best model."""
    HARDEST = "hardest"
    """For working beside the sheet: what was rejected or flagged, and then the most doubtful fits."""


class Choices(NamedTuple):
    order: Order = Order.SUREST
    subset: str = ""
    person: str = ""


class _Layer(NamedTuple):
    indexed_by: str
    condition: str
    order: str = "id"


def _in_state(*states: State) -> list[_Layer]:
    return [_Layer("tasks_by_state", f"state = '{state}'") for state in states]


_UNSAVED = """id IN (SELECT task FROM tiles INDEXED BY tiles_unsaved CROSS JOIN sheets ON sheets.id = sheet
    WHERE tiles.project = ?1 AND instances IS NOT NULL AND reviewer = {:d}
    AND (mark IS NULL OR delivery IS NOT NULL)) AND state != 'deleted'"""
_UNRANKED = _Layer("tasks_unranked", "score IS NOT NULL AND rank IS NULL", "score")
# Label Studio is about to open these, so they come after the other fits, and the last of them first.
_RANKED = _Layer("tasks_ranked", "score IS NOT NULL AND rank IS NOT NULL", "rank DESC")
_REVIEWED = _in_state(State.RETURNED, State.PARKED, *reversed(RETURNING))
_REST = [
    *_in_state(State.UNFITTED, State.FITTING, State.FAILED, State.SKIPPED),
    _Layer("tasks_incomplete", "missing != '' AND state = 'finished'"),
]
_LAYERS = {
    Order.SUREST: [_UNRANKED._replace(order="score DESC"), _RANKED, *_REVIEWED, *_REST],
    Order.HARDEST: [*_REVIEWED, _UNRANKED, _RANKED, *_REST],
}


def next_task(ledger: ProjectLedger, reviewer: int, choices: Choices) -> int | None:
    """The first that nobody holds or has set aside. The reviewer's own unsaved work comes before all."""
    for layer in (_Layer("tasks_present", _UNSAVED.format(reviewer)), *_LAYERS[choices.order]):
        task: int | None = ledger.db.value(
            f"""SELECT id FROM tasks INDEXED BY {layer.indexed_by} WHERE project = ?1 AND {layer.condition}
            AND ?2 IN ('', subset) AND ?3 IN ('', person) AND max(held_until, aside_until) <= ?4
            ORDER BY {layer.order} LIMIT 1""",
            *(ledger.id, choices.subset, choices.person, ledger.db.now()),
        )
        if task is not None:
            return task
    return None
