"""`landloop train` and `landloop fit`."""

import atexit
import gc
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from landfit.errors import ImageError, LandfitError, NoObjectError
from landloop.cli import options as o
from landloop.cli.outputs import check_output
from landloop.cli.terminal import progress

if TYPE_CHECKING:
    from landfit import Dataset, Model

_FAILURES = {ImageError: "Images that could not be read", NoObjectError: "Images with no object"}

commands = typer.Typer()


@commands.command()
def train(
    dataset: o.DatasetArgument,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    scheme: o.SchemeOption = None,
    method: Annotated[str, typer.Option(help="aom, aom-holistic, aam, clm or stasm.")] = "aom",
    split: o.SplitOption = None,
    every_split: o.EverySplitOption = False,
    image_folder: o.ImageFolderOption = None,
    pretrained: o.PretrainedOption = True,
) -> None:
    """Train a model on annotated images. Test rows, validation rows and wild labels are left out."""
    from landfit import models
    from landfit.formats import read_dataset
    from landfit.formats.common.point_names import is_numbered
    from landfit.methods import load_method
    from landfit.schemes import BUILT_IN, load_scheme
    from landloop.intake.options import training_rows

    if output.exists() and not models.is_model_file(output):
        raise LandfitError(f"{output} exists and is not a model, so it will not be replaced.")
    load_method(method)
    labelled = read_dataset(dataset, scheme, split, image_folder=image_folder)
    rows = labelled if split or every_split else training_rows(labelled, dataset)
    with progress() as show:
        model = models.train(rows, method, progress=show, every_split=True, pretrained=pretrained)
    model.save(output)
    typer.echo(f"Trained {method} for {model.scheme.name} on {model.label_count} shapes, and wrote {output}.")
    if not pretrained:
        typer.echo("It was trained without the pretrained network, so it fits hard images less well.")
    for what, count in _not_trained(labelled, rows, model).items():
        if count:
            typer.echo(f"  {what}: {count:,}")
    if not scheme and is_numbered(model.scheme.points):
        for name in (name for name in BUILT_IN if len(load_scheme(name)) == len(model.scheme)):
            typer.echo(f"If these are {name}'s points, --scheme {name} also trains on mirrored copies.")


def _not_trained(labelled: "Dataset", rows: "Dataset", model: "Model") -> dict[str, int]:
    """With the shapes that trained, these account for all that was read."""

    def shapes(dataset: "Dataset") -> int:
        return sum(bool(each.known.any()) for sample in dataset for each in sample.instances)

    wild = len({(each.sample, each.instance) for each in model.left_out if not each.points})
    return {
        "Test and validation shapes left out (--every-split trains on them)": shapes(labelled) - shapes(rows),
        "Shapes left out, and named above": wild,
        "Points left out of other shapes, and named above": sum(len(each.points) for each in model.left_out),
        "Shapes beyond the sample that trains": shapes(rows) - wild - model.label_count,
        "Rows with no points": sum(not any(each.known.any() for each in row.instances) for row in labelled),
    }


@commands.command()
def fit(
    model: Annotated[str, typer.Argument(help="A model file, or a starter: face68 or face189.")],
    images: Annotated[
        Path,
        typer.Argument(help="An image, a video, a folder of either, or a table or dataset."),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The dataset to write.")],
    to: o.ToOption = None,
    split: o.SplitOption = None,
    scale: o.ScaleOption = None,
    every: Annotated[
        bool, typer.Option("--all", help="Fit every object in an image with no box, and not only the best.")
    ] = False,
    span: Annotated[
        int, typer.Option(min=1, help="In a video, the most frames from one full fit to the next.")
    ] = 32,
    overwrite: o.OverwriteOption = False,
    image_folder: o.ImageFolderOption = None,
    pretrained: o.PretrainedOption = True,
) -> None:
    """Fit landmarks to images, or to every frame of a video. One that fails is named, and the rest go on.

    If most images fail, so does the command, and an existing output is not replaced.
    """
    from landfit.drawing.unfitted import save_unfitted, with_reason
    from landfit.formats import only_split, read_images, write_dataset
    from landfit.formats.catalogue import format_to_write
    from landfit.models import fit_samples, load_model
    from landfit.morphometrics.curves import even_sample, evenly_spaced
    from landfit.morphometrics.scales import with_scale
    from landfit.records import Dataset
    from landfit.video.paths import is_video

    atexit.register(gc.freeze)  # Python's last collections of Numba's objects are a fifth of a short run.
    format_to_write(output, to)  # Say now, and not after the fitting, if there is no such format.
    check_output(output, overwrite, [Path(model), *filter(Path.is_file, [images])])
    loaded = load_model(model, pretrained=pretrained)
    samples = with_scale(only_split(read_images(images, image_folder=image_folder), split, images), scale)
    if any(is_video(sample.image) for sample in samples):
        from landfit.formats.streaming import check_track_output, write_samples
        from landloop.cli.tracks import tracks

        check_track_output(loaded.scheme, samples, output, to)
        with progress() as show:
            frames = (even_sample(each, loaded.scheme) for each in tracks(loaded, samples, every, span, show))
            summary = write_samples(loaded.scheme, frames, output, to, overwrite)
        save_unfitted(output, [])  # A track has a row for each such frame.
        typer.echo(summary)
        return
    fitted, unfitted, failures = [], [], Counter[str]()
    with progress() as show:
        results = zip(samples, fit_samples(loaded, samples, every_object=every, fork=True), strict=True)
        for done, (asked, (sample, error)) in enumerate(results, 1):
            if sample.instances:
                fitted.append(sample)
            else:
                unfitted.append(with_reason(sample, error))
            if error:
                print(f"Not fitted: {error}", file=sys.stderr)
                boxes = sum(each.box is not None for each in asked.instances) - len(sample.instances)
                what = _FAILURES.get(type(error))
                failures[what or "Boxes that were refused"] += 1 if what else boxes
            show("Fitting", done / len(samples))
    objects = sum(len(sample.instances) for sample in fitted)
    typer.echo(
        f"Fitted {objects:,} object{'s' * (objects != 1)} in {len(fitted):,} of {len(samples):,} images."
    )
    for what, count in failures.items():
        typer.echo(f"  {what}: {count:,}")
    if not fitted:
        raise LandfitError("No image could be fitted, so nothing was written.")
    most_failed = 2 * len(fitted) < len(samples)
    if most_failed and output.exists():
        raise LandfitError(f"Most images were not fitted, so {output} was not replaced.")
    typer.echo(write_dataset(evenly_spaced(Dataset(loaded.scheme, tuple(fitted))), output, to, overwrite))
    save_unfitted(output, unfitted)
    if most_failed:
        raise LandfitError(f"Most images were not fitted; {output} has only the others.")
