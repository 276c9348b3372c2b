"""Which labels train which model, and which model fits a task."""

import hashlib
import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from landloop.loop.records import Kind, Label

SAMPLE_SIZE = {Kind.PROJECT: 1200, Kind.SUBSET: 200, Kind.PERSON: 12}
NEWEST_SHARE = 0.1
"""This share of a sample is kept for the newest labels, so that a model follows the work at hand."""
UNNAMED_SAMPLE_SIZE = 12
"""The unnamed subset learns from so many, so that it follows the work at hand."""
ENOUGH_LABELS = {Kind.START: 0, Kind.PROJECT: 10, Kind.SUBSET: 5, Kind.PERSON: 1}
"""With fewer labels a model serves only on evidence, or when there is no other."""
LABELS_TO_REPLACE_START = 50
"""Without evidence, the project's model takes over at this many labels, or at as many as the start had."""
ENOUGH_TRIALS = 8
TRIALS_PER_RETRAIN = 20
TRIAL_MARGIN = 0.25
"""People move the points that the model on screen got wrong, so any rival looks this much better."""


def lot(label: Label, same_person: int, same_subset: int) -> float:
    """A label's place in the draw for training samples, lowest first.

    It is a weighted draw without replacement (Efraimidis and Spirakis), made once, so samples change
    little as labels arrive. Placed points add weight; earlier labels of the same person or subset
    take it away.
    """
    placed = sum(float(instance.placed.mean()) for instance in label.instances) / len(label.instances)
    weight = (1 + 20 * math.sqrt(placed)) / math.sqrt((1 + same_person) * (1 + same_subset / 50))
    uniform = (int.from_bytes(hashlib.sha256(label.key.encode()).digest()[:6]) + 0.5) / 2**48
    return -math.log(uniform) / weight


def instructive(labels: Sequence[Label]) -> Sequence[Label]:
    """What a subset's model learns from: once there are enough, only labels that needed a person.

    The others fit well without it, and would hold it back from the rarer shapes, such as open mouths.
    """
    placed = [label for label in labels if any(instance.placed.any() for instance in label.instances)]
    return placed if len(placed) >= ENOUGH_LABELS[Kind.SUBSET] else labels


def kin(subset: str, labelled: Collection[str]) -> list[str]:
    """The subsets to borrow labels from: `disgust_15` borrows from `disgust_0` and `neutral_15`."""

    def words(name: str) -> set[str]:
        return set(re.findall(r"(?<![^\W_])-?\d+|[^\W\d_]+|\d+", name.casefold()))

    others = {name: words(name) for name in labelled if name != subset}
    telling = {word for word in words(subset) if not all(word in each for each in others.values())}
    return sorted(name for name, each in others.items() if each & telling)


@dataclass(frozen=True)
class Trial:
    """Each kind of model's error on the points that a person placed in an image that none had trained on."""

    shown: Kind
    errors: Mapping[Kind, float]


def advantage(trials: Iterable[Trial], kind: Kind, rival: Kind) -> float | None:
    """The log of how many times smaller `kind`'s error is than `rival`'s; None without enough trials."""
    gains = []
    for trial in trials:
        if kind in trial.errors and rival in trial.errors:
            handicap = {kind: TRIAL_MARGIN, rival: -TRIAL_MARGIN}.get(trial.shown, 0.0)
            ratio = (trial.errors[rival] + 1e-9) / (trial.errors[kind] + 1e-9)
            gains.append(min(max(math.log(ratio), -1.0), 1.0) + handicap)
    return sum(gains) / len(gains) if len(gains) >= ENOUGH_TRIALS else None


def choose(labels: Mapping[Kind, int], trials: Sequence[Trial]) -> Kind:
    """The kind of model that serves a task, given how many labels each of its candidates learned from.

    The most specific one with enough labels serves until trials, pooled by kind, speak against it.
    """
    best, *others = [kind for kind in Kind if kind in labels]
    for kind in others:
        gain = advantage(trials, kind, best)
        enough = ENOUGH_LABELS[kind]
        if (kind, best) == (Kind.PROJECT, Kind.START):
            enough = max(enough, min(labels[best], LABELS_TO_REPLACE_START))
        if (labels[kind] >= enough) if gain is None else gain >= 0:
            best = kind
    return best
