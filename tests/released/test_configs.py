"""Labelling configs that release 0.2.0 generated are known as ours, so `up` and `connect` renew them."""

from pathlib import Path

import pytest

from landfit.records import Contour, Scheme
from landloop.studio.config import is_generated, label_config

KITE = Scheme("kite", tuple("abcde"), contours=(Contour("rim", (0, 1, 2), closed=True),))


@pytest.mark.parametrize(("name", "vectors"), [("kite.xml", False), ("kite-vectors.xml", True)])
def test_an_unedited_config_is_ours_and_an_edited_one_is_the_users(name, vectors):
    for config in (
        (Path(__file__).parent / "configs" / name).read_text(),
        label_config(KITE, vectors=vectors),
    ):
        assert is_generated(config, KITE)
        assert not is_generated(config.replace('background="#', 'background="#0', 1), KITE)
        assert not is_generated(config.replace("<Header", '<Text name="hint" value="Look"/><Header'), KITE)
