"""What landmark error costs a classifier downstream (Sethuram et al. 2012, Tables 6 and 7).

This is a measurement: the classifiers and their guesses never leave this module.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from landfit.errors import LandfitError
from landfit.evaluation.fits import Start, fit_objects
from landfit.evaluation.objects import as_dataset, assign_folds
from landfit.evaluation.scores import GroundTruth, require_columns
from landfit.evaluation.statistics import Estimate
from landfit.fitting.linear import known_mean
from landfit.fitting.threads import Progress, portion, silent
from landfit.models import train
from landfit.records import Dataset, Doubles, Indices, Instance, Labelled, Mask

TRUTH = "true landmarks"
MIN_PEOPLE = 3  # A class with fewer people is left out: it can hardly be both learned and tested.
ENOUGH_PEOPLE = 10  # A class with fewer people supports no conclusion.
_DRAWS = 20_000  # From the posterior, for a credible interval.


@dataclass(frozen=True)
class ClassSize:
    count: int
    people: int


@dataclass(frozen=True)
class Accuracy:
    """The classifier's results with one source of landmarks. An object with no fit is misclassified."""

    landmarks: str
    landmark_error: float
    accuracy: float
    balanced_accuracy: Estimate
    change: Estimate | None
    """In balanced accuracy, from that with true landmarks."""


@dataclass(frozen=True)
class Probe:
    label: str
    classes: dict[str, ClassSize]
    left_out: dict[str, ClassSize]
    majority_accuracy: float
    results: list[Accuracy]
    conclusion: str = ""


def probe_labels(
    truth: GroundTruth,
    labels: Sequence[str],
    methods: Sequence[str],
    fold_count: int,
    start: Start = "initialiser",
    progress: Progress = silent,
) -> list[Probe]:
    """One probe for each column in `labels`. They share the folds, and so the fits."""
    require_columns(truth.objects, labels)
    columns = [np.array([each.sample.fields.get(label, "") for each in truth.objects]) for label in labels]
    probes = [_classes(label, values, truth.people) for label, values in zip(labels, columns, strict=True)]
    folds = assign_folds(truth.objects, fold_count, labels)
    sources = {TRUTH: truth.shapes, **_cross_validated(truth, folds, methods, start, progress)}

    progress("Classifying", 1)
    shapes = np.array(list(sources.values()))
    correct = np.zeros((len(labels), *shapes.shape[:2]), bool)
    for fold in np.unique(folds):
        training = np.flatnonzero(folds != fold)
        source, row = np.nonzero((folds == fold) & np.isfinite(shapes).any(axis=(2, 3)))
        known, unknown = _parameters(truth, training, row, shapes[source, row])
        for right, values, each in zip(correct, columns, probes, strict=True):
            usable = np.isin(values[training], list(each.classes))
            right[source, row] = _classify(known[usable], values[training][usable], unknown) == values[row]

    errors = {name: float(known_mean(known_mean(truth.errors(each), 1))) for name, each in sources.items()}
    return [
        _with_results(each, right, values, truth.people, errors)
        for each, right, values in zip(probes, correct, columns, strict=True)
    ]


def _cross_validated(
    truth: GroundTruth, folds: Indices, methods: Sequence[str], start: Start, progress: Progress
) -> dict[str, Doubles]:
    """Each method's fits, by models that trained on the other folds."""
    fits, count = {method: np.empty_like(truth.shapes) for method in methods}, int(folds.max()) + 1
    for fold in range(count):
        training = as_dataset(truth.scheme, compress(truth.objects, folds != fold))
        tested = list(compress(truth.objects, folds == fold))
        show = portion(progress, f"Fold {fold + 1} of {count}", fold, count)
        shared = train(
            training, methods[0], progress=portion(show, "Training", 0, 2), every_split=True, pretrained=False
        )
        for index, method in enumerate(methods):
            show(method, (1 + index / len(methods)) / 2)
            model = shared.with_method(method, training, every_split=True) if index else shared
            fits[method][folds == fold] = fit_objects(model, tested, start).shapes
    return fits


def _classes(label: str, values: NDArray[np.str_], people: Indices) -> Probe:
    sizes = {
        str(value): ClassSize(int(members.sum()), len(set(people[members])))
        for value in np.unique(values[values != ""])
        for members in [values == value]
    }
    kept = {value: size for value, size in sizes.items() if size.people >= MIN_PEOPLE}
    if len(kept) < 2:
        raise LandfitError(
            f"The column {label!r} needs two values that each have {MIN_PEOPLE} people or more."
        )
    counts = [size.count for size in kept.values()]
    left_out = {value: size for value, size in sizes.items() if value not in kept}
    return Probe(label, kept, left_out, max(counts) / sum(counts), [])


def _parameters(
    truth: GroundTruth, training: Indices, rows: Indices, shapes: Doubles
) -> tuple[Doubles, Doubles]:
    """The combined appearance parameters of the training objects, and of `rows` with these shapes."""
    from landfit.methods.aam import appearance_parameters

    def dataset(objects: Sequence[Labelled]) -> Dataset:
        return as_dataset(truth.scheme, (Labelled(replace(sample), each) for sample, each in objects))

    others = [
        Labelled(truth.objects[row].sample, Instance.from_shape(shape))
        for row, shape in zip(rows, shapes, strict=True)
    ]
    known, unknown = appearance_parameters(dataset([truth.objects[row] for row in training]), dataset(others))
    return np.asarray(known, np.float64), np.asarray(unknown, np.float64)


def _classify(known: Doubles, values: NDArray[np.str_], unknown: Doubles) -> NDArray[np.str_]:
    """A linear SVM. The parameters share one scale, since whitening would magnify the noisy last ones."""
    from sklearn.svm import SVC  # slow to import, and every report imports this module

    if len(set(values)) < 2:
        return np.full(len(unknown), values[0] if len(values) else "")
    scale = np.sqrt(known.var(axis=0).sum()) or 1
    machine = SVC(kernel="linear", class_weight="balanced").fit(known / scale, values)
    return np.asarray(machine.predict(unknown / scale))


def _with_results(
    probe: Probe, correct: Mask, values: NDArray[np.str_], people: Indices, errors: dict[str, float]
) -> Probe:
    classes = [values == value for value in probe.classes]
    results = [
        Accuracy(
            name,
            error,
            float(right[np.any(classes, axis=0)].mean()),
            class_average(right.astype(int), (0, 1), classes, people),
            None
            if name == TRUTH
            else class_average(right.astype(int) - correct[0], (-1, 0, 1), classes, people),
        )
        for (name, error), right in zip(errors.items(), correct, strict=True)
    ]
    return replace(probe, results=results, conclusion=conclude(probe.classes, results))


def class_average(
    outcomes: Indices, possible: Sequence[int], classes: Sequence[Mask], people: Indices
) -> Estimate:
    """The mean over classes of each one's mean outcome, with a 95% credible interval.

    Each class's outcomes get a Dirichlet posterior with Jeffreys' prior, in which a person weighs one.
    Unlike a bootstrap, it stays wide for a tiny class that happens to be all right or all wrong.
    """
    rng = np.random.default_rng(0)
    shares = np.array([[(outcomes[rows] == each).mean() for each in possible] for rows in classes])
    counts = shares * [[len(set(people[rows]))] for rows in classes]
    draws = np.mean([rng.dirichlet(each + 0.5, _DRAWS) @ np.array(possible) for each in counts], axis=0)
    value = float((shares @ np.array(possible)).mean())
    low, high = np.percentile(draws, [2.5, 97.5]).tolist()
    return Estimate(value, min(low, value), max(high, value))


def conclude(classes: dict[str, ClassSize], results: Sequence[Accuracy]) -> str:
    doubt = "The data cannot support a conclusion:"
    if tiny := [value for value, size in classes.items() if size.people < ENOUGH_PEOPLE]:
        return f"{doubt} there are fewer than {ENOUGH_PEOPLE} people in {', '.join(tiny)}."
    if results[0].balanced_accuracy.low <= 1 / len(classes):
        return f"{doubt} even with true landmarks, the classifier is not clearly better than chance."
    if worse := [each.landmarks for each in results if each.change and each.change.high < 0]:
        return f"Landmark error measurably lowers the balanced accuracy with {', '.join(worse)}."
    return (
        "No method's landmarks measurably lower the balanced accuracy; the intervals bound what they might."
    )
