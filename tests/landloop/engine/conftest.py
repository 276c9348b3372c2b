import pytest

from support.bench import open_bench


@pytest.fixture
def bench():
    with open_bench(tasks=10, annotated=12) as bench:
        yield bench


@pytest.fixture
def crowd():
    with open_bench(tasks=1, annotated=12, several=True) as bench:
        yield bench
