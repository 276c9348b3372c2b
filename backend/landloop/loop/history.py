"""All that follows from a task's reviews, found by replaying them in order."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from landloop.loop.records import EDITOR, FLAGS, IMPORTED, Instances, Reason, Review, Status, Verdict
from landloop.loop.reviews import agree, merge, parks, same_shapes

BLANKS_RETURNED = 2
"""A task submitted blank more often than this counts as skipped."""

_ANSWERS = (Verdict.ACCEPTED, Verdict.CORRECTED, Verdict.UNUSABLE)
_BOOKKEEPING = (Verdict.SKIPPED, Verdict.WITHDRAWN, Verdict.CLEARED, Verdict.LOST, Verdict.RESTORED)


@dataclass
class History:
    """Made by `replay`, and only read after that. The dictionaries are by annotation, oldest first."""

    live: dict[int, Review] = field(default_factory=dict)
    """The annotations that Label Studio holds."""
    answers: dict[int, Review] = field(default_factory=dict)
    """The finished work that has not been overruled, whether or not Label Studio holds it."""
    rejections: dict[int, Review] = field(default_factory=dict)
    """Every rejection of this picture that its author has not taken back."""
    blanks: set[int] = field(default_factory=set)
    flags: dict[int, Review] = field(default_factory=dict)
    """The open ones: a check's under 0, and each rejection of work that was already finished."""
    seen: set[tuple[int, float]] = field(default_factory=set)
    """Every version of every annotation."""
    last: Review | None = None
    """The latest submission that is not a skip."""
    request: int = 0
    """The serial of the latest entry that changed what the task needs."""
    version: int = 0
    """The serial of the entry that gave `result` its present shapes. A check lapses when it changes."""

    @property
    def work(self) -> list[Review]:
        """Each person's latest answer. Imported ones have no known author, so each counts."""
        answers = self.answers.values()
        return list({(e.reviewer, e.via == IMPORTED and e.annotation): e for e in answers}.values())

    @property
    def finishing(self) -> list[Review]:
        """The answers that make the result: among those that agree, a correction beats an acceptance."""
        work = self.work
        return _having(work, Verdict.CORRECTED) or _having(work, Verdict.ACCEPTED) or work

    @property
    def result(self) -> Instances:
        """The finished shapes. While they are disputed, those of the latest answer alone."""
        finishing = _having(self.finishing, Verdict.ACCEPTED, Verdict.CORRECTED)
        return merge(finishing[-1:] if self.disputed else finishing)

    @property
    def disputed(self) -> bool:
        return not all(agree(*pair) for pair in combinations(self.work, 2))

    @property
    def reason(self) -> Reason:
        for flag in _having(self.flags.values(), Verdict.REPLACED, Verdict.UNCLEAR):
            return Reason(flag.verdict)
        if self.answers:
            return Reason.DISPUTED if self.disputed else Reason.FLAGGED if self.flags else Reason.NONE
        if self.rejections or _having(self.live.values(), Verdict.REJECTED):
            return Reason.REJECTED
        return Reason.BLANK if self.blanks or self._obstacles else Reason.NONE

    @property
    def status(self) -> Status:
        if self.answers:
            return Status(self.finishing[0].verdict)
        live = [review for annotation, review in self.rejections.items() if annotation in self.live]
        if any(map(parks, live)) and not any(review.touched for review in live):
            return Status.PARKED
        if self.given_up or (self.live and not self._obstacles):
            return Status.SKIPPED
        return Status.REJECTED if self.reason is Reason.REJECTED else Status.UNREVIEWED

    @property
    def given_up(self) -> bool:
        return len(self.blanks) > BLANKS_RETURNED and not self.blanks.isdisjoint(self.live)

    @property
    def pending(self) -> list[Review]:
        """The annotations that we must clear for the task to return to Label Studio's queue."""
        return self._obstacles if self.reason else []

    @property
    def missing(self) -> list[Review]:
        """Good work that Label Studio does not hold, and that we must write back."""
        return [] if self.reason else [each for each in self.work if each.annotation not in self.live]

    def superseded(self, request: int) -> list[Review]:
        """The annotations, up to a serial, that later finished work has overruled or answered."""
        rest = (each for each in self._obstacles if each.annotation not in self.answers)
        return [each for each in rest if each.serial <= request] if self.answers else []

    @property
    def last_round(self) -> list[Review]:
        """The rejections that the next prediction answers: the latest, and those that its own did not."""
        among = self.flags if self.answers else self.rejections
        rejections = _having(among.values(), Verdict.REJECTED)
        return [
            each
            for last in rejections[-1:]
            for each in rejections
            if each.prediction == last.prediction or (last.prediction and each.serial > last.request)
        ]

    @property
    def hints(self) -> Instances:
        """The shapes that the next prediction starts from, with the pins and point states to keep."""
        if self.reason in (Reason.NONE, Reason.REPLACED):
            return ()
        if self.reason in FLAGS:
            return merge([*self.finishing[-1:], *self.last_round]) if self.touched else self.result
        return merge(self.last_round)

    @property
    def touched(self) -> tuple[str, ...]:
        """The instances that were pinned or added in the last round."""
        return tuple(sorted({instance for review in self.last_round for instance in review.touched}))

    @property
    def rounds(self) -> int:
        """How many different predictions have been rejected."""
        return len({review.prediction or review.annotation for review in self.rejections.values()})

    @property
    def _obstacles(self) -> list[Review]:
        return [review for review in self.live.values() if review.verdict is not Verdict.SKIPPED]

    def _add(self, entry: Review) -> None:
        before = self.result
        match entry.verdict:
            case Verdict.FLAGGED | Verdict.UNCLEAR:
                self.flags.setdefault(0, entry)
            case Verdict.DISMISSED:
                self.flags.clear()
            case Verdict.REPLACED:
                self.flags[0], self.rejections, self.blanks = entry, {}, set()
            case Verdict.WITHDRAWN | Verdict.CLEARED | Verdict.LOST:
                self.live.pop(entry.annotation, None)
            case Verdict.RESTORED:
                if entry.annotation not in self.live:  # It came back under another id.
                    self.answers.pop(entry.annotation, None)
            case _ if (entry.annotation, entry.made_at) in self.seen and entry.annotation not in self.live:
                self.live[entry.annotation] = entry  # A backup has brought it back. It has had its say.
            case _:
                self.seen.add((entry.annotation, entry.made_at))
                self._submit(entry)
        if not self.answers:
            self.flags.clear()
        if entry.verdict not in _BOOKKEEPING:
            self.request = entry.serial
        if not same_shapes(before, self.result):
            self.version = entry.serial

    def _submit(self, review: Review) -> None:
        annotation, answering = review.annotation, review.verdict in _ANSWERS
        overrules = (answering or review.verdict is Verdict.REJECTED) and self._is_second_opinion(review)
        earlier = self.answers.get(annotation)
        for entries in (self.live, self.answers, self.rejections, self.flags):
            entries.pop(annotation, None)
        self.blanks.discard(annotation)
        self.live[annotation] = review

        if overrules:
            self.answers, self.flags = {}, {}
        elif (
            answering
            and earlier
            and (review.verdict is Verdict.UNUSABLE or not same_shapes(review.instances, earlier.instances))
        ):
            self.flags = {}  # The flagged annotation itself has been mended.
        if answering:
            self.answers[annotation], self.blanks = review, set()
        elif review.verdict is Verdict.REJECTED:
            self.rejections[annotation] = review
            if self.answers and all(review.made_at >= each.made_at for each in self.answers.values()):
                self.flags[annotation] = review
        elif review.verdict is Verdict.BLANK:
            self.blanks.add(annotation)
        if review.verdict is not Verdict.SKIPPED:
            self.last = review

    def _is_second_opinion(self, review: Review) -> bool:
        """Whether it reviews finished work, and not a fit that someone had open all along.

        Label Studio shows such work anew when it returns with a flag, and our editor whenever it is opened.
        """
        if self.reason not in FLAGS and review.via != EDITOR:
            return False
        if not review.prediction:
            return self.live.keys().isdisjoint(self.answers)
        return all(review.request >= each.serial for each in (*self.answers.values(), *self.flags.values()))


def replay(entries: Sequence[Review]) -> History:
    """The entries come oldest first. An annotation that its author deleted counts as never made."""
    final = {entry.annotation: entry.verdict for entry in entries}
    history = History()
    for entry in entries:
        if final[entry.annotation] is not Verdict.WITHDRAWN:
            history._add(entry)
    return history


def _having(reviews: Iterable[Review], *verdicts: Verdict) -> list[Review]:
    return [review for review in reviews if review.verdict in verdicts]
