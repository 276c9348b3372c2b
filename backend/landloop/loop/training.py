"""When to retrain, and which labels each model learns from."""

import hashlib
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from landloop.loop.records import Label, Scope
from landloop.loop.selection import ENOUGH_LABELS

QUIET_SECONDS = 2.0
"""Reviews closer together than this are one burst, and make one retraining."""
LONGEST_BURST_SECONDS = 20.0
RETRY_SECONDS = 15.0
FULL_RETRAIN_GROWTH = 0.5
"""The locator and initialiser retrain when this share of the labels is new to them. More often saves
no drags, since the quick retrain follows every review."""
DETECTOR_GROWTH, DETECTOR_QUIET_SECONDS = 0.1, 60.0

SAMPLE_SIZE = {Scope.PROJECT: 1200, Scope.SUBSET: 200, Scope.PERSON: 12}
NEWEST_SHARE = 0.1
"""This share of a sample is kept for the newest labels, so that a model follows the work at hand."""
UNNAMED_SAMPLE_SIZE = 12


class Retrain(Enum):
    QUICK = auto()
    """Only the appearance and shape models, which takes a fraction of a second."""
    FULL = auto()


@dataclass(frozen=True)
class TrainingState:
    """How far a project's models are behind its labels."""

    labels: int
    has_model: bool
    unlearned: int
    """Label changes that the newest model has not seen."""
    since_full: int = 0
    """Label changes since the last full retrain."""
    tainted: bool = False
    """A label that the last full retrain could use has been withdrawn."""
    requested: bool = False
    first_change_at: float = 0.0
    last_change_at: float = 0.0
    running: bool = False
    unfinished: bool = False
    """The last retrain failed or was lost."""
    failures: int = 0
    """Retrains that have failed in a row, the last at `failed_at`."""
    failed_at: float = 0.0

    @property
    def settled(self) -> bool:
        """No better model is on its way."""
        return not self.running and (not self.labels or not self.unlearned or self.failures > 0)


def plan_training(state: TrainingState, now: float) -> Retrain | None:
    if state.running or not state.labels:
        return None
    if state.requested:
        return Retrain.FULL
    if state.failures and now < state.failed_at + RETRY_SECONDS * 2 ** min(state.failures - 1, 6):
        return None
    if not state.has_model or state.unfinished:
        return Retrain.FULL
    in_burst = now - state.last_change_at < QUIET_SECONDS
    if not state.unlearned or (in_burst and now - state.first_change_at < LONGEST_BURST_SECONDS):
        return None
    grown = state.since_full >= FULL_RETRAIN_GROWTH * state.labels
    return Retrain.FULL if grown or state.tainted else Retrain.QUICK


def plan_detector(state: TrainingState, now: float) -> Retrain | None:
    """A detector takes seconds to update, so while people work it waits for a share of new labels."""
    busy = now - state.last_change_at < DETECTOR_QUIET_SECONDS
    few = busy and state.unlearned < DETECTOR_GROWTH * state.labels
    return plan_training(replace(state, requested=False, unlearned=0 if few else state.unlearned), now)


def sample_key(label: Label, same_person: int, same_subset: int) -> float:
    """A label's place in the draw for training samples, lowest first.

    It is a weighted draw without replacement (Efraimidis and Spirakis, 2006), made once, so samples change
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
    return placed if len(placed) >= ENOUGH_LABELS[Scope.SUBSET] else labels


def unnamed_subset(newest: Sequence[Label], imported: int, labels: int) -> Sequence[Label]:
    """Tasks with no subset make one while most labels are imported, and so may show something else."""
    return instructive(newest)[:UNNAMED_SAMPLE_SIZE] if 2 * imported > labels else []


def stale_subsets(counts: Mapping[str, int], changed: Collection[str]) -> Iterator[tuple[str, list[str]]]:
    """The subsets whose labels, own or borrowed, have changed, each with the subsets that it learns from."""
    labelled = [name for name, count in counts.items() if count]
    for name, count in counts.items():
        sources = [name, *(kin(name, labelled) if count < ENOUGH_LABELS[Scope.SUBSET] else ())]
        if any(source in changed for source in sources):
            yield name, sources


def kin(subset: str, labelled: Collection[str]) -> list[str]:
    """The subsets to borrow labels from: `disgust_15` borrows from `disgust_0` and `neutral_15`."""

    def words(name: str) -> set[str]:
        return set(re.findall(r"(?<![^\W_])-?\d+|[^\W\d_]+|\d+", name.casefold()))

    others = {name: words(name) for name in labelled if name != subset}
    telling = {word for word in words(subset) if not all(word in each for each in others.values())}
    return sorted(name for name, each in others.items() if each & telling)
