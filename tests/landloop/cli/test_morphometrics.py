"""Curves, IDs and scales through the commands."""

import json
import re

import numpy as np
import pytest
from typer.testing import CliRunner

from landfit import LandfitError, load_model, read_dataset
from landfit.morphometrics.curves import even_shape
from landloop.cli.app import app
from support.datasets import blank_image, shapes
from support.specimens import jaws_as_tps

CURVED = "LM=2\n10 20\n30 40\nCURVES=1\nPOINTS=3\n10 10\n12 10\n50 10\nIMAGE=a.png\nID=7\nSCALE=0.5\n"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_convert_moves_points_only_for_a_scheme_and_never_in_place(tmp_path, monkeypatch):
    monkeypatch.chdir(blank_image(tmp_path / "a.png").parent)
    (tmp_path / "in.tps").write_text(CURVED)
    run("convert", "in.tps", "same.tps")
    assert (tmp_path / "same.tps").read_text() == CURVED
    (tmp_path / "s.toml").write_text("points = ['a', 'b']\n[curves]\nrim = 3")
    run("convert", "in.tps", "even.tps", "--scheme", "s.toml", "--scale", "cm")
    even = CURVED.replace("12 10", "30 10") + 'COMMENT=landloop {"units": "cm"}\n'
    assert (tmp_path / "even.tps").read_text() == even
    (tmp_path / "s.toml").write_text("points = ['a', 'b']\n[curves]\nrim = 2")
    with pytest.raises(LandfitError, match="would lose its curves"):
        run("convert", "in.tps", "in.tps", "--scheme", "s.toml", "--overwrite")


def test_where_a_semilandmark_lies_along_its_curve_is_no_error(tmp_path):
    blank_image(tmp_path / "a.png")
    (truth := tmp_path / "truth.tps").write_text(CURVED)
    (fits := tmp_path / "fits.tps").write_text(CURVED.replace("12 10", "44 10").replace("10 20", "10 25"))
    data = json.loads(run("evaluate", fits, truth, "--json"))
    assert ([each["pixels"] for each in data["points"]], data["millimetres"]) == ([5, 0, 0, 0, 0], None)


def test_a_model_from_a_tps_fits_a_tps_and_is_scored_in_millimetres(faces, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "done.tps").write_text(jaws_as_tps(faces.samples[:12]))
    (tmp_path / "new.tps").write_text(jaws_as_tps(faces.samples[12:16], digitised=False))
    run("train", "done.tps", "-o", "model")
    run("fit", "model", "new.tps", "-o", "fits.tps", "--scale", "mm")
    text, fits = (tmp_path / "fits.tps").read_text(), read_dataset("fits.tps")
    assert re.findall(r"(?m)^(?:LM|CURVES|POINTS|SCALE)=.*", text)[:4] == [
        "LM=6",
        "CURVES=1",
        "POINTS=17",
        "SCALE=0.25",
    ]
    assert re.findall("(?m)^ID=(.*)", text) == [f"MCZ {each.image.stem}" for each in faces.samples[12:16]]
    raw = load_model("model").fit(faces.samples[12].image).shape
    np.testing.assert_allclose(shapes(fits)[0], even_shape(raw, fits.scheme), atol=1e-3)
    assert len((tmp_path / "fits.tps.sliders.csv").read_text().split()) == 1 + 15

    # Two people traced the same jaws with other numbers of points than the model has.
    for name, size in (("truth.tps", 40), ("second.tps", 25)):
        (tmp_path / name).write_text(jaws_as_tps(faces.samples[12:16], size=size))
    arguments = "evaluate", "fits.tps", "truth.tps", "--annotator", "second.tps", "--scale", "mm"
    data = json.loads(run(*arguments, "--json"))
    assert data["parts"]["curve1"]["value"] < 5
    assert data["millimetres"]["mean"]["value"] == pytest.approx(data["pixels"]["mean"]["value"] / 4)
    people, with_fits = data["repeatability"]
    assert (people["count"], len(with_fits["digitisers"])) == (4, 3)
    assert people["value"] > max(0.99, with_fits["value"])
    assert "Procrustes ANOVA" in run(*arguments)
