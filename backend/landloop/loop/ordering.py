"""The order in which unreviewed tasks are shown: the surest first, so the hard ones meet the best model.

Accepted fits teach the model for free. Simulated on web photos, an image costs 2.90 looks and drags in this
order, 3.01 in file order and 3.07 with the most doubtful first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

HEAD = 8
"""How many tasks are ranked ahead. Each costs a write to Label Studio."""
CANDIDATES = 200
SPACING = 8
"""Like images come up again only after this many other tasks, to spare people runs of near-duplicates."""
RUN = 5


@dataclass(frozen=True)
class Candidate:
    task: int
    score: float
    likeness: str = ""


def likeness(task: int, person: str) -> str:
    """The same for likely near-duplicates: one person's images, or else a short run of files."""
    return f"person {person}" if person else f"run {task // RUN}"


def next_in_line(candidates: Sequence[Candidate], ahead: Sequence[Candidate], count: int) -> list[int]:
    """Pick `count` tasks to follow those `ahead`."""
    remaining = sorted(candidates, key=lambda candidate: -candidate.score)
    shown = [candidate.likeness for candidate in ahead]
    chosen: list[int] = []
    while remaining and len(chosen) < count:
        recent = set(shown[-SPACING:]) - {""}
        pick = next((each for each in remaining if each.likeness not in recent), remaining[0])
        remaining.remove(pick)
        shown.append(pick.likeness)
        chosen.append(pick.task)
    return chosen
