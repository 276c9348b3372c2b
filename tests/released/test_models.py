"""Models and adaptations as earlier releases wrote them; `models/record.py` made them."""

import json
from pathlib import Path

import numpy as np
import pytest

from landfit.models import METHODS, load_adaptation, load_model

FOLDER = Path(__file__).with_name("models")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("version", ["format1", "format2"])
def test_an_old_file_opens_whole_and_fits_as_it_did(version, method, tmp_path):
    then = json.loads((FOLDER / version / "fits.json").read_text())[method]
    model = load_model(FOLDER / version / f"{method}.landmodel")
    adaptation = load_adaptation(FOLDER / version / f"{method}.adaptation")
    assert (model.scheme.name, model.method, model.label_count) == ("face6", method, 3)
    assert model.fitter.correction and adaptation.label_count == 1

    model.save(tmp_path / "model")
    adaptation.save(tmp_path / "adaptation")
    for each, own in (
        (model, adaptation),
        (load_model(tmp_path / "model"), load_adaptation(tmp_path / "adaptation")),
    ):
        for name, fit in (
            ("plain", each.fit(FOLDER / "face.jpg")),
            ("adapted", each.fit(FOLDER / "face.jpg", adaptation=own)),
        ):
            # Stasm searches in whole steps, so rounding alone can move a point by a quarter of a pixel.
            limit = 1 if version == "format1" else 0.5 if method == "stasm" else 0.25
            assert np.linalg.norm(fit.shape - then[name], axis=1).max() < limit


@pytest.mark.parametrize(
    ("method", "sizes"), [("aom", (130, 220)), ("aom-holistic", (24, 44, 80)), ("clm", ())]
)
def test_an_adaptation_of_version_1_gains_the_sizes_of_its_day(method, sizes):
    summary = load_adaptation(FOLDER / "format1" / f"{method}.adaptation").summary
    assert summary.sizes == sizes and len(summary.summaries) == len(sizes)
