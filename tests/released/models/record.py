"""Record what a release writes: `python record.py FOLDER`, with that release's `landfit` on the path.

FOLDER gets a small model for each method, an adaptation of each, and the fits that they gave of `face.jpg`.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from landfit import Instance, Sample, Scheme, train
from landfit.fitting import correction
from landfit.methods import METHODS, aam
from landfit.synthetic import draw_faces

POINTS = (36, 45, 48, 54, 30, 8)
"""The outer eye corners, the mouth's corners, the nose and the chin."""

out, face = Path(sys.argv[1]), Path(__file__).with_name("face.jpg")
out.mkdir()
correction.MIN_CROPS = 1  # So that these few images give a model with every part.
# Small networks and only the AAM's coarse levels, so that the files are small.
experts = next(module for name, module in sys.modules.items() if name.endswith(".experts"))
experts.SMALL, aam.SIZES = experts.SMALL._replace(features=15, hidden=16), aam.SIZES[:2]
with tempfile.TemporaryDirectory() as folder:
    faces = draw_faces(Path(folder), 3, people=2)
    names = tuple(faces.scheme.points[index] for index in POINTS)
    faces = faces.in_scheme(Scheme("face6", names, mirror_pairs=((0, 1), (2, 3)), normaliser=(0, 1)))
    # Someone whose nose and chin are labelled lower, so that an adaptation visibly moves the fit.
    lower = faces.samples[2].instances[0].shape + np.outer([0, 0, 0, 0, 1, 1], (0, 6))
    person = faces.with_samples([Sample(faces.samples[2].image, (Instance.from_shape(lower),))])
    if not face.exists():
        shutil.copy(faces.samples[2].image, face)
    fits = {}
    for method in METHODS:
        model = train(faces, method)
        model.save(out / f"{method}.landmodel")
        adaptation = model.adapt(person)
        adaptation.save(out / f"{method}.adaptation")
        plain, adapted = model.fit(face), model.fit(face, adaptation=adaptation)
        fits[method] = {"plain": plain.shape.round(3).tolist(), "adapted": adapted.shape.round(3).tolist()}
(out / "fits.json").write_text(json.dumps(fits) + "\n")
