import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

from landfit.errors import LandfitError
from landfit.fitting.storage import pack, stored, unpack
from landfit.models import is_model_file, load_adaptation, load_model


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "faces.landmodel"
    model.save(path)
    return path


def edited(source, target, edit):
    """A copy after `edit(document, members)`."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        members = {name: old.read(name) for name in old.namelist()}
        document = json.loads(members["document.json"])
        edit(document, members)
        for name, data in {**members, "document.json": json.dumps(document)}.items():
            new.writestr(name, data)
    return target


def test_a_loaded_model_fits_exactly_as_the_saved_one(model, saved, strangers):
    loaded, image = load_model(saved), strangers.samples[0].image
    assert (loaded.scheme, loaded.method, loaded.label_count) == (model.scheme, "aom", 16)
    np.testing.assert_array_equal(loaded.fit(image).shape, model.fit(image).shape)
    assert is_model_file(saved) and not is_model_file(image)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-99], lambda b: b[:99_000] + b"oops" + b[99_004:]]
)
def test_a_damaged_file_is_named(saved, tmp_path, damage):
    (tmp_path / "bad").write_bytes(damage(saved.read_bytes()))
    with pytest.raises(LandfitError, match="bad is damaged"):
        load_model(tmp_path / "bad")


@pytest.mark.parametrize(
    "array", [np.array([print], object), np.zeros((2, 3, 4)), np.full((32, 72, 40), np.nan)]
)
def test_a_pickled_or_wrong_array_is_refused(saved, tmp_path, array):
    def edit(document, members):
        np.save(stream := io.BytesIO(), array)
        members[document["fitter"]["initialiser"]["stages"][0]["first"]["array"]] = stream.getvalue()

    with pytest.raises(LandfitError, match="damaged"):
        load_model(edited(saved, tmp_path / "bad", edit))


def test_other_versions_kinds_and_names_are_explained(saved, tmp_path):
    with pytest.raises(LandfitError, match=r"format version 99.*upgrade Landloop"):
        load_model(edited(saved, tmp_path / "new", lambda document, _: document.update(version=99)))
    with pytest.raises(LandfitError, match="not a landfit-adaptation file"):
        load_adaptation(saved)
    with pytest.raises(LandfitError, match="neither a file nor a starter"):
        load_model("face69")


def test_an_adaptation_passes_over_levels_of_other_sizes(model, strangers):
    def fit(**changes):
        adaptation = replace(whole, summary=replace(whole.summary, **changes))
        return model.fit(strangers.samples[0].image, adaptation=adaptation).shape

    whole = model.adapt(strangers)
    np.testing.assert_array_equal(fit(sizes=(180.0, 300.0)), fit(sizes=(), summaries=()))
    assert not np.array_equal(fit(), fit(sizes=(), summaries=()))


def test_a_record_is_stored_under_its_own_keys():
    @stored("test_pair", "first second")
    class Pair:
        renamed: int
        other: tuple

    packed = pack(Pair(1, (2, None)), {})
    assert packed == {"type": "test_pair", "first": 1, "second": [2, None]}
    assert vars(unpack(packed, {})) == {"renamed": 1, "other": (2, None)}


def test_a_failed_save_leaves_the_old_file(model, saved, tmp_path):
    target = tmp_path / "faces.landmodel"
    target.write_bytes(saved.read_bytes())
    with pytest.raises(ValueError, match="Object arrays"):
        replace(model, points=np.array([print])).save(target)
    assert target.read_bytes() == saved.read_bytes() and list(tmp_path.iterdir()) == [target]
