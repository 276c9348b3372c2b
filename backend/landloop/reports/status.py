"""Where a project stands, from the ledger alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from landloop.jobs.manifests import QueueName
from landloop.ledger import Ledger, ProjectLedger
from landloop.loop.records import FLAGS, Reason, Scope, Status, Task
from landloop.loop.states import RETURNING, State
from landloop.reports.health import plain, warnings
from landloop.studio.names import name_of

LISTED = 100
"""The most tasks of one status that a report names."""
WHY = {
    Reason.DISPUTED: "Two answers disagree",
    Reason.REPLACED: "Its image was replaced",
    Reason.UNCLEAR: "Some points could belong to either of two objects",
}
JOBS = {
    QueueName.REFIT: "Refitting",
    QueueName.TRAIN: "Training",
    QueueName.BATCH: "Fitting a batch",
    QueueName.DETECTOR: "Training the detector",
}


@dataclass(frozen=True)
class TaskLine:
    id: int
    image: str
    reason: str


@dataclass(frozen=True)
class JobLine:
    kind: str
    state: str
    reason: str

    @property
    def title(self) -> str:
        return JOBS[QueueName(self.kind)]


@dataclass(frozen=True)
class StatusReport:
    project_id: int
    title: str
    removed: bool
    scheme: str
    has_model: bool
    model_version: str
    trained_on: int
    """How many labels the project's own model has learned from."""
    left_out: list[str]
    """The labels or points that it found too wild to learn from."""
    predicted: int
    """How many images have another model's predictions."""
    predictions_serve: bool
    """Whether tasks open with those, as they do until our own model has beaten them."""
    finished: bool
    tasks: int
    counts: Mapping[Status, int]
    """They sum to `tasks`."""
    done: int
    """Accepted, corrected or unusable, and not flagged."""
    flagged: int
    """Counted as one of those three, but waiting for another look."""
    by_hand: int
    """In Label Studio's queue, flagged or with the request to correct them by hand."""
    to_fit: int
    """Tasks that wait for the background to fit them."""
    returning: int
    """Rejected and flagged tasks that are not yet back in the queue."""
    unfittable: int
    """Those that count as failed, and those that failed and have been rejected since."""
    failed_tasks: list[TaskLine]
    parked_tasks: list[TaskLine]
    skipped_tasks: list[TaskLine]
    set_aside_tasks: list[TaskLine]
    """Skipped on the review sheet."""
    flagged_tasks: list[TaskLine]
    incomplete: int
    incomplete_tasks: list[TaskLine]
    """Finished without a point that nobody has said is absent."""
    jobs: list[JobLine]
    """Those that are running, and those that have failed since their kind last succeeded."""
    server_running: bool
    workers: int
    warnings: list[str]


def task_lines(
    ledger: ProjectLedger, ids: list[int], reason: Callable[[int], str] | None = None
) -> list[TaskLine]:
    """By default, the reason is why each could not be fitted."""
    say = reason or (lambda task: plain(ledger.tasks.state(task).failure))
    return [TaskLine(task.id, name_of(task), say(task.id)) for task in ledger.tasks.get_all(ids[:LISTED])]


def _has_taken_over(ledger: ProjectLedger) -> bool:
    from landloop.engine.predictor import has_taken_over  # The engine is slow to import.

    return has_taken_over(ledger, Task(0, ""))


def report(ledger: ProjectLedger) -> StatusReport:
    tasks, counts, everyone = ledger.tasks, ledger.tasks.counts(), Ledger(ledger.db)
    model, workers = ledger.models.newest(Scope.PROJECT), everyone.workers()
    jobs = [
        job for queue in QueueName for job in ledger.jobs.running(queue) + ledger.jobs.failures(queue)[:1]
    ]
    predicted = ledger.external.count()
    incomplete, failed = tasks.incomplete(), tasks.with_failure()

    def lines(state: State) -> list[TaskLine]:
        return task_lines(ledger, tasks.in_state(state, limit=LISTED))

    def why_flagged(task: int) -> str:
        if (reason := tasks.state(task).reason) is not Reason.FLAGGED:
            return WHY[reason]
        people, flags = everyone.people(), ledger.history(task).flags.values()
        return "Flagged by " + ", ".join(people.get(flag.reviewer, f"user {flag.reviewer}") for flag in flags)

    return StatusReport(
        project_id=ledger.id,
        title=ledger.project.title,
        removed=ledger.project.settings.removed,
        scheme=ledger.project.scheme.name,
        has_model=bool(model or ledger.models.newest(Scope.START)),
        model_version=ledger.models.version(),
        trained_on=model.labels if model and not model.outdated else 0,
        left_out=list(model.left_out[:LISTED]) if model else [],
        predicted=predicted,
        predictions_serve=bool(predicted) and not _has_taken_over(ledger),
        finished=counts.finished,
        tasks=counts.total,
        counts=counts.by_status,
        done=counts.done,
        flagged=counts.having(*FLAGS),
        by_hand=counts.having(State.RETURNED, Reason.BY_HAND, *FLAGS),
        to_fit=counts.having(State.FITTING),
        returning=counts.having(*RETURNING),
        unfittable=len(failed),
        failed_tasks=task_lines(ledger, failed),
        parked_tasks=lines(State.PARKED),
        skipped_tasks=lines(State.SKIPPED),
        set_aside_tasks=task_lines(ledger, tasks.set_aside()),
        flagged_tasks=task_lines(ledger, tasks.with_reason(*FLAGS, limit=LISTED), why_flagged),
        incomplete=len(incomplete),
        incomplete_tasks=task_lines(
            ledger, incomplete, lambda task: f"Nobody placed {tasks.state(task).missing}."
        ),
        jobs=[JobLine(job.queue, job.state, plain(job.reason)) for job in jobs],
        server_running=workers is not None,
        workers=workers or 0,
        warnings=warnings(ledger),
    )
