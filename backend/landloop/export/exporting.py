"""Exporting a project, for the command line and the progress page alike."""

from collections.abc import Callable
from pathlib import Path

from landfit.export import export_dataset
from landfit.export.splitting import Shares
from landfit.formats.catalogue import format_to_write
from landfit.formats.image_plan import ImageMode
from landfit.records import PointState
from landloop.errors import StudioError
from landloop.export.gathering import Selection, gather
from landloop.ledger import ProjectLedger
from landloop.loop.quality import Disagreement
from landloop.loop.records import FLAGS, Status
from landloop.loop.reviews import unplaced
from landloop.loop.states import SETTLED, State
from landloop.sheet.writing import write_verdicts
from landloop.studio.sync import Sync

NAMED = 20


def catch_up(
    sync: Sync, ledger: ProjectLedger, show: Callable[[str, float], None] = lambda *_: None
) -> tuple[ProjectLedger, str]:
    """The project with the sheet's and Label Studio's latest work, or else a sentence on why not."""
    if ledger.project.settings.removed:
        return ledger, ""
    try:
        write_verdicts(sync, ledger, show)
        return sync.catch_up(ledger), ""
    except StudioError as error:
        return ledger, f"Could not catch up, so the latest reviews may be missing. {error}"


def export_project(
    sync: Sync,
    ledger: ProjectLedger,
    selection: Selection,
    out: Path,
    format: str | None,
    *,
    stale: bool,
    refined: bool = False,
    images: ImageMode = None,
    splits: Shares | None = None,
    overwrite: bool = False,
    movable: bool = False,
) -> str:
    """Write the dataset and its card, and say what was written."""
    format_to_write(out, format)  # Refuse an unknown one before any work.
    dataset = gather(sync, ledger, selection)
    card = quality_card(ledger, with_flagged=selection.flagged)
    counts = ledger.tasks.counts()
    said = []
    if not counts.finished:
        said.append(f"The project is not finished: {counts.done:,} of its {counts.total:,} tasks are done.")
    if flagged := counts.having(*FLAGS):
        fate = (
            "included, and marked in the column flag"
            if selection.flagged
            else "left out; --flagged adds them"
        )
        said.append(f"Flagged tasks, {flagged:,} in all, are {fate}.")
    if unusable := counts.having(*SETTLED, Status.UNUSABLE):
        said.append(f"Unusable tasks, {unusable:,} in all, are left out.")
    if deleted := sum(bool(ledger.history(task).result) for task in ledger.tasks.in_state(State.DELETED)):
        said.append(f"Finished tasks that Label Studio no longer has, {deleted:,} in all, are left out.")
    shapes = [each for sample in dataset for each in sample.instances]
    if lacking := sum(bool((each.states == PointState.UNLABELLED).any()) for each in shapes):
        said.append(
            f"{lacking:,} shapes lack a point that nobody placed: {unplaced(tuple(shapes), dataset.scheme)}."
        )
    if stale:
        card["Not up to date"] = "Label Studio could not be read, so the latest reviews may be missing."
    if refined:
        from landloop.export.refining import refine

        dataset, refinement = refine(sync.workspace.store, ledger, dataset)
        card["Refinement"] = "Points that no person placed were moved toward a refit by their person's model."
        said.append(str(refinement))

    store = sync.workspace.store.root
    if any(sample.image.is_relative_to(store) and sample.image.is_file() for sample in dataset):
        images = "copy"  # An export must not point into a cache.
    summary = export_dataset(
        dataset, out, format, images=images, splits=splits, overwrite=overwrite, card=card, movable=movable
    )
    return "\n".join([str(summary), *said])


def quality_card(ledger: ProjectLedger, *, with_flagged: bool = False) -> dict[str, str]:
    """The dataset card's section on quality control: its heading and its Markdown."""
    checks, counts = ledger.checks, ledger.tasks.counts()
    sample = Disagreement(*checks.of_sample())
    checked, by_author = checks.count_checked()
    lines = [
        f"A second reviewer looked at {sample.checked:,} finished images, from an evenly spread sample of "
        f"{ledger.project.settings.second_look * 100:g}%, and flagged {sample.flagged:,}. "
        f"The disagreement is {sample}, by Wilson's method, before any correction that followed."
        if sample.checked
        else "No sampled image has had a second reviewer's look, so the disagreement is not known.",
        f"Finished images that someone other than their author checked in their final form: {checked:,} of "
        f"{counts.having(*SETTLED, Status.ACCEPTED, Status.CORRECTED):,}."
        + f" Looked over by their author alone: {by_author:,}."
        * bool(by_author),
    ]
    if flagged := ledger.tasks.with_reason(*FLAGS):
        named = ", ".join(map(str, flagged[:NAMED])) + " and more" * (len(flagged) > NAMED)
        fate = "but included" if with_flagged else "and left out"
        lines.append(f"Flagged and not yet corrected, {fate}: {len(flagged):,} (tasks {named}).")
    return {"Quality control": "\n".join(f"- {line}" for line in lines)}
