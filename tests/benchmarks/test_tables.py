from pathlib import Path

import pytest

from benchmarks.__main__ import SECTIONS
from benchmarks.tables import rewrite, table
from landfit import LandfitError


def test_a_table_replaces_only_what_lies_between_its_markers(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("before\n<!-- a -->\nold\n<!-- /a -->\n<!-- b -->kept<!-- /b -->\n")
    rewrite(page, "a", table(["x", "y"], [["1", r"\1"]]))
    assert page.read_text() == (
        "before\n<!-- a -->\n\n| x | y |\n|---|---|\n| 1 | \\1 |\n\n<!-- /a -->\n<!-- b -->kept<!-- /b -->\n"
    )


def test_a_page_without_both_markers_is_left_alone(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("<!-- a --> never closed")
    with pytest.raises(LandfitError, match="once each"):
        rewrite(page, "a", "new")
    rewrite(page, "b", "new")
    assert page.read_text() == "<!-- a --> never closed"


def test_the_manual_has_a_place_for_every_section():
    page = (Path(__file__).parents[2] / "docs/performance.md").read_text("utf-8")
    assert all(page.count(f"<!-- {name} -->") == page.count(f"<!-- /{name} -->") == 1 for name in SECTIONS)
