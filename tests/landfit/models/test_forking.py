import os

import numpy as np
import pytest

from landfit.errors import ImageError, LandfitError
from landfit.models import fit_samples
from landfit.models.batch import call_inherited, forked
from landfit.records import Sample


def test_processes_give_what_threads_give(model, strangers, tmp_path):
    samples = [*strangers.samples[:7], Sample(tmp_path / "gone.png"), *strangers.samples[7:]]
    ours, theirs = (list(fit_samples(model, samples, fork=fork)) for fork in (True, False))
    assert [each.sample.image for each in ours] == [each.image for each in samples]
    assert isinstance(ours.pop(7).error, ImageError) and theirs.pop(7).error
    np.testing.assert_array_equal(
        *([each.sample.instances[0].shape for each in side] for side in (ours, theirs))
    )


def test_a_process_that_dies_is_reported():
    with pytest.raises(LandfitError, match="process was ended"), forked(os._exit) as pool:
        pool.submit(call_inherited, 1).result()
