"""Train, store and use models."""

from landfit.fitting.held_out import may_train
from landfit.fitting.screening import LeftOut
from landfit.methods import METHODS
from landfit.models.archive import is_model_file
from landfit.models.batch import Fitted, fit_samples
from landfit.models.model import Adaptation, Model, load_adaptation, load_model, train

__all__ = [
    "METHODS",
    "Adaptation",
    "Fitted",
    "LeftOut",
    "Model",
    "fit_samples",
    "is_model_file",
    "load_adaptation",
    "load_model",
    "may_train",
    "train",
]
