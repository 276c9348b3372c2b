"""`landloop train` and `landloop fit`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.outputs import check_output
from landloop.cli.terminal import progress

commands = typer.Typer()


@commands.command()
def train(
    dataset: o.DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    scheme: o.SchemeOption = None,
    method: Annotated[str, typer.Option(help="aom, aom-holistic, aam, clm or stasm.")] = "aom",
    split: o.SplitOption = None,
    image_folder: o.ImageFolderOption = None,
) -> None:
    """Train a model on annotated images."""
    from landfit import models
    from landfit.formats import read_dataset
    from landfit.formats.common.point_names import is_numbered
    from landfit.methods import load_method
    from landfit.schemes import BUILT_IN, load_scheme

    if output.exists() and not models.is_model_file(output):
        raise LandfitError(f"{output} exists and is not a model, so it will not be replaced.")
    load_method(method)
    labelled = read_dataset(dataset, scheme, split, image_folder=image_folder)
    with progress() as show:
        model = models.train(labelled, method, progress=show)
    model.save(output)
    typer.echo(f"Trained {method} for {model.scheme.name} on {model.label_count} shapes, and wrote {output}.")
    if not scheme and is_numbered(model.scheme.points):
        for name in (name for name in BUILT_IN if len(load_scheme(name)) == len(model.scheme)):
            typer.echo(f"If these are {name}'s points, --scheme {name} also trains on mirrored copies.")


@commands.command()
def fit(
    model: Annotated[str, typer.Argument(help="A model file, or a starter: face68 or face189.")],
    images: Annotated[
        Path, typer.Argument(help="A folder, an image, or a CSV or dataset file of images and boxes.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The dataset to write.")],
    to: o.ToOption = None,
    split: o.SplitOption = None,
    every: Annotated[
        bool, typer.Option("--all", help="Fit every object in an image with no box, and not only the best.")
    ] = False,
    overwrite: o.OverwriteOption = False,
    image_folder: o.ImageFolderOption = None,
) -> None:
    """Fit landmarks to images. An image that fails is named, and the rest go on."""
    from landfit.formats import only_split, read_images, write_dataset
    from landfit.formats.catalogue import format_to_write
    from landfit.models import fit_samples, load_model
    from landfit.records import Dataset

    format_to_write(output, to)  # Say now, and not after the fitting, if there is no such format.
    check_output(output, overwrite, [Path(model), *filter(Path.is_file, [images])])
    loaded = load_model(model)
    samples = only_split(read_images(images, image_folder=image_folder), split, images)
    fitted = []
    with progress() as show:
        for done, (sample, error) in enumerate(
            fit_samples(loaded, samples, every_object=every, fork=True), 1
        ):
            if error:
                print(f"Not fitted: {error}", file=sys.stderr)
            else:
                fitted.append(sample)
            show("Fitting", done / len(samples))
    if not fitted:
        raise LandfitError("No image could be fitted, so nothing was written.")
    typer.echo(write_dataset(Dataset(loaded.scheme, tuple(fitted)), output, to, overwrite))
    if len(fitted) < len(samples):
        typer.echo(f"{len(samples) - len(fitted)} of {len(samples)} images were not fitted.")
