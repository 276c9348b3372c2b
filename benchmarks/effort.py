"""Counts the simulated annotator's work, and prints the effort tables of docs/performance.md."""

import argparse
import multiprocessing
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.__main__ import existing
from benchmarks.cases import read_rows, truth
from benchmarks.scaling import _repeated
from benchmarks.tables import rewrite, table
from benchmarks.timing import duration, seconds
from landfit import Dataset, LandfitError, load_model
from landfit.metrics import object_size, shape_error
from landfit.records import Instance
from landloop.export.refining import refine
from landloop.loop.training import LONGEST_BURST_SECONDS
from landloop.simulation import Annotator, Habit, Setup, SimulationResult, simulate
from landloop.simulation.project import SimulatedProject

ANNOTATED, TASKS = 10, 300
HARD_TASKS = 200
FACES, LIVE_FACES = ("wild68", "muct76"), ("wild68", "hard68")
ANIMALS, MISPLACED = ("mouse17", "tiger12"), 5
"""On these, no point may be left further off than this, in percent of the object's diagonal."""
NOISE = 2.0
"""Added to each coordinate of the true shapes before they are refined, in percent."""
LABELS = (2000, 20_000)


class Run(NamedTuple):
    source: str
    habit: Habit = Habit.PINS
    threshold: float = 4
    boxes: bool = True
    incomplete: bool = False
    starter: bool = False
    """Start from the starter model, and from no labels."""
    pretrained: bool = False
    """With detectors a run takes ten times as long, so only the editor's main runs have them."""

    def setup(self, data: Path, most: int = TASKS) -> Setup:
        rows = read_rows(data, self.source, None if self.source in ("hard68", *ANIMALS) else "train")
        tasks = min(most, HARD_TASKS) if self.source == "hard68" else most
        setup = replace(
            Setup.of(rows, ANNOTATED, tasks, incomplete=self.incomplete),
            boxes=self.boxes,
            pretrained=self.pretrained,
        )
        return replace(setup, annotated=(), model=load_model(setup.scheme.name)) if self.starter else setup

    def simulate(self, data: Path, most: int = TASKS) -> SimulationResult:
        setup, strict = self.setup(data, most), self.source in ANIMALS
        outcome = simulate(setup, Annotator(setup.scheme, self.habit, self.threshold, every_point=strict))
        print(*self, *_cells(outcome), file=sys.stderr)
        return outcome


HABITS = [Run(source, habit) for source in FACES for habit in Habit]
LIVE = {
    **{Run(source, Habit.LIVE, pretrained=True): "Mean error at most 4" for source in LIVE_FACES},
    **{Run(source, Habit.LIVE, 3): "Mean error at most 3, no detector" for source in LIVE_FACES},
    **{
        Run(source, Habit.LIVE, MISPLACED, False, True, pretrained=True): "No point misplaced"
        for source in ANIMALS
    },
}
BESIDE_LIVE = [run._replace(habit=Habit.PINS) for run in LIVE]
VARIANTS = {
    **{Run(source, threshold=3): "A threshold of 3" for source in FACES},
    **{Run(source, boxes=False): "No boxes" for source in FACES},
    Run("muct76", incomplete=True): "Incomplete rows kept",
}
REJECTIONS = [
    Run(source, Habit.REJECT, boxes=boxes, starter=starter)
    for source in ("hard68", "wild68")
    for starter in (True, False)
    for boxes in (False, True)
]
WORSE, ANOTHER_OBJECT = 1.1, 50
"""A return is worse with this many times the least error before it. With such an error, it is elsewhere."""
SECTIONS = ("effort-live", "effort", "effort-variants", "effort-rejections", "refining", "retraining")
COLUMNS = ["Looks", "Drags", "Looks + drags", "Final error"]


def _cells(outcome: SimulationResult) -> list[str]:
    values = outcome.looks, outcome.drags, outcome.looks + outcome.drags, outcome.final_error
    return [f"{value:.2f}" for value in values]


def habits(outcomes: dict[Run, SimulationResult]) -> str:
    rows = [[run.source, run.habit, *_cells(outcomes[run])] for run in HABITS]
    return table(["Set", "Habit", *COLUMNS], rows)


def live(outcomes: dict[Run, SimulationResult]) -> str:
    rows = [
        [run.source, until, each.habit, *_cells(outcomes[each])]
        for (run, until), beside in zip(LIVE.items(), BESIDE_LIVE, strict=True)
        for each in (run, beside)
    ]
    return table(["Set", "Until", "Habit", *COLUMNS], rows)


def variants(outcomes: dict[Run, SimulationResult]) -> str:
    rows = [[run.source, name, *_cells(outcomes[run])] for run, name in VARIANTS.items()]
    return table(["Set", "Change", *COLUMNS], rows)


def rejections(outcomes: dict[Run, SimulationResult]) -> str:
    rows = []
    for run in REJECTIONS:
        errors = [[look.shown_error for look in looks] for looks in outcomes[run].by_image]
        returns = np.array(
            [(each[turn], min(each[:turn])) for each in errors for turn in range(1, len(each))]
        )
        now, before = returns[np.isfinite(returns[:, 1])].T
        worse, moved = (
            100 * np.mean(now > WORSE * before),
            np.sum((now > ANOTHER_OBJECT) & (before < ANOTHER_OBJECT)),
        )
        start = ("starter" if run.starter else f"{ANNOTATED} labels") + ", boxes" * run.boxes
        rows.append(
            [
                run.source,
                start,
                str(len(now)),
                f"{worse:.1f}%",
                str(moved),
                f"{np.mean(now <= run.threshold):.1%}",
                _cells(outcomes[run])[2],
            ]
        )
    header = ["Set", "Start", "Returns", "Worse", "To a bystander", "Accepted", "Looks + drags"]
    return table(header, rows)


def refining(setup: Setup, outcome: SimulationResult) -> str:
    """The error of a finished set, and of noisy true shapes, before and after `export --refine`."""
    true = Dataset(setup.scheme, tuple(replace(row, instances=(shape,)) for row, shape in setup.tasks))
    random = np.random.default_rng(0)
    noisy = [
        Instance.from_shape(random.normal(shape, NOISE / 100 * object_size(shape, true.scheme)), placed=False)
        for shape in map(truth, true)
    ]

    def error(labels: Dataset) -> str:
        pairs = zip(labels, true, strict=True)
        return f"{np.mean([shape_error(truth(label), truth(row), true.scheme) for label, row in pairs]):.2f}"

    rows = []
    for name, shapes in {
        "As the loop finished them": outcome.finished,
        "The truth with noise": noisy,
    }.items():
        labels = true.with_samples(
            replace(row, instances=(each,)) for row, each in zip(true, shapes, strict=True)
        )
        with tempfile.TemporaryDirectory() as folder:
            project = _project_with(labels, Path(folder))
            project.work()
            refined, report = refine(project.store, project.ledger, labels)
        large = sum(move.large for move in report.moves)
        rows.append([name, str(len(report.moves) - large), str(large), error(labels), error(refined)])
    return table(["Labels", "Refined", "Only listed", "Error before", "Error after"], rows)


def retraining(data: Path) -> str:
    few, many = (_retrain_seconds(read_rows(data, "wild68", "train"), count) for count in LABELS)
    rows = [
        [name, duration(first), duration(second), f"{second / first:.2f}"]
        for name, first, second in zip(("Full, reading every image", "Quick"), few, many, strict=True)
    ]
    return table(["Retrain", *(f"{count:,} labels" for count in LABELS), "Ratio"], rows)


def _retrain_seconds(rows: Dataset, count: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        project = _project_with(_repeated(rows, count, Path(folder)), Path(folder, "store"))
        full = seconds(project.work)
        project.add_label("one more", rows.samples[0])
        project.now += LONGEST_BURST_SECONDS
        return full, seconds(project.work)


def _project_with(labels: Dataset, folder: Path) -> SimulatedProject:
    project = SimulatedProject(folder, labels.scheme, pretrained=False)
    with project.ledger.db.transaction():
        for index, sample in enumerate(labels):
            project.add_label(str(index), sample)
    return project


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.effort", description=__doc__)
    add = parser.add_argument
    add("data", type=existing, help="the folder that holds wild68, hard68, muct76, mouse17 and tiger12")
    add("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the tables to make")
    add("--tasks", type=int, default=TASKS, help="the most images to do in a run")
    add("--processes", type=int, default=2, help="how many runs go side by side")
    add("--write", type=existing, metavar="PAGE", help="also put each table between its markers in PAGE")
    options = parser.parse_args()

    def show(name: str, text: str) -> None:
        print(f"## {name}\n\n{text}\n", flush=True)
        if options.write:
            rewrite(options.write, name, text)

    tables = {
        "effort-live": (live, [*LIVE, *BESIDE_LIVE]),
        "effort": (habits, HABITS),
        "effort-variants": (variants, VARIANTS),
        "effort-rejections": (rejections, REJECTIONS),
    }
    tables = {name: each for name, each in tables.items() if name in options.only}
    refined = Run("muct76")
    needed = [
        *(run for _, runs in tables.values() for run in runs),
        *[refined] * ("refining" in options.only),
    ]
    with ProcessPoolExecutor(options.processes, multiprocessing.get_context("spawn")) as pool:
        started = {
            run: pool.submit(run.simulate, options.data, options.tasks) for run in dict.fromkeys(needed)
        }
        for name, (tabulate, runs) in tables.items():
            show(name, tabulate({run: started[run].result() for run in runs}))
        if "refining" in options.only:
            show("refining", refining(refined.setup(options.data, options.tasks), started[refined].result()))
        if "retraining" in options.only:
            show("retraining", retraining(options.data))


if __name__ == "__main__":
    try:
        main()
    except LandfitError as error:
        sys.exit(str(error))
