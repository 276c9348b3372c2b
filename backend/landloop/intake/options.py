"""What the user asked of a project. Where they said nothing, it stays as it is."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from pathlib import Path

from landfit.errors import LandfitError
from landfit.formats import read_dataset, with_field
from landfit.formats.common.instances import shapes_in
from landfit.methods import load_method
from landfit.models import Model, load_model, may_train
from landfit.records import Dataset, Scheme
from landfit.schemes import BUILT_IN, load_scheme, restrict

log = logging.getLogger(__name__)


def training_rows(dataset: Dataset, source: Path | None) -> Dataset:
    """Without the rows that are held out for testing or validation."""
    allowed = may_train(dataset.samples)
    if not any(allowed):
        raise LandfitError(
            f"Every row of {source} is for testing or validation; add --every-split to train on them."
        )
    return dataset.with_samples(compress(dataset, allowed))


@dataclass(frozen=True, kw_only=True)
class ProjectOptions:
    scheme: str | None = None
    parts: str | None = None
    annotated: Path | None = None
    predictions: Path | None = None
    image_folder: Path | None = None
    model: str | None = None
    method: str | None = None
    person: str | None = None
    subset: str | None = None
    split: str | None = None
    every_split: bool = False
    several: bool = False
    vectors: bool = False
    starter: bool = True
    pretrained: bool | None = None
    replace_config: bool = False
    second_look: float | None = None
    _predictions_in: dict[Scheme | None, Dataset] = field(default_factory=dict, init=False, compare=False)

    def check(self) -> None:
        """Read every input, so that a fault in one shows before anything starts."""
        load_method(self.method or "aom")
        if self.parts and (self.model or not self.scheme):
            raise LandfitError("--parts needs --scheme, and can't start from a --model.")
        if (
            self.start_model
            and self.stated_scheme
            and self.start_model.scheme.points != self.stated_scheme.points
        ):
            raise LandfitError(
                f"The model {self.model} is for the scheme {self.start_model.scheme.name}, "
                f"and not for {self.stated_scheme.name}."
            )
        if self._dataset is not None:
            if not shapes_in(self._dataset):
                raise LandfitError(f"{self.annotated} has no annotated points.")
            self._training(self._dataset)
        self._read_predictions(self._whole_scheme)

    @cached_property
    def start_model(self) -> Model | None:
        return load_model(self.model, pretrained=self.pretrained is not False) if self.model else None

    @cached_property
    def _whole_scheme(self) -> Scheme | None:
        if self.scheme:
            return load_scheme(self.scheme)
        return self.start_model.scheme if self.start_model else None

    @property
    def stated_scheme(self) -> Scheme | None:
        whole = self._whole_scheme
        return restrict(whole, map(str.strip, self.parts.split(","))) if whole and self.parts else whole

    @cached_property
    def _dataset(self) -> Dataset | None:
        return self._read(self._whole_scheme) if self.annotated else None

    def _read(self, scheme: Scheme | None) -> Dataset:
        return read_dataset(self.annotated or "", scheme, self.split, image_folder=self.image_folder)

    def _training(self, dataset: Dataset) -> Dataset:
        return dataset if self.split or self.every_split else training_rows(dataset, self.annotated)

    def _read_predictions(self, scheme: Scheme | None) -> Dataset | None:
        """Once for each scheme, since a video's can be long."""
        if self.predictions and scheme not in self._predictions_in:
            dataset = read_dataset(self.predictions, scheme, image_folder=self.image_folder)
            if not shapes_in(dataset):
                raise LandfitError(f"{self.predictions} has no predicted points.")
            self._predictions_in.update({scheme: dataset, dataset.scheme: dataset})
        return self._predictions_in.get(scheme)

    @property
    def scheme_of_new_project(self) -> Scheme:
        dataset = self._dataset or self._read_predictions(self._whole_scheme)
        if scheme := self.stated_scheme or (dataset and dataset.scheme):
            return scheme
        raise LandfitError(
            "A new project needs --scheme, --annotated, --predictions or --model, to name its points. "
            f"A scheme is {', '.join(BUILT_IN)} or a TOML file with a line such as: "
            'points = ["head", "tail"]'
        )

    def predicted(self, scheme: Scheme) -> Dataset | None:
        """Another model's predictions, in the project's scheme."""
        dataset = self._read_predictions(self._whole_scheme or scheme)
        return dataset if dataset is None or dataset.scheme == scheme else dataset.in_scheme(scheme)

    def dataset(self, scheme: Scheme) -> Dataset | None:
        """The annotated images that may train, in the project's scheme."""
        if self._dataset is None:
            return None
        dataset = (
            self._dataset if self._whole_scheme or self._dataset.scheme == scheme else self._read(scheme)
        )
        samples = dataset.in_scheme(scheme).samples
        for name, pattern in (("person", self.person), ("subset", self.subset)):
            with suppress(LandfitError):  # Another database may name its files in another way.
                samples = with_field(samples, name, pattern)
        rows = self._training(Dataset(scheme, samples))
        if held_out := len(samples) - len(rows):
            log.info("Test and validation rows left out (--every-split trains on them): %s", f"{held_out:,}")
        return rows
