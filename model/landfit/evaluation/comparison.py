"""Training several methods on one split, and testing whether their errors differ."""

import heapq
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy

from landfit.evaluation.fits import Fits, Start, fit_objects
from landfit.evaluation.objects import as_dataset
from landfit.evaluation.scores import GroundTruth, Scores, score_fits
from landfit.evaluation.statistics import Estimate, holm, mean_with_interval, person_means
from landfit.fitting.threads import Progress, portion, silent
from landfit.models import Model, train
from landfit.records import Doubles, Indices, Labelled

TIMED_FITS = 15


@dataclass(frozen=True)
class Timing:
    """CPU time. Training leaves out the shared locator and initialiser; a fit includes decoding."""

    train_seconds: float
    fit_seconds: float | None


@dataclass(frozen=True)
class KruskalWallis:
    statistic: float
    degrees_of_freedom: int
    p_value: float
    mean_ranks: dict[str, float]


@dataclass(frozen=True)
class PairedTest:
    first: str
    second: str
    difference: Estimate
    """The first's error less the second's, where both have a fit."""
    p_value: float
    """Of Wilcoxon's signed-rank test on each person's mean difference, with Holm's correction."""


@dataclass(frozen=True)
class Comparison:
    start: Start
    train_count: int
    scores: list[Scores]
    timings: dict[str, Timing]
    kruskal_wallis: KruskalWallis | None
    paired: list[PairedTest]


def compare(
    training: Sequence[Labelled],
    test: GroundTruth,
    methods: Sequence[str],
    start: Start = "initialiser",
    progress: Progress = silent,
    pretrained: bool = False,
) -> tuple[Comparison, list[Fits]]:
    """The comparison, and each method's fits."""
    dataset, steps = as_dataset(test.scheme, training), len(methods) + 1
    show = portion(progress, "Training the initialiser", 0, steps)
    shared = train(dataset, methods[0], progress=show, every_split=True, pretrained=pretrained)
    warm_up = as_dataset(
        test.scheme, heapq.nlargest(2, training, key=lambda each: int(each.instance.known.sum()))
    )
    fits, timings = [], {}
    for index, method in enumerate(methods, 1):
        progress(f"Training {method}", index / steps)
        shared.with_method(method, warm_up, every_split=True)  # so that compiling is not timed
        began = time.process_time()
        model = shared.with_method(method, dataset, every_split=True)
        seconds = time.process_time() - began
        show = portion(progress, f"Fitting with {method}", 2 * index + 1, 2 * steps)
        fits.append(fit_objects(model, test.objects, start, show))
        timings[method] = Timing(seconds, _fit_seconds(model, test.objects, start))
    scores = [score_fits(method, each, test) for method, each in zip(methods, fits, strict=True)]
    errors = {each.name: each.errors for each in scores}
    ranks = kruskal_wallis(errors) if len(methods) > 1 else None
    return Comparison(start, len(training), scores, timings, ranks, paired_tests(errors, test.people)), fits


def _fit_seconds(model: Model, objects: Sequence[Labelled], start: Start) -> float | None:
    """The median for some of the objects, each fitted alone, since threads slow each other."""
    seconds = []
    for each in objects[:: math.ceil(len(objects) / TIMED_FITS)]:
        began = time.process_time()
        if not fit_objects(model, [each], start).reasons:
            seconds.append(time.process_time() - began)
    return float(np.median(seconds)) if seconds else None


def kruskal_wallis(errors: dict[str, Doubles]) -> KruskalWallis:
    """The paper's test. Objects with no fit have infinite errors, and so share the last rank."""
    ranks = scipy.stats.rankdata(list(errors.values())).reshape(len(errors), -1)
    statistic, p_value = scipy.stats.kruskal(*ranks) if np.ptp(ranks) else (0, 1)
    mean_ranks = dict(zip(errors, ranks.mean(axis=1).tolist(), strict=True))
    return KruskalWallis(float(statistic), len(errors) - 1, float(p_value), mean_ranks)


def paired_tests(errors: dict[str, Doubles], people: Indices) -> list[PairedTest]:
    """Every two methods, on the same objects. In the test, no fit counts as twice the worst fit."""
    pairs = list(combinations(errors, 2))
    worst = 2 * max(each[np.isfinite(each)].max(initial=1) for each in errors.values())
    p_values, differences = [], []
    for first, second in pairs:
        gaps = errors[first].clip(max=worst) - errors[second].clip(max=worst)
        means = person_means(gaps, people)
        p_values.append(float(scipy.stats.wilcoxon(means).pvalue) if means.any() else 1)
        both = np.isfinite(errors[first] + errors[second])
        differences.append(mean_with_interval(gaps[both], people[both]))
    return [
        PairedTest(*pair, gap, p) for pair, gap, p in zip(pairs, differences, holm(p_values), strict=True)
    ]
