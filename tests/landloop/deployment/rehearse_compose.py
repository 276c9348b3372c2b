"""The compose file's commands, settings and health checks, as plain processes. It is not part of the suite:

    pytest -s tests/landloop/deployment/rehearse_compose.py

It needs root, `docker-compose`, `unshare`, `redis-server` and Debian's PostgreSQL, and no Docker engine.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

import httpx

from landfit import read_dataset
from landloop.launch.children import Child
from support.projects import LiveProject
from support.servers import Landloop, free_port
from support.videos import counting

COMPOSE = Path(__file__).parents[3] / "docker/compose.yaml"
SECRETS = (
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
    "LABEL_STUDIO_PASSWORD",
    "LABEL_STUDIO_API_KEY",
    "LANDLOOP_PASSWORD",
)
ONLY_THE_STORE = 'mount --bind "$1/workspace/store" "$1/store" && mount -t tmpfs none "$1/workspace" && shift'


def configured(folder, **variables):
    """What Compose makes of the file, with the folder's .env and these variables over it."""
    command = [
        "docker-compose",
        "--file",
        COMPOSE,
        "--env-file",
        folder / ".env",
        "config",
        "--format",
        "json",
    ]
    return subprocess.run(
        command, env={"PATH": os.environ["PATH"], **variables}, capture_output=True, text=True
    )


def on_this_machine(services, folder):
    """Each service's name becomes loopback, each port a free one, and each volume a folder."""
    ports = {str(port): str(free_port()) for port in (5432, 6379, 8080, 9090)}

    def moved(text):
        text = re.sub(rf"\b({'|'.join(services)}|localhost)(?=:\d|$)", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda found: ports[found[0]], text)
        return re.sub(r"^/(workspace|store|label-studio|weights)$", rf"{folder}/\1", text)

    def arguments(words):
        return [*words[:2], *map(moved, words[2:])]

    return {
        name: {
            "command": arguments(service.get("command") or []),
            "environment": {key: moved(value) for key, value in service["environment"].items()},
            "health": arguments(service["healthcheck"]["test"][1:]),
        }
        for name, service in services.items()
    }, ports


def postgres(service, port, folder):
    """What the image's entry point does with its settings."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    shutil.chown(folder, "postgres")
    user, password = (service["environment"][f"POSTGRES_{name}"] for name in ("USER", "PASSWORD"))
    (folder / "password").write_text(password)
    as_postgres = ["setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups"]
    options = ["-D", folder / "data", "-U", user, "--pwfile", folder / "password", "-A", "scram-sha-256"]
    subprocess.run([*as_postgres, programs / "initdb", *options], check=True, cwd=folder)
    server = [*as_postgres, programs / "postgres"]
    creation = f"CREATE DATABASE {user}"
    subprocess.run([*server, "--single", *options[:2], "postgres"], input=creation, text=True, check=True)
    return [*server, *options[:2], "-h", "127.0.0.1", "-p", port, "-k", folder]


def test_the_compose_file_runs_the_loop(tmp_path, faces):
    (images := tmp_path / 'my "photos" #1').mkdir()
    configure = [sys.executable, shutil.copy(COMPOSE.with_name("configure.py"), tmp_path), images]
    subprocess.run(configure, check=True)
    variables = dict(line.split("=") for line in (tmp_path / ".env").read_text().splitlines())
    for name in SECRETS:
        assert name in configured(tmp_path, **{name: ""}).stderr, "There is no default."
    backend = json.loads(configured(tmp_path).stdout)["services"]["backend"]
    assert not backend["environment"]["LANDLOOP_WEIGHTS"]

    Landloop(tmp_path).run("weights", tmp_path / "weights")
    subprocess.run([*configure, "--weights", tmp_path / "weights"], check=True)
    services = json.loads(configured(tmp_path).stdout)["services"]
    mounts = {each["target"]: each["source"] for each in services["backend"]["volumes"]}
    assert (mounts["/images"], mounts["/weights"]) == (str(images), str(tmp_path / "weights"))
    assert services["postgres"]["environment"]["POSTGRES_PASSWORD"] == variables["POSTGRES_PASSWORD"]
    services, ports = on_this_machine(services, tmp_path)
    (tmp_path / "store").mkdir()
    bare = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    bare |= {"HF_HUB_OFFLINE": "1", "PYTHONPATH": os.environ.get("PYTHONPATH", "")}  # A closed network.

    with ExitStack() as stack:
        database = Path(stack.enter_context(TemporaryDirectory()))
        services["postgres"]["command"] = postgres(services["postgres"], ports["5432"], database)
        services["redis"]["command"] += ["--bind", "127.0.0.1"]
        confined = ["unshare", "--mount", "sh", "-c", f'{ONLY_THE_STORE} && exec "$@"', "sh", str(tmp_path)]
        services["worker"]["command"][:0] = confined
        for name in ("postgres", "redis", "label-studio", "backend", "worker", "worker"):
            service, environment = services[name], bare | services[name]["environment"]
            with mock.patch.dict(os.environ, environment, clear=True):
                child = stack.enter_context(Child(name, service["command"], tmp_path / "logs"))
            check = {"args": service["health"], "env": environment, "capture_output": True}
            child.wait_until(lambda check=check: subprocess.run(**check).returncode == 0, 900)
        seen = subprocess.run(
            [*confined, "ls", "-A", tmp_path / "workspace"], capture_output=True, check=True
        )
        assert not seen.stdout, "A worker sees nothing of the workspace but the store."

        landloop = Landloop(tmp_path, **services["backend"]["environment"])
        project = LiveProject.create(landloop, faces, new=6)
        project.wait_for(workers=2)
        print(landloop.run("doctor").stdout)
        assert httpx.post(f"{project.workspace.access.backend_url}/webhook", json={}).status_code == 401
        annotator = project.annotator()
        pinned = annotator.next()
        pinned.drag_worst(project.truth(pinned).shape, 3).reject()
        fits = {(task := annotator.wait_for_next().submit()).id: task.fit for _ in range(6)}
        assert fits[pinned.id] != pinned.fit
        project.wait_for(finished=True, trained_on=12)
        landloop.run("export", tmp_path / "dataset", "--to", "coco", "--images", "copy", "--overwrite")
        assert [
            each.image.is_relative_to(tmp_path / "dataset") for each in read_dataset(tmp_path / "dataset")
        ] == [True] * 6
        assert project.workspace.store.has_weights

        landloop.run("prelabel", counting(images / "clip.mp4").parent, "--frames", 3, "--no-wait")
        assert project.ledger.tasks.counts().total == 9
    assert not (tmp_path / "label-studio/label_studio.sqlite3").exists()
    for log in (tmp_path / "logs").iterdir():
        assert not [name for name in SECRETS if variables[name] in log.read_text()], log
