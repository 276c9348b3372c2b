import numpy as np
import pytest

from landfit.fitting.initialising.networks import DAMPING, OUTPUTS, QUANTUM, predict, train_network

HIDDEN = 24


def test_a_network_learns_a_move_and_the_direction_in_which_it_is_unsure():
    """The input shows the move in x, folded so that no linear map finds it, and nothing of that in y."""
    random = np.random.default_rng(0)
    seen = random.uniform(-2, 2, 8000)
    moves = np.c_[abs(seen) - 1 + random.normal(size=8000) * 0.2, random.normal(size=8000)].astype(np.float32)
    inputs = np.c_[np.rint(seen / QUANTUM), 0 * seen].astype(np.int8)
    first, second = random.normal(size=(HIDDEN, 2)), random.normal(size=(OUTPUTS, HIDDEN)) * 0.1
    batches = random.integers(8000, size=(800, 64)).astype(np.int32)
    layers = train_network(inputs, moves, batches, 0.02, 0.0, np.float32(first), np.float32(second))
    asked, tiled = np.float32([-1.5, 0.4, 1.8]), [np.tile(layer.T, (3, 1, 1)).copy() for layer in layers]
    terms = predict(
        asked[:, None].copy(), np.zeros((3, 1), np.float32), np.zeros(0), *tiled, np.zeros((1, 2))
    )
    precision = terms[:, 0] - DAMPING + 1
    assert terms[:, 3] / precision == pytest.approx(abs(asked) - 1, abs=0.1)
    assert precision == pytest.approx([1 / 0.2**2] * 3, rel=0.6)
    assert (terms[:, 2] < 1).all()
