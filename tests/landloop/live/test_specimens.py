"""A TPS file in, through Label Studio, and a TPS file out."""

import re

import numpy as np

from landfit import read_dataset
from landfit.morphometrics.curves import even_shape
from landloop.workspace import Workspace
from support.projects import LiveProject
from support.specimens import jaws_as_tps


def test_curves_ids_and_scales_come_through_the_loop(backend, faces, tmp_path):
    done, new, out = (tmp_path / f"{name}.tps" for name in ("done", "new", "out"))
    done.write_text(jaws_as_tps(faces.samples[:12]))
    new.write_text(jaws_as_tps(faces.samples[12:13], digitised=False).replace("SCALE=0.25\n", ""))
    backend.run("connect", "--create", "Jaws", "--annotated", done)
    project = LiveProject(backend, max(Workspace(backend.workspace).ledger.project_ids()), faces)
    try:
        project.run("prelabel", new, "--scale", "2px/mm")
        sitting = project.annotator().wait_for_next()
        sitting.drag(10, (sitting.shape[10] + sitting.shape[11]) / 2).submit()
        project.run("export", out, "--include-annotated")
    finally:
        project.studio.call("DELETE", f"/api/projects/{project.id}/")

    text, back = out.read_text(), read_dataset(out)
    assert re.findall(r"(?m)^(?:LM|CURVES|POINTS)=.*", text) == ["LM=6", "CURVES=1", "POINTS=17"] * 13
    assert set(re.findall("(?m)^ID=(.*)", text)) == {f"MCZ {each.image.stem}" for each in faces.samples[:13]}
    assert re.findall("(?m)^SCALE=(.*)", text) == ["0.5", *["0.25"] * 12]
    exported = back.samples[0].instances[0].shape
    np.testing.assert_allclose(exported, even_shape(sitting.shape, back.scheme), atol=1e-2)
    assert np.linalg.norm(exported[10] - sitting.shape[10]) > 3
    assert (tmp_path / "out.tps.sliders.csv").read_text().split()[1] == "7,8,9"
