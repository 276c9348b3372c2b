from dataclasses import replace

import numpy as np
import pytest

from landfit.errors import LandfitError
from landfit.formats import MODEL_LABELLED
from landfit.metrics import object_size, shape_error
from landfit.records import Instance
from landfit.synthetic import draw_faces
from landloop.export.refining import FEWEST_IMAGES, refine
from landloop.simulation.project import SimulatedProject

PLACED, ABSENT = 5, 9
STRANGER, UNREVIEWED, MISPLACED, LOST = range(4)


@pytest.fixture(scope="module")
def true(tmp_path_factory):
    return draw_faces(tmp_path_factory.mktemp("faces"), 32, seed=3, people=4)


@pytest.fixture(scope="module")
def noisy(true):
    random, samples = np.random.default_rng(0), []
    for index, sample in enumerate(true):
        shape = sample.instances[0].shape
        size = object_size(shape, true.scheme)
        shape = random.normal(shape, 0.02 * size)
        shape[ABSENT] = np.nan
        shape[30] += size * (index == MISPLACED)
        instance = Instance.from_shape(shape).replace(placed=np.arange(68) == PLACED)
        fields = {STRANGER: {"person": "stranger"}, UNREVIEWED: {"made_by": MODEL_LABELLED}}.get(index, {})
        samples.append(
            replace(sample, instances=(instance,), fields={**sample.fields, "made_by": "accepted", **fields})
        )
    return true.with_samples(samples)


@pytest.fixture(scope="module")
def result(tmp_path_factory, noisy):
    desk = SimulatedProject(tmp_path_factory.mktemp("store"), noisy.scheme)
    for sample in noisy:
        desk.add_label(sample.name, sample)
    desk.work()
    samples = list(noisy)
    samples[LOST] = replace(samples[LOST], image=samples[LOST].image.with_name("gone.jpg"))
    return refine(desk.store, desk.ledger, noisy.with_samples(samples))


def shapes(dataset):
    return np.array([sample.instances[0].shape for sample in dataset])


def test_noisy_labels_come_closer_to_the_truth(true, noisy, result):
    def error(labels):
        pairs = zip(shapes(labels)[LOST + 1 :], shapes(true)[LOST + 1 :], strict=True)
        return np.mean([shape_error(label, truth, true.scheme) for label, truth in pairs])

    assert error(result[0]) < 0.9 * error(noisy)


def test_placed_and_absent_points_stay(noisy, result):
    np.testing.assert_array_equal(shapes(result[0])[:, [PLACED, ABSENT]], shapes(noisy)[:, [PLACED, ABSENT]])


def test_only_what_moved_is_marked_as_refined(noisy, result):
    moved = np.nanmax(np.abs(shapes(result[0]) - shapes(noisy)), axis=(1, 2)) > 0
    assert [sample.fields["made_by"] == "accepted-refined" for sample in result[0]] == moved.tolist()
    assert not moved[[STRANGER, UNREVIEWED, MISPLACED, LOST]].any()
    assert f"Refined {moved.sum()} of 32 images" in str(result[1])
    assert "Passed over 3" in str(result[1])


def test_a_large_move_is_listed_with_its_point(noisy, result):
    line = next(line for line in str(result[1]).splitlines() if noisy.samples[MISPLACED].name in line)
    assert line.endswith(noisy.scheme.points[30])


def test_refining_needs_a_model(tmp_path, noisy):
    desk = SimulatedProject(tmp_path, noisy.scheme)
    with pytest.raises(LandfitError, match="no model to refine with"):
        refine(desk.store, desk.ledger, noisy)


def test_flagged_shapes_do_not_count_toward_a_persons_model(tmp_path, noisy):
    desk = SimulatedProject(tmp_path, noisy.scheme)
    desk.add_label("one", noisy.samples[0])
    desk.work()
    own = noisy.with_samples(
        [each for each in noisy if each.fields["person"] == noisy.samples[-1].fields["person"]][
            -FEWEST_IMAGES:
        ]
    )
    assert len(refine(desk.store, desk.ledger, own)[1].moves) == FEWEST_IMAGES
    first, *others = own
    flagged = own.with_samples([replace(first, fields={**first.fields, "flag": "flagged"}), *others])
    assert not refine(desk.store, desk.ledger, flagged)[1].moves
