"""Simulated runs as tables, JSON and plots."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from landfit.evaluation.report.document import Illustration, Report, ReportTable, Section
from landfit.evaluation.report.plots import COLOURS, legend, plot
from landloop.simulation.annotator import Annotator
from landloop.simulation.result import SimulationResult
from landloop.simulation.runs import Setup

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def simulation_report(
    name: str, setup: Setup, annotator: Annotator, results: Sequence[SimulationResult]
) -> Report:
    boxes = sum(setup.box(task) is not None for task in range(len(setup.tasks)))
    points = sum(int(each.instance.known.sum()) for each in setup.tasks) / len(setup.tasks)
    return Report(
        f"Simulated annotation of {name}",
        f"{len(setup.annotated)} shapes start annotated and {len(setup.tasks)} are to be done, {boxes} of "
        f"them with a box. The annotator accepts an error of at most {annotator.threshold:g}"
        f"{' at every point' * annotator.every_point}.",
        [
            Section("Work", [_work(results, points)]),
            Section("Learning curve", [_curve(results)], lambda: _pictures(results)),
        ],
        {
            "dataset": name,
            "method": setup.method,
            "annotated": len(setup.annotated),
            "tasks": len(setup.tasks),
            "boxes": boxes,
            "threshold": annotator.threshold,
            "every_point": annotator.every_point,
            "pins": annotator.pins,
            "retrain_growth": setup.retrain_growth,
            "drags_by_hand": points,
            "runs": [result.to_json() for result in results],
        },
    )


def _work(results: Sequence[SimulationResult], points: float) -> ReportTable:
    def row(name: str, looks: float, drags: float, rounds: int, error: float) -> list[str]:
        return [name, f"{looks:.2f}", f"{drags:.2f}", f"{looks + drags:.2f}", str(rounds), f"{error:.2f}"]

    rows = [row(each.habit, each.looks, each.drags, len(each.rounds), each.final_error) for each in results]
    return ReportTable(
        "Work per image",
        ["Habit", "Looks", "Drags", "Looks + drags", "Rounds", "Final error"],
        [*rows, row("by hand", 1, points, 1, 0)],
        "Rounds is the most times that one image was shown. The final error is the finished set's mean.",
    )


def _curve(results: Sequence[SimulationResult]) -> ReportTable:
    rows = [
        [f"{steps[0]['images']:.0f}"]
        + [f"{step['looks'] + step['drags']:.2f} ({step['first_fit_error']:.2f})" for step in steps]
        for steps in zip(*(result.curve for result in results), strict=True)
    ]
    return ReportTable(
        "Looks + drags as the work goes on",
        ["Up to image", *(result.habit for result in results)],
        rows,
        "In brackets, the median error of those images' first fits.",
    )


def _pictures(results: Sequence[SimulationResult]) -> list[Illustration]:
    def series(label: str, *parts: str) -> Callable[["Axes"], None]:
        def draw(axes: "Axes") -> None:
            for result, colour in zip(results, COLOURS, strict=False):
                points = [(step["images"], sum(step[part] for part in parts)) for step in result.curve]
                axes.plot(*zip(*points, strict=True), ".-", color=colour)
            axes.set(xlabel="Images shown", ylabel=label, xlim=(0, None), ylim=(0, None))
            legend(axes, [result.habit for result in results])

        return draw

    return [
        plot("The work that an image takes.", series("Looks + drags", "looks", "drags")),
        plot("The error of an image's first fit.", series("Median error", "first_fit_error")),
    ]
