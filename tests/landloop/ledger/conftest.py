import pytest

from landloop.ledger import ProjectSettings
from landloop.studio.config import label_config
from landloop.workspace import Workspace
from support.squares import SCHEME


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace", create=True)


@pytest.fixture
def ledger(workspace):
    settings = ProjectSettings(created_at="then")
    return workspace.ledger.save_project(1, "Squares", SCHEME, label_config(SCHEME), settings)
