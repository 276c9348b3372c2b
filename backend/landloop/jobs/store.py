"""The folder that the server shares with its workers. Files in it are written once and never changed."""

import json
import uuid
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from landfit.errors import LandfitError
from landfit.files import atomic_write
from landfit.fitting.pretrained import weights

if TYPE_CHECKING:
    from landfit.models import Adaptation, Model

FORMAT = 1


class Store:
    """images/ holds what `up` added, and weights/ the backbone. The other folders are pruned."""

    def __init__(self, root: Path, *, create: bool = False) -> None:
        self.root = root.resolve()
        label = self.root / "store.json"
        if create and not label.exists():
            self.write(label.name, json.dumps({"format": FORMAT, "id": uuid.uuid4().hex[:12]}).encode())
        if not label.exists():
            raise LandfitError(f"{root} is not a workspace's store folder; start the server first.")
        try:
            found = json.loads(label.read_bytes())
            if found["format"] != FORMAT:
                raise LandfitError(f"The store {root} has format {found['format']}; upgrade Landloop.")
            self.id: str = found["id"]
        except (ValueError, KeyError, TypeError):
            raise LandfitError(f"{label} is damaged; delete it, and start the server again.") from None
        self.crops, self._weights = self.root / "crops", self.root / "weights"
        weights.look_in(self._weights)

    def path(self, name: str) -> Path:
        return self.root / name

    def write(self, name: str, content: bytes) -> None:
        with atomic_write(self.path(name)) as stream:
            stream.write(content)

    def only_file(self, folder: str) -> str:
        """The name of the one image in a folder; empty if there is none."""
        files = (file for file in self.path(folder).glob("*") if not file.name.startswith("."))
        return next((f"{folder}/{file.name}" for file in files), "")

    def save(self, model: "Model | Adaptation") -> str:
        if getattr(model, "backbone", None) and not self.has_weights:
            self.add_weights()
        name = f"models/{uuid.uuid4().hex}"
        model.save(self.path(name))
        return name

    @property
    def has_weights(self) -> bool:
        return (self._weights / weights.GRAPH).exists()

    def add_weights(self) -> None:
        """So that a worker needs no way to Hugging Face."""
        self.write(f"{self._weights.name}/{weights.GRAPH}", weights.graph_file().read_bytes())

    def model(self, name: str, *, pretrained: bool = False) -> "Model":
        """With its detector only on request, and if the store has the weights."""
        return _model(self.path(name), pretrained and self.has_weights)

    def fitting_model(self, name: str, detector: str) -> "Model":
        """A model, joined by the detector of another if that is named."""
        model = self.model(name)
        return _joined(model, self.model(detector, pretrained=True)) if detector else model

    def adaptation(self, name: str) -> "Adaptation":
        return _adaptation(self.path(name))


@lru_cache(maxsize=8)
def _model(path: Path, pretrained: bool) -> "Model":
    from landfit.models import load_model  # Commands that only read the ledger need no Numba.

    return load_model(path, pretrained=pretrained)


@lru_cache(maxsize=8)
def _joined(model: "Model", other: "Model") -> "Model":
    return model.with_detector_of(other)


@lru_cache(maxsize=128)
def _adaptation(path: Path) -> "Adaptation":
    from landfit.models import load_adaptation

    return load_adaptation(path)
