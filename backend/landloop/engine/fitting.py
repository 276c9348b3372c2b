"""Fitting in the background: answers to rejected and flagged tasks, and new batches."""

from dataclasses import replace

from landloop.engine.dispatch import Dispatcher
from landloop.engine.predictor import Predictor
from landloop.engine.training import training_state
from landloop.jobs.manifests import FitManifest, FitResult, FitResults, QueueName
from landloop.jobs.queues import Ending
from landloop.ledger import ProjectLedger
from landloop.loop.records import Scope
from landloop.loop.refits import Round, plan_refits
from landloop.loop.states import FitRequested, Fitted, State
from landloop.loop.training import RETRY_SECONDS

CHUNKS = (100, 25, 6, 1)
"""Tasks in one job. Each job that fails makes the next smaller, until the task that brings its worker down is
alone, and fails alone."""
WAITING_CONSIDERED = 500


class _Fitting:
    queue_name: QueueName

    def __init__(self, dispatcher: Dispatcher, predictor: Predictor) -> None:
        self._dispatcher = dispatcher
        self._predictor = predictor

    def _submit(self, ledger: ProjectLedger, tasks: list[int], *, final: bool = True) -> None:
        orders = [self._predictor.order(ledger, task, final=final) for task in ledger.tasks.get_all(tasks)]
        manifest = FitManifest(scheme=ledger.project.scheme, orders=orders)
        self._dispatcher.submit(ledger, self.queue_name, manifest)

    def _collect(self, ledger: ProjectLedger) -> bool:
        return self._dispatcher.collect(ledger, self.queue_name, self._record)

    def _record(self, ledger: ProjectLedger, manifest: FitManifest, ending: Ending) -> None:
        if ending.result:
            results = FitResults.model_validate(ending.result).results
        elif len(manifest.orders) == 1 and len(ledger.jobs.failures(self.queue_name)) >= len(CHUNKS) - 1:
            results = [FitResult(failure=f"Fitting failed. {ending.reason}")]
        else:
            return
        for order, result in zip(manifest.orders, results, strict=True):
            if result is None:
                continue
            current = ledger.predictions.current(order.task)
            if current and current.request == order.request and current.generation > order.generation:
                continue  # Someone opened it meanwhile, and got a newer fit.
            self._predictor.record(ledger, order, result)
            if order.choice is None and order.generation < ledger.models.generation():
                ledger.tasks.apply(order.task, FitRequested())

    def _room(self, ledger: ProjectLedger) -> int:
        """How many tasks the next job may take; none for a while after a failure."""
        failed = ledger.jobs.failures(self.queue_name)
        resting = failed and ledger.db.now() < (failed[0].ended_at or 0) + RETRY_SECONDS
        return 0 if resting else CHUNKS[min(len(failed), len(CHUNKS) - 1)]


class Refitting(_Fitting):
    queue_name = QueueName.REFIT

    def tick(self, ledger: ProjectLedger) -> bool:
        ended = self._collect(ledger)
        waiting = ledger.tasks.waiting(WAITING_CONSIDERED)
        # These take milliseconds here, where a worker may be in the middle of a retrain.
        if urgent := ledger.tasks.get_all(each.task for each in waiting if each.urgent):
            for task in urgent:
                self._predictor.fit_now(ledger, task)
            return True
        if not waiting or ledger.jobs.running(self.queue_name):
            return ended
        plan = plan_refits(waiting, _round(ledger), ledger.db.now())
        if tasks := plan.tasks[: self._room(ledger)]:
            self._submit(ledger, tasks, final=plan.final)
        return ended or bool(tasks)


def _round(ledger: ProjectLedger) -> Round:
    newest = ledger.models.newest(Scope.PROJECT)
    aside = sum(ledger.tasks.state(task).kind.in_round for task in ledger.tasks.set_aside())
    training = training_state(ledger)
    return Round(
        replace(training, running=training.running or bool(ledger.jobs.running(QueueName.DETECTOR))),
        newest.label_version if newest else 0,
        sum(tasks for kind, tasks in ledger.tasks.counts().items() if kind.in_round) - aside,
        max((review.recorded_at for review in ledger.reviews.recent(1)), default=0.0),
    )


class Prelabelling(_Fitting):
    queue_name = QueueName.BATCH

    def __init__(self, dispatcher: Dispatcher, predictor: Predictor) -> None:
        super().__init__(dispatcher, predictor)
        self._last_sent: dict[int, int] = {}
        """For each project, the last task that its running jobs cover."""

    def tick(self, ledger: ProjectLedger) -> bool:
        ended = self._collect(ledger)
        running = ledger.jobs.running(self.queue_name)
        after = self._last_sent.get(ledger.id, 0) if running else 0
        tasks = ledger.tasks.in_state(State.FITTING, limit=CHUNKS[0], after=after)
        if not tasks or not (tasks := tasks[: self._room(ledger)]):
            return ended
        if not ledger.models.generation():
            for task in ledger.tasks.get_all(tasks):  # An unreadable image should show even now.
                failure = self._predictor.order(ledger, task).failure
                with ledger.db.transaction(durable=False):
                    if not ledger.models.generation() and ledger.tasks.state(task.id).state is State.FITTING:
                        ledger.tasks.apply(task.id, Fitted(None, failure))
        elif len(running) <= self._dispatcher.queue.workers():
            self._submit(ledger, tasks)
            self._last_sent[ledger.id] = tasks[-1]
        else:
            return ended
        return True
