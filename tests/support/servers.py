"""Real Label Studio, Redis and Landloop processes for the end-to-end tests."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from landloop.launch import programs
from landloop.launch.children import Child
from landloop.studio.client import answers

LANDLOOP = [sys.executable, "-m", "landloop"]
STOCK_USER, STOCK_PASSWORD, STOCK_TOKEN = "stock@landloop.test", "a-test-password", "0123456789abcdef" * 2
_INHERITED = ("LABEL_STUDIO_", "LANDLOOP_", "REDIS_URL")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, what, seconds=120):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.2)
    return found


def require(program):
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


def migrate_studio(folder, program="landloop.launch.studio_main"):
    """Make an empty Label Studio database, which tests copy. Returns what `program` printed."""
    quiet = {"LABEL_STUDIO_BASE_DATA_DIR": str(folder), "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": ""}
    command = [sys.executable, "-m", program, "version"]
    return subprocess.run(command, env=os.environ | quiet, check=True, capture_output=True).stdout


@contextmanager
def running_studio(workspace, port=None):
    """A workspace's own Label Studio, without the rest of `up`."""
    with programs.label_studio(workspace, "127.0.0.1", port or free_port()) as child:
        child.wait_until(lambda: answers(workspace.access.studio_url), 600)
        yield child


@contextmanager
def running_stock_studio(folder, port, settings, environment=None):
    """Label Studio as its makers ship it, with its data in `folder / "data"`, and without telemetry."""
    settings = {
        "BASE_DATA_DIR": str(folder / "data"),
        "USERNAME": STOCK_USER,
        "PASSWORD": STOCK_PASSWORD,
        "USER_TOKEN": STOCK_TOKEN,
        "ML_BLOCK_LOCAL_IP": "false",
        "SSRF_PROTECTION_ENABLED": "false",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
    } | settings
    command = [sys.executable, "-m", "label_studio.server", "start", "--no-browser"]
    command += ["--enable-legacy-api-token", "--internal-host", "127.0.0.1", "--port", str(port)]
    environment = {f"LABEL_STUDIO_{name}": value for name, value in settings.items()} | (environment or {})
    with Child("Label Studio", command, folder, environment) as child:
        child.url = f"http://127.0.0.1:{port}"
        child.wait_until(lambda: answers(child.url), 600)
        yield child


@contextmanager
def running_redis():
    require("redis-server")
    with TemporaryDirectory() as folder:
        address = Path(folder) / "redis"
        with programs.redis_server(address, Path(folder)) as child:
            child.wait_until(address.exists, 30)
            child.url = f"unix://{address}"
            yield child


class Landloop:
    """The command line, on one workspace."""

    def __init__(self, folder, **environment):
        self.folder = folder
        self.workspace = folder / "workspace"
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_INHERITED)}
        own = {"LANDLOOP_WORKSPACE": str(self.workspace), "LANDLOOP_GRACE_SECONDS": "2"}
        self.environment = inherited | own | {"LANDLOOP_PRETRAINED": "0"} | environment

    def run(self, *arguments, check=True, **environment):
        command = [*LANDLOOP, *map(str, arguments)]
        done = subprocess.run(
            command,
            env=self.environment | environment,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def error(self, *arguments, **environment):
        """The sentence with which a command fails."""
        done = self.run(*arguments, check=False, **environment)
        assert done.returncode == 1, done.stdout + done.stderr
        return done.stderr.strip().splitlines()[-1]

    def status(self, *arguments):
        return json.loads(self.run("status", "--json", *arguments).stdout)

    @contextmanager
    def running(self, *arguments, ready=""):
        """A command that runs until Ctrl+C, from when it has printed `ready`. Its output is in `.log`."""
        log = self.folder / f"{arguments[0]}-{time.monotonic_ns()}.log"
        with log.open("w") as output:
            command = [*LANDLOOP, *map(str, arguments)]
            process = subprocess.Popen(
                command, env=self.environment, cwd=self.folder, stdout=output, stderr=output
            )
        process.log = log
        try:
            wait_for(lambda: ready in log.read_text() or process.poll() is not None, ready, 900)
            assert process.poll() is None, log.read_text()
            yield process
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(60)
            finally:
                process.kill()
                print(log.read_text())
        assert "Traceback" not in log.read_text()

    def up(self, *arguments):
        return self.running("up", *arguments, "--no-browser", ready="Ctrl+C")

    def serve(self, *arguments, port=None):
        return self.running("serve", "--port", port or free_port(), *arguments, ready="Serving at")
