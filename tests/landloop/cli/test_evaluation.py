import json
import re
import sys
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

from landfit.errors import LandfitError
from landfit.evaluation import audit as auditing
from landfit.evaluation.fits import fit_objects
from landfit.formats import read_dataset, write_dataset
from landfit.models import train
from landfit.records import Box
from landfit.synthetic import draw_faces, draw_group
from landloop.cli.app import app

MARKUP = "<b>[/red] $\\oops$ 顔"


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return draw_faces(tmp_path_factory.mktemp("faces"), 36, people=18)


@pytest.fixture
def write(faces, tmp_path):
    """Write the faces as a CSV, after `change(index, sample)`."""

    def write_faces(name, change=lambda _, sample: sample):
        samples = (change(index, sample) for index, sample in enumerate(faces))
        write_dataset(faces.with_samples(filter(None, samples)), tmp_path / name)
        return tmp_path / name

    return write_faces


def reshaped(sample, change):
    (face,) = sample.instances
    return replace(sample, instances=(face.replace(shape=change(face.shape)),))


def off_by(percent):
    def change(_, sample):
        return reshaped(sample, lambda shape: shape + (shape[45] - shape[36]) * percent / 100)

    return change


def test_evaluate_a_file_of_fits_beside_another_annotator(write, tmp_path):
    truth = write("truth.csv", lambda i, s: replace(s, fields={**s.fields, MARKUP: MARKUP * (i % 2) or "x"}))
    fits = write("fits.csv", lambda i, s: off_by(2)(i, s) if i >= 9 else None)
    options = "--scheme", "face68", "--annotator", write("second.csv", off_by(3)), "-o", tmp_path / "r.html"
    printed = run("evaluate", fits, truth, *options)
    assert all(words in printed for words in ("2.00", "25.0%", "within", "mouth", MARKUP))

    data = json.loads((tmp_path / "r.json").read_text(encoding="utf-8"))
    assert data["overall"]["mean"]["value"] == pytest.approx(2, abs=1e-3)
    assert (data["overall"]["no_fit"], data["images"][0]["error"]) == (9, None)
    assert [each["model"]["value"] for each in data["agreement"]] == pytest.approx([2, 1], abs=1e-3)

    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "<b>" not in page and "&lt;b&gt;[/red]" in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.count("data:image/jpeg") == 12
    plots = [ElementTree.fromstring(b64decode(each)) for each in re.findall(r'svg\+xml;base64,([^"]*)', page)]
    assert any(MARKUP in "".join(plot.itertext()) for plot in plots)


def test_evaluate_a_model_counts_an_unreadable_image_as_a_failure(faces, write, tmp_path):
    train(faces.with_samples(faces.samples[:18])).save(tmp_path / "model")
    (tmp_path / "bad.jpg").write_text("not an image")
    truth = write(
        "truth.csv", lambda i, s: replace(s, image=tmp_path / "bad.jpg") if i == 0 else i > 17 and s
    )
    medians = {}
    for start in ("initialiser", "box", "image"):
        data = json.loads(run("evaluate", tmp_path / "model", truth, "--start", start, "--json"))
        assert "bad.jpg" in data["images"][0]["reason"] and data["scheme"] == "face68"
        medians[start] = data["overall"]["median"]
    assert max(medians["initialiser"], medians["image"]) < 3
    assert len(set(medians.values())) == 3

    group = draw_group(tmp_path / "group.jpg", 2, seed=5)
    for index, face in enumerate(group.instances):  # Whichever is labelled, and not only the likeliest.
        write_dataset(faces.with_samples([replace(group, instances=(face,))]), tmp_path / f"{index}.csv")
        printed = run("evaluate", tmp_path / "model", tmp_path / f"{index}.csv", "--start", "image", "--json")
        assert json.loads(printed)["overall"]["median"] < 5


def test_outputs_never_replace_inputs_or_earlier_files_unasked(write, tmp_path):
    truth, coco = write("truth.csv"), write("labels.json")
    with pytest.raises(LandfitError, match="one of the inputs"):
        run("evaluate", truth, coco, "-o", tmp_path / "labels.html", "--overwrite")
    with pytest.raises(LandfitError, match="one of the inputs"):
        run("audit", truth, "-o", truth, "--overwrite")
    with pytest.raises(LandfitError, match="add --overwrite"):
        run("compare", truth, "-o", coco)


def test_a_report_is_saved_when_its_reader_goes_away(write, tmp_path, monkeypatch):
    monkeypatch.setattr("landfit.evaluation.report.Report.print", lambda _: sys.exit(1))
    truth = str(write("truth.csv"))
    CliRunner().invoke(app, ["evaluate", truth, truth, "-o", str(tmp_path / "r.html")])
    assert (tmp_path / "r.html").exists()


def test_compare(write, tmp_path):
    options = "--scheme", "face68", "--method", "aom,stasm", "--by", "subset", "-o", tmp_path
    assert "Kruskal-Wallis: H(1)" in run("compare", write("truth.csv"), *options)
    data = json.loads((tmp_path / "report.json").read_text(encoding="utf-8"))
    assert (data["train_count"], [each["overall"]["people"] for each in data["scores"]]) == (24, [6, 6])
    first, second = (each["overall"]["mean"]["value"] for each in data["scores"])
    assert data["paired"][0]["difference"]["value"] == pytest.approx(first - second)
    assert sum(data["kruskal_wallis"]["mean_ranks"].values()) == pytest.approx(25)
    assert all(value > 0 for timing in data["timings"].values() for value in timing.values())
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("data:image/jpeg") == 6


def test_probe_tells_a_visible_label_from_an_arbitrary_one(write):
    def labelled(index, sample):
        pose = {} if sample.fields["subset"] == "frontal" else {"pose": sample.fields["subset"]}
        lot = "rare" if index == 0 else "ab"[index % 2]
        return replace(sample, fields={**sample.fields, **pose, "lot": lot})

    options = "--scheme", "face68", "--label", "pose", "--label", "lot", "--method", "aom", "--folds", 2
    truth = write("truth.csv", labelled)
    pose, lot = json.loads(run("probe", truth, *options, "--json"))["probes"]
    assert [each["landmarks"] for each in pose["results"]] == ["true landmarks", "aom"]
    assert all(each["balanced_accuracy"]["value"] > 0.85 for each in pose["results"])
    assert lot["results"][0]["balanced_accuracy"]["low"] < 0.5
    assert list(lot["left_out"]) == ["rare"] and "cannot support" in lot["conclusion"]
    with pytest.raises(LandfitError, match="needs two values"):
        run("probe", truth, "--label", "person")


def test_a_method_on_a_shared_initialiser_fits_as_if_trained_alone(faces):
    few, image = faces.with_samples(faces.samples[:6]), faces.samples[-1].image
    shared, alone = train(few).with_method("stasm", few), train(few, "stasm")
    np.testing.assert_allclose(shared.fit(image).shape, alone.fit(image).shape, atol=1e-3)


def test_audit_names_the_damage_and_writes_the_worst(faces, write, tmp_path):
    swap = np.arange(68)
    swap[[30, 57]] = 57, 30
    orders = {3: swap, 8: faces.scheme.mirror_order}

    def damaged(index, sample):
        if index == 0:
            return replace(sample, image=tmp_path / "gone.jpg")
        return reshaped(sample, lambda shape: shape[orders.get(index, slice(None))])

    options = "--scheme", "face68", "--top", 3, "-o", tmp_path / "worst.csv"
    printed = run("audit", write("truth.csv", damaged), *options)
    assert "does not exist" in printed and "Mirrored: the whole shape." in printed
    notes = {each.image: each.fields.get("audit_note") for each in read_dataset(tmp_path / "worst.csv")}
    assert len(notes) == 3
    assert notes[faces.samples[3].image].startswith("Swapped: nose_tip and lower_lip.")
    assert notes[faces.samples[8].image] == "Mirrored: the whole shape."


def test_audit_trains_on_a_bounded_sample_of_other_people(faces, monkeypatch):
    taught = {}

    def spied_train(dataset, **options):
        model = train(dataset, **options)
        taught[model] = [sample.fields["person"] for sample in dataset]
        return model

    def spied_fit(model, objects, **options):
        assert set(taught[model]).isdisjoint(each.sample.fields["person"] for each in objects)
        return fit_objects(model, objects, **options)

    monkeypatch.setattr(auditing, "MAX_TRAINING", 5)
    monkeypatch.setattr(auditing, "train", spied_train)
    monkeypatch.setattr(auditing, "fit_objects", spied_fit)
    assert len(auditing.audit(faces)) == len(faces)
    assert [len(people) in (5, 6) for people in taught.values()] == [True, True]


def test_audit_draws_the_worst_in_a_page(write, tmp_path):
    run("audit", write("truth.csv", lambda i, s: i % 3 == 0 and s), "--top", 4, "-o", tmp_path / "audit.html")
    assert (tmp_path / "audit.html").read_text(encoding="utf-8").count("data:image/jpeg") == 4
    assert len(json.loads((tmp_path / "audit.json").read_text(encoding="utf-8"))["findings"]) == 12


def test_audit_ranks_labels_and_boxes_outside_their_images_first(faces):
    samples = list(faces.samples[:20])
    for row, change in ((2, lambda shape: shape + 900), (7, lambda shape: shape * np.c_[[1] * 67 + [100]])):
        face = samples[row].instances[0]
        shape = change(face.shape)
        samples[row] = replace(samples[row], instances=(face.replace(shape=shape, box=Box.around(shape)),))
    worst = auditing.audit(faces.with_samples(samples))[:2]
    assert {each.sample.name for each in worst} == {samples[2].name, samples[7].name}
