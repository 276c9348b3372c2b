import json
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from typer.testing import CliRunner

from landfit.errors import LandfitError
from landfit.formats import write_dataset
from landfit.records import Dataset, Instance
from landloop.cli.app import app
from landloop.loop.records import Scope
from landloop.simulation import Annotator, Habit, Setup, SimulationResult, simulate
from landloop.simulation.result import Look
from support.bench import open_bench, train_in
from support.squares import SCHEME, SQUARE


@pytest.fixture(scope="module")
def squares(faces):
    """Any images will do for the stand-in models."""
    return Dataset(SCHEME, tuple(replace(face, instances=(Instance.from_shape(SQUARE),)) for face in faces))


@pytest.mark.parametrize("annotated", [0, 4])
@pytest.mark.parametrize("habit", Habit)
def test_every_image_is_finished_and_models_learn_what_the_annotator_left(squares, habit, annotated):
    setup, annotator = Setup.of(squares, annotated, 12), Annotator(SCHEME, habit, pins=1)
    with (
        open_bench() as bench,
        mock.patch(
            "landloop.simulation.runs.train", lambda dataset, *_, **__: train_in(bench.world, dataset)
        ),
    ):
        outcome = simulate(setup, annotator)
    left = {task.sample.image.name: each for task, each in zip(setup.tasks, outcome.finished, strict=True)}
    assert all(annotator.error(each.shape, setup.tasks[0].instance) <= 4 for each in left.values())
    learned = {name: label for name, (label,) in bench.world.trained_on[-1].items() if name in left}
    assert all(np.array_equal(label.shape, left[name].shape) for name, label in learned.items())
    assert not all(np.array_equal(label.shape, SQUARE) for label in learned.values())
    if habit is Habit.PEERS:
        assert [len(labels) for labels in bench.world.trained_on] == ([4, 8] if annotated else [1, 2, 4, 8])
        assert outcome.looks == 1


def test_work_is_counted_per_image():
    looks = [(7, 9.0, 3, 6.0), (2, 1.0, 0, 1.0), (7, 5.0, 2, 4.0)]
    outcome = SimulationResult(
        Habit.PINS, tuple(Look(task, Scope.PROJECT, *rest) for task, *rest in looks), ()
    )
    assert (outcome.looks, outcome.drags, outcome.rounds, outcome.final_error) == (1.5, 2.5, [2, 1], 2.5)
    assert outcome.curve[0] == {"images": 1, "first_fit_error": 9, "looks": 2, "drags": 5}


def test_rows_are_taken_in_order_and_incomplete_ones_on_request(squares):
    partial = replace(squares.samples[2], instances=(Instance.from_shape([*SQUARE[:3], (np.nan, np.nan)]),))
    dataset = squares.with_samples([*squares.samples[:2], partial, *squares.samples[3:]])
    for incomplete, rows in ((False, [3, 4]), (True, [2, 3])):
        setup = Setup.of(dataset, 1, 2, skip=1, incomplete=incomplete)
        assert [task.sample for task in setup.tasks] == [dataset.samples[row] for row in rows]
    with pytest.raises(LandfitError, match="39 complete shapes, which leaves no task"):
        Setup.of(dataset, 39, 5)


def test_the_command_writes_tables_json_and_plots(faces, tmp_path):
    write_dataset(faces, tmp_path / "faces.csv")
    options = ["--scheme", "face68", "--tasks", "3", "--habit", "pins", "--threshold", "2", "--no-boxes"]
    arguments = ["simulate", str(tmp_path / "faces.csv"), *options, "-o", str(tmp_path / "effort.html")]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    found = json.loads((tmp_path / "effort.json").read_text())
    (run,) = found["runs"]
    assert (found["tasks"], found["boxes"], run["rounds"][0]) == (3, 0, 3)
    assert run["final_error"] <= 2
    assert f"{run['looks'] + run['drags']:.2f}" in result.stdout
    assert (tmp_path / "effort.html").read_text().count("image/svg+xml") == 2
