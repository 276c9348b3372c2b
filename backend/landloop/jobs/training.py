"""Retraining: trials on the new labels, then the project, subset and person models; or the detector."""

import logging
from collections.abc import Sequence

import numpy as np

from landfit.errors import LandfitError
from landfit.models import Model, train
from landfit.records import Box, Dataset, Sample, Scheme
from landloop.jobs.fitting import ModelFitter
from landloop.jobs.manifests import (
    DetectorManifest,
    DetectorResult,
    Example,
    TrainManifest,
    TrainResult,
    TrialOrder,
)
from landloop.jobs.store import Store
from landloop.loop.records import Scope

log = logging.getLogger(__name__)


def retrain(store: Store, manifest: TrainManifest) -> TrainResult:
    errors = [_try_models(store, manifest.scheme, trial) for trial in manifest.trials]
    labels = _dataset(store, manifest.scheme, manifest.examples)
    if manifest.base:
        model = store.model(manifest.base).updated(labels, cache=store.crops)
    else:
        model = train(labels, manifest.method, cache=store.crops, pretrained=False)
    adaptations = [
        _adapt(store, model, _dataset(store, manifest.scheme, group.examples)) for group in manifest.groups
    ]
    left_out = [each.sentence(labels) for each in model.left_out]
    return TrainResult(model=store.save(model), adaptations=adaptations, left_out=left_out, errors=errors)


def retrain_detector(store: Store, manifest: DetectorManifest) -> DetectorResult:
    labels = _dataset(store, manifest.scheme, manifest.examples)
    model = store.fitting_model(manifest.model, manifest.base)
    learn = model.updated if model.backbone else model.with_detector
    return DetectorResult(model=store.save(learn(labels, cache=store.crops)))


def _dataset(store: Store, scheme: Scheme, examples: Sequence[Example]) -> Dataset:
    return Dataset(
        scheme, tuple(Sample(store.path(each.image), each.instances, name=each.name) for each in examples)
    )


def _adapt(store: Store, model: Model, dataset: Dataset) -> str:
    """Empty for a group with nothing to learn from, such as one lone point."""
    try:
        return store.save(model.adapt(dataset, cache=store.crops))
    except LandfitError:
        return ""


def _try_models(store: Store, scheme: Scheme, trial: TrialOrder) -> dict[Scope, float]:
    """Each model's mean error in pixels, on the points that a person placed."""
    truth = max(trial.example.instances, key=lambda instance: int(instance.placed.sum()))
    box = Box.around(truth.shape)
    fits = [(Scope.EXTERNAL, each) for each in trial.external]
    for choice in trial.choices if max(box.width, box.height) >= 1 else ():
        try:
            fitter = ModelFitter(store, scheme, choice, store.path(trial.example.image))
            fits.append((choice.scope, fitter.fit(box)))
        except LandfitError:
            continue
        except Exception:  # One image that can't be fitted must not fail this retrain and every later one.
            log.exception("%s could not be fitted for a trial.", trial.example.name)
    errors: dict[Scope, float] = {}
    for scope, fit in fits:  # Of the objects that another model predicted, the nearest counts.
        if (compared := truth.placed & fit.known).any():
            error = float(np.linalg.norm(fit.shape - truth.shape, axis=1)[compared].mean())
            errors[scope] = min(error, errors.get(scope, error))
    return errors
