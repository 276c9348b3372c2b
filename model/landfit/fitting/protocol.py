"""What a `Model` asks of the fitter behind it."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, Self

from landfit.fitting.pixels.pyramid import Pyramid
from landfit.fitting.shapes.guides import Guide
from landfit.fitting.training_set import TrainingSet
from landfit.records import Box, Fit, Shape


class Fitter(Hashable, Protocol):
    """An immutable `storage.stored` record, which several threads may use at once.

    Its shapes have only the training set's points. `Model` checks arguments and puts pins in place.
    """

    @property
    def normaliser(self) -> tuple[int, ...]:
        """The pair of points whose distance errors are judged against, or none."""

    def updated(self, training: TrainingSet) -> Self:
        """Trained again on the whole current set, keeping what is slow to learn."""

    def with_method(self, method: str, training: TrainingSet) -> Self:
        """With another of this fitter's methods, keeping what they have in common."""

    def summarise(self, training: TrainingSet) -> Any:
        """A small stored record of one person's or one subset's objects, which later fitters can use too."""

    def adapted(self, summaries: Sequence[Any]) -> Self:
        """Specialised by each summary in turn, from the general to the particular."""

    def fit(
        self, image: Pyramid, box: Box | None, pins: Shape | None, avoid: Sequence[Shape], initialise: bool
    ) -> Fit | None:
        """As `Model.fit`, with a box, a score, uncertainties and evidence; None if there is no object."""

    def fit_all(self, image: Pyramid) -> list[Fit]:
        """Every object, best first."""

    def fit_from(self, image: Pyramid, guide: Guide, pins: Shape | None) -> Fit:
        """A quick fit from points that are nearly right, with no search."""

    def fit_near(self, image: Pyramid, followed: Fit) -> Fit | None:
        """A full fit of the object that a track has led to; None if it is not there."""
