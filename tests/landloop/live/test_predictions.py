"""Another model's predictions on a project whose tasks Label Studio has already."""

from dataclasses import replace

import numpy as np
import pytest

from landfit import write_dataset
from support.servers import wait_for


def test_uploaded_tasks_open_with_them_and_an_export_says_whose_they_are(new_project, faces, tmp_path):
    project, samples = new_project(annotated=0, new=0), faces.samples[:4]
    for name, sample in zip(("renamed.jpg", samples[1].image.name, "none.jpg"), samples, strict=False):
        upload = {"f": (name, sample.image.read_bytes())}
        project.studio.call("POST", f"/api/projects/{project.id}/import", files=upload)
    annotator = project.annotator()
    first, second, third = annotator.task_ids()

    def predict(shift, *command):
        rows = (
            replace(each, instances=(each.instances[0].replace(shape=each.instances[0].shape + shift),))
            for each in (*samples[:2], samples[3])
        )
        write_dataset(faces.with_samples(rows), tmp_path / "other.csv", overwrite=True)
        return project.run(*command, "--predictions", tmp_path / "other.csv")

    def shift_of(task, sample):
        opened = annotator.open(task)
        return opened.regions and float(np.mean(opened.shape - sample.instances[0].shape).round(2))

    predict(3, "connect", "--no-starter")
    wait_for(lambda: shift_of(first, samples[0]) == 3, "the predictions")
    assert annotator.open(third).fit.startswith("template")
    assert "predictions for 2 of 3 unreviewed tasks" in predict(5, "prelabel").stderr
    assert shift_of(second, samples[1]) == 5

    exported = project.exported("--include-unreviewed")
    makers = [(each.fields["made_by"], each.fields["predicted_by"]) for each in exported]
    assert makers == [("model-labelled", "other.csv")] * 2 and not project.ledger.labels.version()

    pin = samples[0].instances[0].shape[8]
    annotator.open(first).drag(8, pin).reject()
    wait_for(lambda: project.ledger.tasks.state(first).state == "returned", "the refit")
    refit = annotator.open(first)
    assert refit.fit.startswith("external") and refit.shape[8] == pytest.approx(pin, abs=0.01)
    assert refit.shape[30] == pytest.approx(samples[0].instances[0].shape[30] + 5, abs=0.01)
