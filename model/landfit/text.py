"""Pieces of messages: counts, lists of names, and users' text on its way to a terminal or a plot."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """One line that a terminal shows and does not obey."""
    return "".join(each if each.isprintable() else " " for each in text)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def first_few(names: Sequence[str], most: int = 5) -> str:
    """As in `a, b, c and 12 more`."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
