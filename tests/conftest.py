import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# A detector takes half a minute to train, so only the tests of it have one.
os.environ["LANDLOOP_PRETRAINED"] = "0"
collect_ignore = ["deployment"]  # Slow, and run by tests/deployment/run.


def pytest_itemcollected(item):
    if "studio_database" in item.fixturenames:
        item.add_marker("studio")


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return folder
