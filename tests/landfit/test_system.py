import sqlite3
import sys
import tomllib
from pathlib import Path, PureWindowsPath

import pytest

from landfit import system
from landfit.errors import LandfitError
from landfit.files import write_file


@pytest.mark.parametrize(
    ("name", "portable"),
    [
        ("a b.ü.jpg", "a b.ü.jpg"),
        ('what?"<x>|*:\\\n.png', "what___x______.png"),
        ("aux.jpg", "_aux.jpg"),
        ("COM1", "_COM1"),
        ("console.jpg", "console.jpg"),
        ("etc.", "etc_"),
    ],
)
def test_a_portable_name_is_one_that_windows_takes(name, portable):
    assert system.portable_name(name) == portable


def test_a_path_on_another_drive_stays_whole():
    assert system.relative_path(PureWindowsPath("D:/a/b.txt"), PureWindowsPath("C:/a")) == r"D:\a\b.txt"
    assert Path(system.relative_path(Path("/a/b/c"), Path("/a/d"))) == Path("../b/c")


def test_a_busy_file_is_tried_again_for_a_while(monkeypatch):
    def busy(outcomes):
        if next(outcomes, None) is None:
            raise PermissionError
        return "done"

    monkeypatch.setattr(system, "BUSY_FILE_SECONDS", 30)
    assert system.when_free(busy, iter([None, None, True])) == "done"
    monkeypatch.setattr(system, "BUSY_FILE_SECONDS", 0.05)
    with pytest.raises(PermissionError):
        system.when_free(busy, iter(()))


def test_a_source_image_is_not_replaced_under_another_name(tmp_path):
    """A hard link stands for the other spelling that a disk of macOS or Windows accepts."""
    (source := tmp_path / "a.jpg").write_bytes(b"image")
    (tmp_path / "b.jpg").hardlink_to(source)
    with pytest.raises(LandfitError, match="own image"):
        write_file(tmp_path / "b.jpg", b"", overwrite=True, sources=[source])


@pytest.mark.parametrize(
    ("module", "name", "version", "sentence"),
    [
        (sys, "version_info", (3, 14, 0), "needs Python 3.11 to 3.13, and this is 3.14."),
        (
            sqlite3,
            "sqlite_version_info",
            (3, 34, 1),
            "needs SQLite 3.35 or newer, and this Python has 3.34.1",
        ),
    ],
)
def test_an_unsupported_version_gets_a_sentence(monkeypatch, module, name, version, sentence):
    system.check_versions()
    with pytest.raises(LandfitError, match=sentence), monkeypatch.context() as patch:
        patch.setattr(module, name, version)
        system.check_versions()


def test_the_installer_is_told_the_same_pythons():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    assert project["requires-python"] == f">=3.{system.OLDEST_PYTHON[1]},<3.{system.NEWEST_PYTHON[1] + 1}"
