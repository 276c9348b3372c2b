"""Runs a peer's worker script in the peer's own environment."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from landfit import LandfitError

ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)


def run_worker(python: Path, script: str, job: dict[str, Any]) -> Any:
    """Gives `job` as JSON to a script of this folder, on one thread, and returns the JSON that it prints."""
    done = subprocess.run(
        [python, Path(__file__).with_name(script)],
        input=json.dumps(job),
        capture_output=True,
        text=True,
        env=os.environ | ONE_THREAD,
    )
    if done.returncode:
        raise LandfitError(f"{script} failed with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)
