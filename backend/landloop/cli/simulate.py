"""`landloop simulate`."""

from enum import StrEnum
from typing import Annotated

import typer

from landfit.errors import LandfitError
from landloop.cli import options as o
from landloop.cli.outputs import present, report_files
from landloop.cli.terminal import progress

commands = typer.Typer()


class HabitName(StrEnum):
    LIVE = "live"
    PINS = "pins"
    CORRECT = "correct"
    REJECT = "reject"
    PEERS = "peers"


@commands.command()
def simulate(
    dataset: o.DatasetArgument,
    output: o.ReportOption = None,
    habits: Annotated[
        list[HabitName] | None,
        typer.Option(
            "--habit",
            help="live: a refit after every drag, as in the editor. pins: drag a few points, then reject. "
            "correct: fix every bad fit. reject: only accept or reject. peers: correct, retraining only when "
            "labels double. Repeatable. Default: all.",
        ),
    ] = None,
    threshold: Annotated[
        float, typer.Option(min=0, help="The largest error that is accepted, in percent.")
    ] = 4,
    every_point: Annotated[
        bool,
        typer.Option(
            "--every-point", help="Hold each point to the threshold, in percent of the object's diagonal."
        ),
    ] = False,
    pins: Annotated[int, typer.Option(min=1, help="How many points the pins habit drags at a time.")] = 2,
    annotated: Annotated[int, typer.Option(min=0, help="How many shapes start annotated.")] = 10,
    tasks: Annotated[int, typer.Option(min=1, help="The most shapes to do after those.")] = 300,
    skip: Annotated[int, typer.Option(min=0, help="Pass over this many shapes first.")] = 0,
    split: o.SplitOption = None,
    incomplete: Annotated[
        bool, typer.Option("--keep-incomplete", help="Keep shapes that lack points.")
    ] = False,
    boxes: Annotated[bool, typer.Option(help="Give each task the dataset's box, if it has one.")] = True,
    scheme: o.SchemeOption = None,
    image_folder: o.ImageFolderOption = None,
    method: o.MethodOption = None,
    model: o.ModelOption = None,
    retrain_growth: Annotated[
        float,
        typer.Option(
            min=0, max=1, help="Retrain when this share of the labels is new. 0 follows every review, slowly."
        ),
    ] = 0.1,
    pretrained: o.PretrainedOption = True,
    as_json: o.JsonOption = False,
    overwrite: o.OverwriteOption = False,
) -> None:
    """Count the looks and drags that a dataset would cost."""
    from dataclasses import replace
    from functools import partial

    from landfit.evaluation.fits import with_names
    from landfit.formats import read_dataset
    from landfit.methods import load_method
    from landfit.models import load_model
    from landloop import simulation
    from landloop.simulation.report import simulation_report

    if not (threshold < float("inf") and retrain_growth <= 1):
        raise LandfitError("--threshold and --retrain-growth must be finite numbers.")
    files = report_files(output, overwrite, [dataset])
    start = load_model(model, pretrained=pretrained) if model else None
    method = method or (start.method if start else "aom")
    load_method(method)
    labelled = read_dataset(dataset, scheme, split, image_folder=image_folder)
    labelled = with_names(labelled, start.scheme) if start else labelled
    if start and start.scheme.points != labelled.scheme.points:
        raise LandfitError(f"The model is for the scheme {start.scheme.name}, and the dataset is not.")
    setup = simulation.Setup.of(labelled, annotated, tasks, skip=skip, incomplete=incomplete)
    setup = replace(
        setup, boxes=boxes, method=method, model=start, pretrained=pretrained, retrain_growth=retrain_growth
    )
    annotator = simulation.Annotator(setup.scheme, threshold=threshold, pins=pins, every_point=every_point)
    with progress() as show:
        outcomes = [
            simulation.simulate(setup, replace(annotator, habit=habit), partial(show, f"Simulating {habit}"))
            for habit in map(simulation.Habit, dict.fromkeys(habits or HabitName))
        ]
    present(simulation_report(dataset.name, setup, annotator, outcomes), files, as_json)
