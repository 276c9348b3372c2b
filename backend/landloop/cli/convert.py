"""`landloop convert`."""

from pathlib import Path
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o

commands = typer.Typer()


@commands.command()
def convert(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET", help="A file or folder in any format.")
    ],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A file, or without a suffix a folder.")],
    to: o.ToOption = None,
    scheme: o.SchemeOption = None,
    images: o.ImagesOption = None,
    image_folder: o.ImageFolderOption = None,
    splits: o.SplitsOption = None,
    split: o.SplitOption = None,
    person: o.PersonOption = None,
    scale: o.ScaleOption = None,
    source: Annotated[
        str | None,
        typer.Option("--from", metavar="FORMAT", help="Needed only for pts0: .pts that counts from 0."),
    ] = None,
    overwrite: o.OverwriteOption = False,
) -> None:
    """Write a dataset in another format, or merge several.

    Datasets that annotate different parts of the same images are merged into whole shapes.
    """
    from landfit.export import export_dataset, merge_parts, parse_splits
    from landfit.formats import Report, read_dataset, with_field
    from landfit.formats.common.report import LEFT_OUT
    from landfit.morphometrics.curves import RESAMPLED
    from landfit.morphometrics.scales import with_scale

    shares = parse_splits(splits) if splits else None
    parts = []
    for path in datasets:
        report = Report()
        parts.append(
            read_dataset(path, scheme, split, format=source, image_folder=image_folder, report=report)
        )
        typer.echo(report)
        in_place = out.exists() and out.samefile(path)
        if report.counts[RESAMPLED] and in_place:
            raise LandfitError(
                f"Replacing {path} would lose its curves as they were traced; write another file."
            )
        if report.counts[LEFT_OUT] and in_place:
            raise LandfitError(
                f"Replacing {path} would lose the records that were left out; mend them first."
            )
    dataset, merged = merge_parts(parts) if len(parts) > 1 else (parts[0], None)
    summary = export_dataset(
        dataset.with_samples(with_field(with_scale(dataset, scale), "person", person)),
        out,
        to,
        images=images.value if images else None,
        splits=shares,
        overwrite=overwrite,
        card={} if images or splits else None,
        respace=scheme is not None,  # A plain conversion moves no point.
    )
    typer.echo(f"{summary}\n{merged}" if merged else summary)
