import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from landfit.errors import LandfitError
from landfit.models import load_model, may_train, train
from landfit.records import Sample
from support.patterns import bent_dataset


def split(dataset, *names):
    rows = zip(dataset, names, strict=True)
    return dataset.with_samples(replace(sample, fields={"split": name}) for sample, name in rows)


@pytest.mark.parametrize(
    ("fields", "allowed"),
    [
        ({}, True),
        ({"split": "Training"}, True),
        ({"split": "extra"}, True),
        ({"split": " Test"}, False),
        ({"split": "val2017"}, False),
        ({"split": "dev"}, False),
        ({"split": "mixed"}, False),
        ({"person": "ANN"}, False),
        ({"person": "ann", "split": "train"}, True),
        ({"person": "bob"}, True),
    ],
)
def test_which_rows_may_train(fields, allowed):
    tested = Sample(Path("/a.jpg"), fields={"split": "test", "person": "ann"})
    rows = [tested, Sample(Path("/a.jpg")), Sample(Path("/b.jpg"), fields=fields)]
    assert may_train(rows) == [False, False, allowed]


def test_held_out_rows_train_only_when_asked(tmp_path):
    dataset = bent_dataset(tmp_path, 4)
    mixed = split(dataset, "train", "", "test", "validation")
    model = train(mixed)
    assert [model.saw(sample.image) for sample in dataset] == [True, True, False, False]
    assert model.updated(mixed).label_count == model.with_method("clm", mixed).label_count == 2
    assert model.updated(mixed, every_split=True).label_count == 4
    assert model.updated(split(dataset, *["test"] * 4)).label_count == 4
    with pytest.raises(LandfitError, match="Every row is for testing or validation"):
        train(split(dataset, "test", "test", "val", "val"))


def test_a_model_knows_its_images_by_content_through_updates_and_its_file(tmp_path):
    dataset = bent_dataset(tmp_path, 3)
    first, second, third = (sample.image for sample in dataset)
    model = train(dataset.with_samples(dataset.samples[:1]))
    model.updated(dataset.with_samples(dataset.samples[1:2])).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert model.saw(shutil.copy(first, tmp_path / "renamed.png")) and model.saw(second)
    assert not model.saw(shutil.copy(third, first)) and not model.saw(tmp_path / "gone.png")
