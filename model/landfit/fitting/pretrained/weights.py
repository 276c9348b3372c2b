"""Where the backbone comes from: Hugging Face or a folder, and then a graph that is built once and cached."""

import hashlib
import logging
import os
from pathlib import Path

from platformdirs import user_cache_path

from landfit.errors import WeightsError
from landfit.files import atomic_write

REPOSITORY, REVISION, FILE = (
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "model.safetensors",
)
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
BACKBONE = f"{REPOSITORY}@{REVISION}"
"""What a model file says that it needs."""
GRAPH = f"dinov2-small-{REVISION[:8]}-1.onnx"
"""Its last number changes with `graph.build_graph`."""
FOLDER_VARIABLE, SWITCH_VARIABLE = "LANDLOOP_WEIGHTS", "LANDLOOP_PRETRAINED"
ANSWER_SECONDS = 8
ADVICE = (
    f"Let this machine reach Hugging Face once, or put {FILE} of {REPOSITORY} in a folder "
    f"and name that in {FOLDER_VARIABLE}."
)

log = logging.getLogger(__name__)
_folders: dict[Path, None] = {}


def look_in(folder: Path) -> None:
    """From now on, this process also takes the graph from there."""
    _folders[folder] = None


def wanted() -> bool:
    return os.environ.get(SWITCH_VARIABLE, "").lower() not in ("0", "false", "no", "off")


def can_pretrain(consequence: str) -> bool:
    """Whether the weights are wanted and can be had. If they can't, one line says so and what follows."""
    try:
        return wanted() and bool(graph_file())
    except WeightsError as error:
        log.warning("%s %s", error, consequence)
        return False


def graph_file() -> Path:
    """The backbone's graph, from the named folder or the cache. The first call may download and build it."""
    named = os.environ.get(FOLDER_VARIABLE)
    for folder in filter(None, (named, *_folders)):
        if Path(folder, GRAPH).is_file():
            return Path(folder, GRAPH)
    cached = user_cache_path("landloop") / GRAPH
    if not cached.is_file():
        from landfit.fitting.pretrained.graph import build_graph

        try:
            graph = build_graph(_verified(Path(named, FILE) if named else _download()))
            with atomic_write(cached) as stream:
                stream.write(graph)
        except OSError as error:
            raise _lacking(f"{error.filename}: {error.strerror}") from error
    return cached


def _download() -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    try:
        if not try_to_load_from_cache(REPOSITORY, FILE, revision=REVISION):
            # The download itself would try again for minutes, behind a firewall that drops what we send.
            get_hf_file_metadata(hf_hub_url(REPOSITORY, FILE, revision=REVISION), timeout=ANSWER_SECONDS)
        return Path(hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # The hub's own errors and those of its HTTP client have no common class.
        raise _lacking(f"the download failed with {type(error).__name__}") from error


def _verified(weights: Path) -> Path:
    with weights.open("rb") as stream:
        if hashlib.file_digest(stream, "sha256").hexdigest() != SHA256:
            raise _lacking(f"{weights} is damaged, or is another model")
    return weights


def _lacking(cause: str) -> WeightsError:
    return WeightsError(f"The pretrained weights can't be had ({cause}). {ADVICE}")
