"""`landloop evaluate`, `compare` and `probe`."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.outputs import present, report_files
from landloop.cli.terminal import progress

commands = typer.Typer()


class Start(StrEnum):
    INITIALISER = "initialiser"
    BOX = "box"
    IMAGE = "image"


class Normalise(StrEnum):
    PAIR = "pair"
    SIZE = "size"


StartOption = Annotated[
    Start,
    typer.Option(
        help="Fit from the initialiser, from the mean shape in the box, or from the image with no box."
    ),
]
NormaliseOption = Annotated[
    Normalise,
    typer.Option(
        help="Measure errors by the scheme's pair of points (the eye distance) or by the shape's size."
    ),
]
Threshold = Annotated[float, typer.Option(help="The error, in percent, past which a fit has failed.")]
By = Annotated[
    list[str] | None,
    typer.Option(metavar="COLUMN", help="Group by this column; repeatable. Default: each with a few values."),
]
Methods = Annotated[
    list[str] | None,
    typer.Option("--method", help="aom, aom-holistic, aam, clm or stasm; repeatable. Default: all."),
]


@commands.command()
def evaluate(
    fits: Annotated[str, typer.Argument(help="A model, a starter's name, or a dataset of fits.")],
    truth: o.DatasetArgument,
    output: o.ReportOption = None,
    scheme: o.SchemeOption = None,
    split: o.SplitOption = None,
    annotator: Annotated[
        list[Path] | None, typer.Option(help="Another person's annotations of the same images; repeatable.")
    ] = None,
    by: By = None,
    scale: o.ScaleOption = None,
    normalise: NormaliseOption = Normalise.PAIR,
    threshold: Threshold = 10,
    start: StartOption = Start.INITIALISER,
    include_seen: Annotated[
        bool, typer.Option("--include-seen", help="Also score the images that the model trained on.")
    ] = False,
    as_json: o.JsonOption = False,
    overwrite: o.OverwriteOption = False,
    image_folder: o.ImageFolderOption = None,
    pretrained: o.PretrainedOption = True,
) -> None:
    """Score a model, or a file of fits, against the truth."""
    from landfit.evaluation.agreement import agreements
    from landfit.evaluation.fits import fits_from, open_source, with_names, without_seen
    from landfit.evaluation.objects import labelled_objects
    from landfit.evaluation.repeatability import repeatability
    from landfit.evaluation.report import evaluation_report
    from landfit.evaluation.scores import GroundTruth, score_fits
    from landfit.formats import read_dataset
    from landfit.models import Model
    from landfit.morphometrics.scales import with_scale

    people = [truth, *(annotator or ())]
    if len({path.resolve() for path in people}) < len(people):
        raise LandfitError("The truth and each --annotator must be different files.")
    files = report_files(output, overwrite, [Path(fits), *people])
    source = open_source(fits, scheme, image_folder, pretrained)
    dataset = with_names(read_dataset(truth, scheme, split, image_folder=image_folder), source.scheme)
    dataset = dataset.with_samples(with_scale(dataset, scale))
    objects, seen = without_seen(source, labelled_objects(dataset), include_seen)
    ground_truth = GroundTruth(dataset.scheme, objects, normalise == Normalise.SIZE, threshold, by or ())
    distinct = len({path.name for path in people}) == len(people)
    first, *others = (path.name if distinct and path.name else str(path) for path in people)
    annotations = {first: ground_truth.shapes}
    with progress() as show:
        for name, path in zip(others, people[1:], strict=True):
            theirs = read_dataset(path, scheme, image_folder=image_folder)
            annotations[name] = fits_from(theirs, name, objects, dataset.scheme, start.value, show).shapes
        found = fits_from(source, fits, objects, dataset.scheme, start.value, show)
    agreed = agreements(found.shapes, annotations, ground_truth) if others else []
    scores = score_fits(Path(fits).name or fits, found, ground_truth)
    names, shapes = [*annotations, scores.name], [*annotations.values(), found.shapes]
    # The annotators alone, and then with the fits as one more.
    repeated = [repeatability(shapes[:end], names[:end]) for end in (-1, None) if others]
    fitted = isinstance(source, Model)
    report = evaluation_report(
        first,
        ground_truth,
        scores,
        found,
        agreed,
        start.value if fitted else None,
        seen,
        include_seen,
        repeated,
    )
    present(report, files, as_json)


@commands.command()
def compare(
    dataset: o.DatasetArgument,
    output: o.ReportOption = None,
    scheme: o.SchemeOption = None,
    methods: Methods = None,
    start: StartOption = Start.INITIALISER,
    max_train: Annotated[
        int | None, typer.Option(min=1, help="Train on only the first so many shapes.")
    ] = None,
    max_test: Annotated[
        int | None, typer.Option(min=1, help="Test on only the first so many shapes.")
    ] = None,
    by: By = None,
    normalise: NormaliseOption = Normalise.PAIR,
    threshold: Threshold = 10,
    as_json: o.JsonOption = False,
    overwrite: o.OverwriteOption = False,
    image_folder: o.ImageFolderOption = None,
    pretrained: Annotated[
        bool, typer.Option(help="Start every method from the pretrained detector on hard images.")
    ] = False,
) -> None:
    """Find which method suits a dataset.

    Each trains on the same people, and is tested on others.
    The dataset's train and test splits are used if it has them. Otherwise a third of the people are tested.
    """
    from landfit.evaluation import comparison
    from landfit.evaluation.objects import labelled_objects, train_and_test
    from landfit.evaluation.report import comparison_report
    from landfit.evaluation.scores import GroundTruth
    from landfit.formats import read_dataset

    files, chosen = report_files(output, overwrite, [dataset]), _checked_methods(methods)
    labelled = read_dataset(dataset, scheme, image_folder=image_folder)
    training, test = train_and_test(labelled_objects(labelled))
    ground_truth = GroundTruth(
        labelled.scheme, test[:max_test], normalise == Normalise.SIZE, threshold, by or ()
    )
    with progress() as show:
        result, fits = comparison.compare(
            training[:max_train], ground_truth, chosen, start.value, show, pretrained
        )
    present(comparison_report(dataset.resolve().name, ground_truth, result, fits), files, as_json)


@commands.command()
def probe(
    dataset: o.DatasetArgument,
    label: Annotated[list[str], typer.Option(metavar="COLUMN", help="The column to classify; repeatable.")],
    output: o.ReportOption = None,
    scheme: o.SchemeOption = None,
    split: o.SplitOption = None,
    methods: Methods = None,
    start: StartOption = Start.INITIALISER,
    folds: Annotated[int, typer.Option(min=2, help="How many groups of people to cross-validate over.")] = 3,
    as_json: o.JsonOption = False,
    overwrite: o.OverwriteOption = False,
    image_folder: o.ImageFolderOption = None,
) -> None:
    """Measure what landmark error costs a classifier.

    The classifier learns one of your columns, and is tested with each method's landmarks.
    It is only a measurement: no classifier is kept, and no guess is written anywhere.
    """
    from landfit.evaluation.objects import labelled_objects
    from landfit.evaluation.probe import probe_labels
    from landfit.evaluation.report import probe_report
    from landfit.evaluation.scores import GroundTruth
    from landfit.formats import read_dataset

    files, chosen = report_files(output, overwrite, [dataset]), _checked_methods(methods)
    labelled = read_dataset(dataset, scheme, split, image_folder=image_folder)
    ground_truth = GroundTruth(labelled.scheme, labelled_objects(labelled))
    with progress() as show:
        probes = probe_labels(ground_truth, list(dict.fromkeys(label)), chosen, folds, start.value, show)
    present(probe_report(dataset.resolve().name, ground_truth, probes, folds, start.value), files, as_json)


def _checked_methods(names: Sequence[str] | None) -> list[str]:
    from landfit.methods import METHODS, load_method

    chosen = list(dict.fromkeys(part.strip() for name in names or METHODS for part in name.split(",")))
    for name in chosen:
        load_method(name)
    return chosen
