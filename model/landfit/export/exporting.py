"""Exporting a dataset."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from landfit.errors import LandfitError
from landfit.export.card import render_card
from landfit.export.splitting import Shares, describe_splits, with_splits
from landfit.formats.catalogue import format_to_write
from landfit.formats.image_plan import ImageMode
from landfit.formats.writing import Summary, Writer
from landfit.morphometrics.curves import evenly_spaced, spacing_notes
from landfit.records import Dataset


def export_dataset(
    dataset: Dataset,
    out: str | os.PathLike[str],
    format: str | None = None,
    *,
    images: ImageMode = None,
    splits: Shares | None = None,
    overwrite: bool = False,
    card: Mapping[str, str] | None = {},
    respace: bool = True,
    movable: bool = False,
) -> Summary:
    """Write the dataset and its card, all or nothing.

    `out` is one file if it has a suffix, with the card beside it; otherwise it is a folder.
    `splits` are the shares of train, val and test, for the samples that have no split.
    `card` maps more headings to their Markdown, or is None for no card.
    `respace` spaces the scheme's semilandmarks evenly along their curves.
    `movable` is for an output that won't stay where it is written, so that it holds no absolute paths.
    """
    out = Path(out)
    if images not in (None, "copy", "link"):
        raise LandfitError(f"Images can be brought by copy or by link, not by {images}.")
    kind = format_to_write(out, format)
    dataset = evenly_spaced(dataset) if respace else dataset
    given, dataset = dataset, with_splits(dataset, splits) if splits else dataset
    per_split = bool(splits and kind.suffix) and kind.name != "csv"
    writer = Writer(
        dataset, out, kind.name, images=images, upright=True, per_split=per_split, movable=movable
    )
    summary = writer.summary
    if splits:
        summary = replace(summary, notes=(*describe_splits(given, writer.dataset, splits), *summary.notes))
    if respace:
        summary = replace(summary, notes=(*summary.notes, *spacing_notes(writer.dataset)))
    name = "README.md" if writer.is_folder else f"{out.name}.md"
    writer.write(
        overwrite=overwrite, extra={} if card is None else {name: render_card(writer.dataset, summary, card)}
    )
    return summary
