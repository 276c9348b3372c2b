"""All that the progress page shows."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal, NamedTuple

from landloop.ledger import Book, Ledger
from landloop.ledger.models import ModelEntry
from landloop.ledger.sheet.sheets import Outcome
from landloop.ledger.sheet.statistics import Habits, Stretch
from landloop.loop.records import DONE, Status
from landloop.reports.quality import Disagreement
from landloop.reports.status import LISTED, Report, TaskLine, report
from landloop.studio.names import name_of

GROUPS_SHOWN = 8
MODELS_SHOWN = 5
LONGEST_REVIEW_SECONDS = 300.0
"""A task that was open for longer was left open."""


class Group(NamedTuple):
    name: str
    counts: Counter[Status]

    @property
    def left(self) -> int:
        return self.counts.total() - sum(self.counts[status] for status in DONE)


class Grouping(NamedTuple):
    shown: list[Group]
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
    report: Report
    warnings: list[str]
    pending: int
    """Verdicts from the sheet that are on their way to Label Studio."""
    overtaken: int
    flagged: Listing
    by_hand: Listing
    groupings: dict[str, Grouping]
    trend: list[Stretch]
    reviewers: list[Reviewer]
    sample: Disagreement
    checked: int
    models: list[tuple[str, ModelEntry]]
    """Each with its version, newest first."""

    @property
    def finished(self) -> bool:
        return self.report.finished and not self.flagged.total


def progress(ledger: Ledger, book: Book, in_full: str = "") -> Progress:
    """`in_full` is `subset` or `person`, to list every one and not only those with the most left to do."""
    sheets, checks = book.sheets, book.checks
    statistics = book.statistics
    people, found = ledger.people(), report(ledger, book)
    disagreements, reopened = checks.by_author(), checks.count_reopened()

    def name(user: int) -> str:
        return people.get(user, f"user {user}")

    def listing(reasons: dict[int, str]) -> Listing:
        tasks = filter(None, map(book.tasks.get, list(reasons)[:LISTED]))
        return Listing([TaskLine(task.id, name_of(task), reasons[task.id]) for task in tasks], len(reasons))

    def grouping(field: Literal["subset", "person"]) -> Grouping:
        groups = [Group(*each) for each in statistics.by_group(field).items()]
        groups.sort(key=lambda group: (-group.left, group.name))
        named = any(group.name for group in groups)
        return Grouping(groups if field == in_full else groups[:GROUPS_SHOWN], len(groups) * named)

    return Progress(
        report=found,
        warnings=found.warnings + [f"A verdict from the sheet was lost. {why}" for why in sheets.refusals()],
        pending=sheets.count_pending(),
        overtaken=sheets.count(Outcome.OVERTAKEN),
        flagged=listing({task: f"Flagged by {name(checker)}" for task, checker in checks.flags().items()}),
        by_hand=listing(dict.fromkeys(statistics.by_hand(), "")),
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
        checked=checks.count_checked(),
        models=[(book.models.version(each.generation), each) for each in book.models.history(MODELS_SHOWN)],
    )
