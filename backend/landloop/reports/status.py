"""Where a project stands, from the ledger alone."""

from dataclasses import dataclass

from landloop.jobs.manifests import Lane
from landloop.ledger import Book, Ledger
from landloop.loop.records import DONE, Kind, Status
from landloop.studio.names import name_of

COUNTED = tuple(status for status in Status if status not in (Status.BLANK, Status.DELETED))
LISTED = 100
"""The most tasks of one status that a report names."""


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


@dataclass(frozen=True)
class Report:
    project_id: int
    title: str
    scheme: str
    has_model: bool
    model_version: str
    trained_on: int
    """How many labels the project's own model has learned from."""
    finished: bool
    tasks: int
    counts: dict[Status, int]
    """They sum to `tasks`."""
    to_fit: int
    """Tasks that wait for the background to fit them."""
    returning: int
    """Rejected tasks that are not yet back in the queue."""
    failed_tasks: list[TaskLine]
    parked_tasks: list[TaskLine]
    skipped_tasks: list[TaskLine]
    flagged_tasks: list[TaskLine]
    """Finished, but found wanting in a check."""
    jobs: list[JobLine]
    """Those that are running, and those that have failed since their kind last succeeded."""
    server_running: bool
    workers: int
    warnings: list[str]


def report(ledger: Ledger, book: Book) -> Report:
    counts = book.tasks.counts()
    counts[Status.UNREVIEWED] += counts[Status.BLANK]
    total = sum(counts[status] for status in COUNTED)
    model = book.models.newest(Kind.PROJECT)
    workers = ledger.workers()
    flagged = map(book.tasks.get, sorted(book.checks.flags())[:LISTED])
    jobs = [job for lane in Lane for job in book.jobs.running(lane) + book.jobs.failures(lane)[:1]]
    warnings = [f"{duty[0].upper()}{duty[1:]}: {message}" for duty, message in book.problems().items()]
    if workers is None:
        warnings = ["The server is not running, so reviews made since it stopped are not counted."]
    elif not workers:
        warnings.append("No worker is listening, so nothing trains; start `landloop worker`.")

    def lines(status: Status) -> list[TaskLine]:
        return [
            TaskLine(task.id, name_of(task), task.failure) for task in book.tasks.with_status(status, LISTED)
        ]

    return Report(
        project_id=book.id,
        title=book.project.title,
        scheme=book.project.scheme.name,
        has_model=bool(model or book.models.newest(Kind.START)),
        model_version=book.models.version(),
        trained_on=model.labels if model else 0,
        finished=0 < total == sum(counts[status] for status in DONE),
        tasks=total,
        counts={status: counts[status] for status in COUNTED},
        to_fit=book.tasks.count_due(),
        returning=book.waiting.count(),
        failed_tasks=lines(Status.FAILED),
        parked_tasks=lines(Status.PARKED),
        skipped_tasks=lines(Status.SKIPPED),
        flagged_tasks=[TaskLine(task.id, name_of(task), "") for task in flagged if task],
        jobs=[JobLine(job.lane, job.state, job.reason) for job in jobs],
        server_running=workers is not None,
        workers=workers or 0,
        warnings=warnings,
    )
