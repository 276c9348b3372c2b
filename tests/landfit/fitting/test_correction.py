import numpy as np

from landfit.fitting import deformable
from landfit.fitting.correction import Correction
from landfit.fitting.initialising import initialiser
from landfit.fitting.pixels.pyramid import Pyramid
from landfit.models import load_model, train
from support.patterns import POINTS, bent, bent_dataset, crops_and_shapes, gap


def test_a_steady_shrinkage_toward_the_mean_is_undone(tmp_path):
    crops, shapes = crops_and_shapes(bent_dataset(tmp_path, 60))

    def shrunk(shape):
        return (shape + shapes.pose_of(shape).apply(shapes.mean)) / 2

    learned = Correction.train(crops, [shrunk(crop.shape) for crop in crops], shapes)
    image, truth = bent(1.2j, bend=5 - 5j)
    assert gap(learned.applied(Pyramid.of(image), shrunk(truth), shapes), truth) < 0.5 * gap(
        shrunk(truth), truth
    )


def test_a_model_of_many_shapes_grows_and_is_stored_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(deformable, "MIN_CROPS", 8)
    monkeypatch.setattr(initialiser, "LARGE_CROPS", 8)
    model, (image, truth) = train(bent_dataset(tmp_path, 8, POINTS)), bent(bend=3)
    model.save(tmp_path / "model")
    assert model.fitter.correction
    assert model.fitter.initialiser.stages[-1].first.shape[-1] == initialiser.LARGE.hidden
    np.testing.assert_array_equal(load_model(tmp_path / "model").fit(image).shape, model.fit(image).shape)
    assert gap(model.fit(image).shape, truth) < 0.5
