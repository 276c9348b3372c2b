"""These tests use the real weights, and skip where those can't be had."""

import pytest

from landfit.fitting.pretrained.weights import SWITCH_VARIABLE


@pytest.fixture(scope="module", autouse=True)
def _pretrained():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(SWITCH_VARIABLE)
        yield
