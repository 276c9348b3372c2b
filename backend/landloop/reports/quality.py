"""How often a second reviewer disagrees, for the progress page and the dataset card."""

import math
from typing import NamedTuple

from landloop.ledger import Book
from landloop.loop.records import Status

_Z = 1.959964
NAMED_FLAGS = 50


class Disagreement(NamedTuple):
    flagged: int
    checked: int

    @property
    def share(self) -> float:
        return self.flagged / self.checked

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval, which holds up when there are few flags or none."""
        middle = self.flagged + _Z**2 / 2
        margin = _Z * math.sqrt(self.flagged * (1 - self.share) + _Z**2 / 4)
        total = self.checked + _Z**2
        return max(0.0, (middle - margin) / total), min(1.0, (middle + margin) / total)

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.share:.1%} (95% interval {low:.1%} to {high:.1%})"


def quality_card(book: Book, *, with_flagged: bool = True) -> dict[str, str]:
    """The dataset card's section on quality control: its heading and its Markdown."""
    checks, counts = book.checks, book.tasks.counts()
    sample = Disagreement(*checks.of_sample())
    lines = [
        f"A second reviewer looked at {sample.checked:,} finished images, from an evenly spread sample of "
        f"{book.project.settings.second_look * 100:g}%, and flagged {sample.flagged:,}. The disagreement is "
        f"{sample}, by Wilson's method, before any correction that followed."
        if sample.checked
        else "No sampled image has had a second reviewer's look, so the disagreement is not known.",
        f"Finished images that were checked in their final form: {checks.count_checked():,} of "
        f"{counts[Status.ACCEPTED] + counts[Status.CORRECTED]:,}.",
    ]
    if flagged := sorted(book.checks.flags()):
        named = ", ".join(map(str, flagged[:NAMED_FLAGS])) + " and more" * (len(flagged) > NAMED_FLAGS)
        fate = "but included" if with_flagged else "and left out"
        lines.append(f"Flagged and not yet corrected, {fate}: {len(flagged):,} (tasks {named}).")
    return {"Quality control": "\n".join(f"- {line}" for line in lines)}
