"""Images with their instances: the one model that all formats and methods share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from landfit.records.instance import Instance
from landfit.records.scheme import Scheme


@dataclass(frozen=True)
class Sample:
    """One image file and the objects in it."""

    image: Path
    """An absolute path."""
    instances: tuple[Instance, ...] = ()
    fields: Mapping[str, str] = field(default_factory=dict)
    """Columns such as `person`, `subset` and `split`, carried along as text."""
    name: str = ""
    """The user's own name for the image, with forward slashes, relative to their folder or file."""


class Labelled(NamedTuple):
    """One annotated object."""

    sample: Sample
    instance: Instance

    @property
    def name(self) -> str:
        return self.sample.name or self.sample.image.name


@dataclass(frozen=True)
class Dataset:
    scheme: Scheme
    samples: tuple[Sample, ...]

    def __len__(self) -> int:
        return len(self.samples)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.samples)

    def in_scheme(self, scheme: Scheme) -> "Dataset":
        """The same shapes under another scheme. Points match by name; a new one is not yet labelled."""
        indices = scheme.indices_in(self.scheme)
        samples = (
            replace(sample, instances=tuple(each.reordered(indices) for each in sample.instances))
            for sample in self
        )
        return Dataset(scheme, tuple(samples))

    def with_samples(self, samples: Iterable[Sample]) -> "Dataset":
        return replace(self, samples=tuple(samples))
