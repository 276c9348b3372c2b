import json
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from landfit.errors import LandfitError
from landfit.formats.common.text import read_json_items, read_text


@given(
    st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\ufeff\0")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@example("image,x0\n°C_0.jpg,™\n", "utf-8")
@example("# Flügel\r\n", "cp1252")
def test_text_is_read_as_it_was_saved_however_odd(tmp_path_factory, text, encoding):
    path = tmp_path_factory.getbasetemp() / "saved.txt"
    path.write_bytes(text.encode(encoding))
    assert read_text(path) == text


def test_what_is_not_text_is_refused(tmp_path):
    (tmp_path / "data").write_bytes(b"\x81\xff\x8d")
    with pytest.raises(LandfitError, match="not text"):
        read_text(tmp_path / "data")


@given(
    st.lists(st.dictionaries(st.text("a,]é"), st.integers() | st.text('[,]{"é')), max_size=9),
    st.sampled_from([None, 2]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_list_is_read_across_blocks_and_never_cut_short(tmp_path_factory, items, indent, encoding):
    path, items = tmp_path_factory.getbasetemp() / "list.json", [{"é": 1}, {}, *items]
    text = json.dumps(items, indent=indent, ensure_ascii=False)
    with patch("landfit.formats.common.text._BLOCK", 64):
        path.write_text(text, encoding)
        assert list(read_json_items(path)) == items
        path.write_text(text[:-1], encoding)
        with pytest.raises(LandfitError, match="not valid JSON"):
            list(read_json_items(path))
