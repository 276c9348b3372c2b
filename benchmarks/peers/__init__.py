"""The libraries that we are measured against, and the cache of their accuracy."""

import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.cases import Case, box
from benchmarks.peers import deeplabcut_peer, dlib_peer, menpo_peer
from landfit import load_image
from landfit.files import atomic_write
from landfit.records import Shape


@dataclass(frozen=True)
class Peers:
    """A peer's accuracy depends on neither our code nor the machine, so it is cached. Times never are."""

    cache: Path
    menpo: Path | None
    """The Python of menpofit's environment."""
    cached_only: bool = False
    deeplabcut: Path | None = None
    """The Python of DeepLabCut's environment."""

    def dlib_model(self, case: Case) -> Path | None:
        path = self.cache / f"dlib-{case.digest(dlib_peer.SETTINGS)}.dat"
        if not path.exists() and not self.cached_only:
            with tempfile.TemporaryDirectory() as folder, atomic_write(path) as stream:
                dlib_peer.train(case.train).save(f"{folder}/model")
                stream.write(Path(folder, "model").read_bytes())
        return path if path.exists() else None

    def dlib_fits(self, case: Case) -> Shape | None:
        if not (path := self.dlib_model(case)):
            return None
        predictor = dlib_peer.load(path)
        return np.array([dlib_peer.fit(predictor, load_image(row.image), box(row)) for row in case.test])

    def menpo_fits(self, case: Case, kind: str) -> Shape | None:
        name = f"menpofit-{kind}-{case.digest(menpo_peer.SETTINGS[kind])}"
        return self._fits(
            name, self.menpo, lambda python: menpo_peer.run(python, kind, case.train, case.test)[0]
        )

    def deeplabcut_fits(self, case: Case) -> Shape | None:
        def run(python: Path) -> Shape:
            return deeplabcut_peer.run(
                python, case.train, case.all_test, deeplabcut_peer.SETTINGS["epochs"]
            ).fits

        return self._fits(f"deeplabcut-{case.digest(deeplabcut_peer.SETTINGS)}", self.deeplabcut, run)

    def _fits(self, name: str, python: Path | None, run: Callable[[Path], Shape]) -> Shape | None:
        path = self.cache / f"{name}.npy"
        if not path.exists() and python and not self.cached_only:
            fits = run(python)
            with atomic_write(path) as stream:
                np.save(stream, fits)
        return np.asarray(np.load(path)) if path.exists() else None
