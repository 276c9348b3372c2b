"""Compiling the kernels while Label Studio starts, and not while someone waits for a first fit.

Numba compiles on one core. So the server compiles those that fit, and this module as a program those that
train. Every process then finds them all on disk.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from landfit.models import load_model, train
from landfit.records import Box, Dataset
from landfit.synthetic import draw_faces


@contextmanager
def _one_face() -> Iterator[Dataset]:
    with TemporaryDirectory(prefix="landloop-") as folder:
        yield draw_faces(Path(folder), 1)


def warm_up_fitting() -> None:
    with _one_face() as faces:
        model, face = load_model("face68", pretrained=False), faces.samples[0]
        model.fit_all(face.image)
        model.fit(face.image, Box.around(face.instances[0].shape))


def warm_up_training() -> None:
    with _one_face() as faces:
        train(faces, pretrained=False)


if __name__ == "__main__":
    warm_up_training()
