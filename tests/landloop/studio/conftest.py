import pytest

from support.mock_studio import mock_studio


@pytest.fixture
def mock(monkeypatch):
    """A stand-in for Label Studio. The pauses between tries are short."""
    monkeypatch.setattr("landloop.studio.retrying.FIRST_PAUSE", 0.002)
    monkeypatch.setattr("landloop.studio.retrying.PATIENCE_SECONDS", 1.0)
    monkeypatch.setattr("landloop.studio.retrying._given_up", set())
    with mock_studio() as server:
        yield server
