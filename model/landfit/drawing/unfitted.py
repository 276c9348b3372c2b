"""The images that `fit` could not fit. They are listed in a hidden file, so its output holds only fits."""

import json
import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from landfit.errors import LandfitError
from landfit.files import atomic_write
from landfit.formats.common.instances import frame_sample
from landfit.records import Sample
from landfit.system import relative_path
from landfit.video.paths import frame_of

REASON = "not_fitted"
"""The field that says why."""


class _Entry(BaseModel):
    image: str
    """From the dataset's folder, so that both can be moved together."""
    reason: str


class _Listing(BaseModel):
    version: int = 1
    images: list[_Entry]


def _file(dataset: Path) -> Path:
    whole = Path(os.path.abspath(dataset))  # noqa: PTH100 (A link must not be followed.)
    return whole.parent.resolve() / f".{whole.name}.unfitted.json"


def with_reason(sample: Sample, reason: object) -> Sample:
    return replace(sample, instances=(), fields={**sample.fields, REASON: str(reason)})


def save_unfitted(dataset: Path, samples: Iterable[Sample]) -> None:
    """Beside a dataset that has just been written, in place of any earlier list."""
    file = _file(dataset)
    images = [
        {"image": relative_path(each.image, file.parent), "reason": each.fields[REASON]} for each in samples
    ]
    file.unlink(missing_ok=True)
    if images:
        with atomic_write(file) as stream:
            stream.write(json.dumps({"version": 1, "images": images}).encode())


def load_unfitted(dataset: Path) -> list[Sample]:
    if not (file := _file(dataset)).is_file():
        return []
    try:
        listing = _Listing.model_validate(json.loads(file.read_bytes()))
    except (ValidationError, ValueError, RecursionError):
        raise LandfitError(
            f"{file}, the list of images that were not fitted, is damaged; delete it."
        ) from None
    return [_sample(file.parent, entry) for entry in listing.images]


def _sample(folder: Path, entry: _Entry) -> Sample:
    name, fields = Path(entry.image), {REASON: entry.reason}
    image = Path(os.path.normpath(folder / name))
    if frame := frame_of(image):
        return frame_sample(Sample(frame.video, (), fields, name.parent.as_posix()), frame.number)
    return Sample(image, (), fields, name.as_posix())
