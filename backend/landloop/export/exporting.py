"""Exporting a project, for the command line and the progress page alike."""

from collections.abc import Callable
from pathlib import Path

from landfit.export import export_dataset
from landfit.export.splitting import Shares
from landfit.formats.catalogue import format_to_write
from landfit.formats.writing import ImageMode
from landloop.errors import StudioError
from landloop.export.gathering import Selection, flagged_images, gather
from landloop.ledger import Book
from landloop.reports.quality import quality_card
from landloop.sheet.writing import write_verdicts
from landloop.studio.sync import Sync

NAMED = 20


def catch_up(
    sync: Sync, book: Book, show: Callable[[str, float], None] = lambda *_: None
) -> tuple[Book, str]:
    """The project with the sheet's and Label Studio's latest work, or else a sentence on why not."""
    try:
        write_verdicts(sync, book, show)
        return sync.catch_up(book), ""
    except StudioError as error:
        return book, f"Could not catch up, so the latest reviews may be missing. {error}"


def export_project(
    sync: Sync,
    book: Book,
    selection: Selection,
    out: Path,
    format: str | None,
    *,
    stale: bool,
    refined: bool = False,
    images: ImageMode = None,
    splits: Shares | None = None,
    overwrite: bool = False,
) -> str:
    """Write the dataset and its card, and say what was written."""
    kind = format_to_write(out, format)
    book.checks.flag_late_rejections(0)  # The server may not have seen them.
    dataset = gather(sync, book, selection)
    card = quality_card(book, with_flagged=selection.flagged)
    said = []
    if flagged := len(book.checks.flags()):
        fate = "included; --no-flagged leaves them out" if selection.flagged else "left out"
        said.append(f"Flagged tasks, {flagged:,} in all, are {fate}.")
    if stale:
        card["Not up to date"] = "Label Studio could not be read, so the latest reviews may be missing."
    if refined:
        from landloop.export.refining import refine

        dataset, refinement = refine(sync.workspace.store, book, dataset, flagged_images(sync, book))
        card["Refinement"] = "Points that no person placed were moved toward a refit by their person's model."
        said.append(str(refinement))

    present = [sample for sample in dataset if sample.image.is_file()]
    if any(sample.image.is_relative_to(sync.workspace.store.root) for sample in present):
        images = "copy"  # An export must not point into a cache.
    if (images or kind.needs_images) and len(present) < len(dataset):
        missing = [sample.name for sample in dataset if not sample.image.is_file()]
        card["Left out"] = f"{len(missing):,} finished tasks are not here, since their images are missing."
        said.append(f"{card['Left out']} The first are {', '.join(missing[:NAMED])}.")
        dataset = dataset.with_samples(present)
    summary = export_dataset(
        dataset, out, format, images=images, splits=splits, overwrite=overwrite, card=card
    )
    return "\n".join([str(summary), *said])
