"""The account of a reading or a writing: whatever was left out or changed, how much of it, and where."""

import re
from collections import Counter

from landfit.text import printable

LEFT_OUT = "Records left out"
POINTS_UNUSED = (
    "Datasets given as IMAGES, whose points are not used (`up --predictions` opens tasks with them)"
)
_NAMED = 20


class Report:
    """Counts by kind, each with the first places where it arose. As text, it is ready to print."""

    def __init__(self) -> None:
        self.heading = ""
        self.counts = Counter[str]()
        self._places: dict[str, dict[str, None]] = {}

    def add(self, what: str, place: str = "", count: int = 1) -> None:
        if count:
            self.counts[what] += int(count)
            self._places.setdefault(what, {}).update({place: None} if place else {})

    def leave_out(self, source: str, cause: str) -> None:
        """Count a record that cannot be read."""
        self.add(LEFT_OUT, f"{in_words(source)}: {cause}.")

    def lines(self) -> list[str]:
        """A sentence for each kind. The records that were left out follow theirs, one to a line."""
        lines = []
        for what, count in self.counts.items():
            places = list(self._places[what])
            named = places[: _NAMED if what == LEFT_OUT else _NAMED // 2]
            named += [f"and {len(places) - len(named):,} more"] * (len(places) > len(named))
            if what == LEFT_OUT:
                lines += [f"{what}: {count:,}.", *(f"  {place}" for place in named)]
            else:
                lines.append(f"{what}: {count:,}" + (f" ({'; '.join(named)})." if named else "."))
        return list(map(printable, lines))

    def __str__(self) -> str:
        return "\n  ".join([self.heading, *self.lines()])


def in_words(source: str) -> str:
    """`labels.csv:3` as `labels.csv, line 3`."""
    return re.sub(r":(\d+)$", r", line \1", source)
