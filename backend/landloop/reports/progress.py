"""All that the progress page shows."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from landloop.ledger import Ledger, ProjectLedger
from landloop.ledger.models import ModelEntry
from landloop.ledger.statistics import Habits, Stretch
from landloop.loop.quality import Disagreement
from landloop.loop.records import DONE, Reason, Status
from landloop.reports.status import LISTED, StatusReport, TaskLine, report, task_lines
from landloop.sheet.storage import Delivery, Sheets

GROUPS_SHOWN = 8
MODELS_SHOWN = 5
LONGEST_REVIEW_SECONDS = 300.0
"""A task that was open for longer was left open."""


class GroupCounts(NamedTuple):
    name: str
    counts: Counter[Status]

    @property
    def left(self) -> int:
        return self.counts.total() - sum(self.counts[status] for status in DONE)


class Breakdown(NamedTuple):
    shown: list[GroupCounts]
    total: int


class Reviewer(NamedTuple):
    name: str
    habits: Habits
    disagreement: Disagreement
    reopened: int


class Listing(NamedTuple):
    """The first of some tasks that need a person."""

    lines: list[TaskLine]
    total: int


@dataclass(frozen=True)
class Progress:
    report: StatusReport
    warnings: list[str]
    gone: bool
    """Label Studio no longer has the project."""
    pending: int
    """Verdicts from the sheet that are on their way to Label Studio."""
    overtaken: int
    by_hand: Listing
    set_aside: int
    dismissible: set[int]
    """The listed flags that someone may dismiss. A dispute needs an answer."""
    groupings: dict[str, Breakdown]
    trend: list[Stretch]
    reviewers: list[Reviewer]
    sample: Disagreement
    checked: int
    """By someone other than their author."""
    self_checked: int
    models: list[tuple[str, ModelEntry]]
    """Each with its version, newest first."""


def progress(ledger: ProjectLedger, in_full: str = "") -> Progress:
    """`in_full` is `subset` or `person`, to list every one and not only those with the most left to do."""
    sheets, checks = Sheets(ledger), ledger.checks
    statistics = ledger.statistics
    people, found = Ledger(ledger.db).people(), report(ledger)
    disagreements, reopened = checks.by_author(), checks.count_reopened()
    checked, self_checked = checks.count_checked()

    def name(user: int) -> str:
        return people.get(user, f"user {user}")

    by_hand = ledger.tasks.with_reason(Reason.BY_HAND, limit=LISTED)

    def grouping(field: Literal["subset", "person"]) -> Breakdown:
        groups = [GroupCounts(*each) for each in statistics.by_group(field).items()]
        groups.sort(key=lambda group: (-group.left, group.name))
        named = any(group.name for group in groups)
        return Breakdown(groups if field == in_full else groups[:GROUPS_SHOWN], len(groups) * named)

    return Progress(
        report=found,
        warnings=found.warnings + sheets.refusals(),
        gone=found.removed or any(fault.project == ledger.id for fault in Ledger(ledger.db).faults() or []),
        pending=sheets.count_pending(),
        overtaken=sheets.count(Delivery.OVERTAKEN),
        by_hand=Listing(task_lines(ledger, by_hand), ledger.tasks.counts().having(Reason.BY_HAND)),
        set_aside=len(ledger.tasks.set_aside()),
        dismissible={
            line.id
            for line in found.flagged_tasks
            if ledger.tasks.state(line.id).reason is not Reason.DISPUTED
        },
        groupings={"subset": grouping("subset"), "person": grouping("person")},
        trend=statistics.trend(),
        reviewers=[
            Reviewer(
                name(habits.reviewer),
                habits,
                Disagreement(*disagreements.get(habits.reviewer, (0, 0))),
                reopened.get(habits.reviewer, 0),
            )
            for habits in statistics.habits(LONGEST_REVIEW_SECONDS)
        ],
        sample=Disagreement(*checks.of_sample()),
        checked=checked,
        self_checked=self_checked,
        models=[
            (ledger.models.version(each.generation), each) for each in ledger.models.history(MODELS_SHOWN)
        ],
    )
