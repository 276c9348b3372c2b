from contextlib import ExitStack
from importlib.metadata import version
from types import SimpleNamespace

import pytest

from landfit.synthetic import draw_faces
from support.deployment import running_nginx, running_postgres, running_s3, studio_behind
from support.servers import free_port


@pytest.fixture(scope="session")
def faces(tmp_path_factory):
    return draw_faces(tmp_path_factory.mktemp("faces"), 80, seed=7)


@pytest.fixture(scope="session")
def site(request, tmp_path_factory):
    """Label Studio behind nginx, on PostgreSQL and S3. The migrated database is kept for the next run."""
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    migrated = request.config.cache.mkdir("postgresql") / f"label-studio-{version('label-studio')}.sql"
    with ExitStack() as stack:
        environment = stack.enter_context(pytest.MonkeyPatch.context())
        environment.setenv("AWS_EC2_METADATA_DISABLED", "true")
        postgres = stack.enter_context(running_postgres(folder))
        s3 = stack.enter_context(running_s3(folder))
        nginx = stack.enter_context(running_nginx(folder, port))
        environment.setenv("SSL_CERT_FILE", str(nginx.certificate))
        if migrated.exists():
            postgres.client("psql", "--file", migrated).check_returncode()
        studio = stack.enter_context(studio_behind(nginx, postgres, s3, folder, port))
        if not migrated.exists():
            postgres.client("pg_dump", "--file", migrated).check_returncode()
        yield SimpleNamespace(studio=studio, nginx=nginx, s3=s3)
