"""The model files that ship."""

import numpy as np
import pytest

from landfit import NoObjectError, load_model, load_scheme
from landfit.metrics import shape_error
from landfit.models.model import STARTERS
from landfit.synthetic import draw_faces
from starters.points import FACE68, to_face68

pytestmark = pytest.mark.parametrize("name", ["face68", "face189"])


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return draw_faces(tmp_path_factory.mktemp("faces"), 12, seed=3, people=12)


def test_a_starter_has_the_built_in_scheme_and_every_point(name):
    model = load_model(name)
    assert model.scheme == load_scheme(name)
    assert len(model.points) == len(model.scheme)


def test_a_starter_is_small_and_credited(name):
    assert (STARTERS / f"{name}.landmodel").stat().st_size < 5_000_000
    assert f"{name}.landmodel" in (STARTERS / "CREDIT.md").read_text()


def test_a_starter_finds_and_fits_drawn_faces(name, faces):
    model, errors = load_model(name), []
    for face in faces:
        shape = model.fit(face.image).shape
        errors.append(
            shape_error(shape if name == "face68" else to_face68(shape), face.instances[0].shape, FACE68)
        )
    assert np.median(errors) < {"face68": 4, "face189": 8}[name]


def test_a_starter_finds_nothing_in_a_blank_image(name):
    with pytest.raises(NoObjectError):
        load_model(name).fit(np.full((300, 300), 128, np.uint8))
