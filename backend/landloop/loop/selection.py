"""Which model fits a task."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from landloop.loop.records import Scope

WHOLE_MODELS = (Scope.START, Scope.PROJECT)
"""The narrower scopes have adaptations, which go with one of these."""
ENOUGH_LABELS = {Scope.START: 0, Scope.PROJECT: 10, Scope.SUBSET: 5, Scope.PERSON: 1}
"""With fewer labels a model serves only on evidence, or when there is no other."""
LABELS_TO_REPLACE_START = 50
"""Without evidence, the project's model takes over at this many labels, or at as many as the start had."""
ENOUGH_TRIALS = 8
TRIALS_PER_RETRAIN = 20
TRIAL_MARGIN = 0.25
"""People move the points that the model on screen got wrong, so any rival looks this much better."""


@dataclass(frozen=True)
class Trial:
    """Each scope's error on the points that a person placed in an image that none had trained on."""

    shown: Scope
    errors: Mapping[Scope, float]


def advantage(trials: Iterable[Trial], scope: Scope, rival: Scope) -> float | None:
    """The log of how many times smaller `scope`'s error is than `rival`'s; None without enough trials."""
    gains = []
    for trial in trials:
        if scope in trial.errors and rival in trial.errors:
            handicap = {scope: TRIAL_MARGIN, rival: -TRIAL_MARGIN}.get(trial.shown, 0.0)
            ratio = (trial.errors[rival] + 1e-9) / (trial.errors[scope] + 1e-9)
            gains.append(min(max(math.log(ratio), -1.0), 1.0) + handicap)
    return sum(gains) / len(gains) if len(gains) >= ENOUGH_TRIALS else None


def choose(labels: Mapping[Scope, int], trials: Sequence[Trial]) -> Scope:
    """The scope that serves a task, given how many labels each of its candidates learned from.

    The most specific one with enough labels serves until trials, pooled by scope, speak against it.
    """
    best, *others = [scope for scope in Scope if scope in labels]
    for scope in others:
        gain = advantage(trials, scope, best)
        enough = ENOUGH_LABELS[scope]
        if (scope, best) == (Scope.PROJECT, Scope.START):
            enough = max(enough, min(labels[best], LABELS_TO_REPLACE_START))
        if (labels[scope] >= enough) if gain is None else gain >= 0:
            best = scope
    return best


def replaces_external(stack: Sequence[Scope], trials: Sequence[Trial]) -> bool:
    """Whether our models, as `compose` stacks them, have beaten another's predictions.

    No number of labels is enough: while people accept its shapes as they are, nothing speaks against it.
    """
    gains = (advantage(trials, scope, Scope.EXTERNAL) for scope in reversed(stack))
    return next((gain >= 0 for gain in gains if gain is not None), False)


def compose(labels: Mapping[Scope, int], trials: Sequence[Trial]) -> tuple[dict[Scope, list[Scope]], Scope]:
    """For each candidate, the whole model and the adaptations that it fits with; and the one that serves."""
    base = choose({scope: count for scope, count in labels.items() if scope in WHOLE_MODELS}, trials)
    rivals = {scope: count for scope, count in labels.items() if scope is base or scope not in WHOLE_MODELS}
    wider = choose({scope: count for scope, count in rivals.items() if scope is not Scope.PERSON}, trials)
    stacks = {scope: [scope] if scope in WHOLE_MODELS else [base, scope] for scope in labels}
    if Scope.PERSON in stacks and wider is Scope.SUBSET:  # A person's model works within their subset's.
        stacks[Scope.PERSON].insert(1, Scope.SUBSET)
    return stacks, choose(rivals, trials)
