"""Telling how far a long piece of work is."""

from collections.abc import Callable
from typing import TypeAlias

Progress: TypeAlias = Callable[[str, float], None]
"""Is told the step's name, and the share of all the work that is done."""


def silent(step: str, done: float) -> None:
    """The `Progress` that shows nothing."""


def portion(progress: Progress, name: str, index: int, count: int) -> Progress:
    """The progress of one of `count` equal pieces of work."""
    return lambda _, done: progress(name, (index + done) / count)
