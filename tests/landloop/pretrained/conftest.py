"""These tests use the real weights, and skip where those can't be had."""

import pytest

from landfit.errors import WeightsError
from landfit.fitting.pretrained.weights import SWITCH_VARIABLE, graph_file


@pytest.fixture(scope="session")
def graph():
    try:
        return graph_file()
    except WeightsError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module", autouse=True)
def _pretrained():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(SWITCH_VARIABLE)
        yield
