"""How often a second reviewer disagrees."""

import math
from typing import NamedTuple

_Z = 1.959964
"""The normal distribution's 97.5th percentile."""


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
