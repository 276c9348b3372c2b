"""Compiling the fitting code while Label Studio starts, and not while someone waits for a first fit."""

from pathlib import Path
from tempfile import TemporaryDirectory

from landfit.models import train
from landfit.records import Box
from landfit.synthetic import draw_faces


def warm_up() -> None:
    """Train and fit once. The worker finds the compiled kernels on disk."""
    with TemporaryDirectory(prefix="landloop-") as folder:
        faces = draw_faces(Path(folder), 1)
        model, face = train(faces, pretrained=False), faces.samples[0]
        model.fit_all(face.image)
        model.fit(face.image, Box.around(face.instances[0].shape))
