"""Fitting the tasks that Label Studio will open next, while someone is still looking at the last.

Each retrain outdates every fit, and a new one that needs the detector would keep an annotator waiting.
"""

from collections import defaultdict, deque

from landloop.engine.predictor import Predictor
from landloop.ledger import ProjectLedger
from landloop.loop.ordering import HEAD
from landloop.loop.states import State

AHEAD = 2
"""One for the next submission, and one for a colleague's or a skip."""
AT_WORK_SECONDS = 300.0
"""Nothing is fitted ahead once Label Studio has opened no task for this long."""


class FittingAhead:
    def __init__(self, predictor: Predictor) -> None:
        self._predictor = predictor
        self._opened: dict[int, deque[int]] = defaultdict(lambda: deque(maxlen=HEAD))
        self._until: dict[int, float] = {}

    def saw_opened(self, ledger: ProjectLedger, task: int) -> None:
        self._opened[ledger.id].append(task)
        self._until[ledger.id] = ledger.db.now() + AT_WORK_SECONDS

    def tick(self, ledger: ProjectLedger) -> bool:
        if ledger.db.now() >= self._until.get(ledger.id, 0):
            return False
        on_screen = tuple(self._opened[ledger.id])
        upcoming = [each.task for each in ledger.tasks.ranked() if each.task not in on_screen]
        for task in ledger.tasks.get_all(upcoming[:AHEAD]):
            fit, state = ledger.predictions.current(task.id), ledger.tasks.state(task.id).state
            if fit and state is State.FITTED and fit.generation < ledger.models.generation():
                return self._predictor.fit_now(ledger, task) is not None
        return False
