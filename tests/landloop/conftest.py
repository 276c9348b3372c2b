import shutil
from importlib.metadata import version

import pytest

from landfit.errors import WeightsError
from landfit.fitting.pretrained.weights import graph_file
from landfit.synthetic import draw_faces
from landloop.workspace import Workspace
from support.servers import Landloop, migrate_studio, running_redis, running_studio


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    """Forty drawn faces of ten people, with their true shapes."""
    return draw_faces(tmp_path_factory.mktemp("faces"), 40, seed=7)


@pytest.fixture(scope="session")
def graph():
    try:
        return graph_file()
    except WeightsError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def studio_database(request):
    """A migrated, empty Label Studio data folder."""
    pytest.importorskip("label_studio", reason="Label Studio is not installed")
    folder = request.config.cache.mkdir(f"label-studio-{version('label-studio')}")
    if not (folder / "ready").exists():
        migrate_studio(folder / "data")
        (folder / "ready").touch()
    return folder / "data"


@pytest.fixture(scope="session")
def studio_home(tmp_path_factory, studio_database):
    """The workspace of a running Label Studio, which the tests use as someone's existing server."""
    home = Workspace(tmp_path_factory.mktemp("studio"), create=True)
    shutil.copytree(studio_database, home.root / "label-studio")
    with running_studio(home):
        yield home


@pytest.fixture(scope="session")
def studio(studio_home):
    return studio_home.studio()


@pytest.fixture(scope="session")
def redis_url():
    with running_redis() as redis:
        yield redis.url


@pytest.fixture
def landloop(tmp_path, studio_home):
    """The command line, pointed at the shared Label Studio."""
    access = studio_home.access
    return Landloop(tmp_path, LABEL_STUDIO_URL=access.studio_url, LABEL_STUDIO_API_KEY=access.studio_token)


@pytest.fixture
def landloop_alone(tmp_path, studio_database):
    """The command line with a Label Studio of its own."""
    alone = Landloop(tmp_path)
    shutil.copytree(studio_database, alone.workspace / "label-studio")
    return alone
