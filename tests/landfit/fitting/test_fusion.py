import numpy as np
import pytest

from landfit.fitting.fusion import USUAL_ERROR, Fusion, Trial
from landfit.fitting.scoring import scored
from landfit.records import Fit

TRUTH = np.zeros((3, 2))


def test_each_point_trusts_the_fitter_that_was_right_on_it():
    random = np.random.default_rng(0)

    def trial():
        sighted, refined = (
            random.normal(size=(2, 3, 2)) * np.array([[0.03, 0.003, 0.02], [0.003, 0.04, 0.003]])[..., None]
        )
        refined[2] += 0.2 * (random.random() < 0.3)  # Exact, but at times on another limb.
        return Trial(sighted, refined, TRUTH)

    fusion = Fusion.train([trial() for _ in range(200)], 200, 3)
    assert fusion.blend(TRUTH, TRUTH + 1, 100)[:, 0] == pytest.approx([1, 0, 1], abs=0.16)
    assert fusion.blend(TRUTH, TRUTH + 20, 100)[2, 0] < 1
    assert (fusion.errors < 0.01).all()


def test_with_no_trials_both_count():
    fusion = Fusion.train([], 0, 3)
    assert fusion.blend(TRUTH, TRUTH + 1, 1000) == pytest.approx(TRUTH + 0.7, abs=1e-3)
    assert fusion.errors == pytest.approx(USUAL_ERROR)


@pytest.mark.parametrize("zoom", [1, 7])
def test_one_doubtful_point_lowers_the_score_at_any_size(zoom):
    shape = zoom * np.random.default_rng(0).uniform(0, 200, (12, 2))
    sure = Fit.from_shape(shape, uncertainty=np.full(12, 1.0 * zoom))
    doubtful = sure.replace(uncertainty=zoom * np.r_[30, np.ones(11)])
    assert sure.confidence.min() > 0.99 and doubtful.confidence[0] < 0.2
    assert scored(sure, ()).score > 0.97 and scored(doubtful, ()).score < 0.3
