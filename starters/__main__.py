"""Rebuilds the starter models from the dense189 set."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

from landfit import Box, Dataset, Instance, LandfitError, Model, Sample, read_dataset, train
from landfit.fitting.pretrained.weights import graph_file
from landfit.fitting.storage import Arrays, pack, unpack
from landfit.models.model import STARTERS
from landfit.synthetic import draw_faces
from starters.points import FACE68, FACE189, to_face68
from starters.portraits import Portrait
from starters.rendering.pictures import render

STUDIO_PICTURES = 3  # For each neutral portrait, to train the model that labels the smiles.
LARGE_ARRAY, KEPT_BITS = 30_000, 6
KEPT_SMILES = 0.9
NEUTRAL_PICTURES, SMILING_PICTURES, DRAWN_PICTURES = 650, 400, 200


def pictures(
    portraits: Sequence[Portrait], count: int, folder: Path, *, expressive: float, studio: bool = False
) -> tuple[Sample, ...]:
    """Render `count` pictures into a new folder, whose name seeds them. The portraits take turns."""
    folder.mkdir()
    samples = []
    for index in range(count):
        random = np.random.default_rng([index, *folder.name.encode()])
        pixels, shape = render(
            portraits[index % len(portraits)], random, expressive=expressive, studio=studio
        )
        path = folder / f"{index}.jpg"
        Image.fromarray(pixels).save(path, quality=int(random.integers(60, 96)))
        samples.append(Sample(path, (Instance.from_shape(shape),)))
    return tuple(samples)


def label_smiles(photos: Dataset, neutral: Sequence[Portrait], scratch: Path) -> list[Portrait]:
    """Fit each smiling photo with a model of the same people's synthetic smiles, and keep the best scores."""
    pairs = [(each, _smiling(each.image)) for each in photos if each.image.stem.endswith("_neutral")]
    if not pairs:
        raise LandfitError("The dataset has no *_neutral photos, so it is not dense189.")
    count = STUDIO_PICTURES * len(neutral)
    model = train(
        Dataset(FACE189, pictures(neutral, count, scratch / "studio", expressive=0.85, studio=True)),
        pretrained=False,
    )
    fits = [(image, model.fit(image, Box.around(own.instances[0].shape))) for own, image in pairs]
    fits.sort(key=lambda pair: -(pair[1].score or 0))
    return [Portrait.of(image, fit.shape) for image, fit in fits[: round(KEPT_SMILES * len(fits))]]


def train_starters(neutral: Sequence[Portrait], smiling: Sequence[Portrait], scratch: Path) -> list[Model]:
    dense = (
        *pictures(neutral, NEUTRAL_PICTURES, scratch / "neutral", expressive=0.5),
        *pictures(smiling, SMILING_PICTURES, scratch / "smiling", expressive=0),
    )
    sparse = (
        *(Sample(each.image, (Instance.from_shape(to_face68(each.instances[0].shape)),)) for each in dense),
        *draw_faces(scratch / "drawn", DRAWN_PICTURES, seed=189, people=DRAWN_PICTURES),
    )
    return [rounded(train(each)) for each in (Dataset(FACE68, sparse), Dataset(FACE189, dense))]


def rounded(model: Model) -> Model:
    """With fewer bits in its large arrays, which then compress better."""
    arrays: Arrays = {}
    packed = pack(model.fitter, arrays)
    for name, array in arrays.items():
        if array.dtype == np.float16 and array.size > LARGE_ARRAY:
            fractions, exponents = np.frexp(array)
            arrays[name] = np.ldexp(np.rint(fractions * 2**KEPT_BITS) / 2**KEPT_BITS, exponents)
    return replace(model, fitter=unpack(packed, arrays))


def _smiling(neutral: Path) -> Path:
    return neutral.with_name(neutral.name.replace("_neutral", "_smiling"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m starters", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds dense189")
    parser.add_argument(
        "--out", type=Path, default=STARTERS, help="where to write; by default, landfit's own"
    )
    options = parser.parse_args()
    graph_file()  # A starter without its detector must not be written.
    photos = read_dataset(options.data / "dense189" / "labels.csv", FACE189)
    neutral = [Portrait.of(photo.image, photo.instances[0].shape) for photo in photos]
    with tempfile.TemporaryDirectory() as scratch:
        smiling = label_smiles(photos, neutral, Path(scratch))
        print(f"Training on {len(neutral)} neutral and {len(smiling)} smiling photos.", flush=True)
        for model in train_starters(neutral, smiling, Path(scratch)):
            path = options.out / f"{model.scheme.name}.landmodel"
            model.save(path)
            print(f"Wrote {path} ({path.stat().st_size / 1e6:.1f} MB).")


if __name__ == "__main__":
    try:
        main()
    except LandfitError as error:
        sys.exit(str(error))
