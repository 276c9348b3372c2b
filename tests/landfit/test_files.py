import errno
import subprocess
import sys
from pathlib import Path

import pytest

from landfit.files import MANIFEST, atomic_write, staged

KILLED = """
import os, pathlib, sys
from landfit.files import staged

replace = pathlib.Path.replace
pathlib.Path.replace = lambda old, new: (replace(old, new), new.name == "old.png" and os._exit(9))
with staged(pathlib.Path(sys.argv[1]), None, overwrite=True, sources=()) as stage:
    (stage / "old.png").touch()
    if sys.argv[2] == "writing":
        os._exit(9)
"""


def export(folder, name="new.png", file=None, overwrite=False):
    with staged(folder, file, overwrite=overwrite, sources=()) as stage:
        (stage / name).touch()


def contents(folder):
    return sorted(each.relative_to(folder).as_posix() for each in folder.rglob("*"))


@pytest.mark.parametrize(("existed", "moment"), [(False, "writing"), (True, "writing"), (True, "moving")])
def test_the_next_export_cleans_up_after_a_killed_one(tmp_path, existed, moment):
    if existed:
        (tmp_path / "out").mkdir()
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "out", moment]).returncode == 9
    assert any(".partial" in name for name in contents(tmp_path))
    export(tmp_path / "out", overwrite=moment == "moving")
    assert contents(tmp_path) == ["out", f"out/{MANIFEST}", "out/new.png"]


def test_an_export_that_is_running_is_left_alone(tmp_path):
    with staged(tmp_path / "first", None, overwrite=False, sources=()) as stage:
        (stage / "a.png").touch()
        export(tmp_path / "second")
    assert (tmp_path / "first/a.png").exists()


def test_a_manifest_cannot_remove_files_outside_its_folder(tmp_path):
    export(tmp_path / "out")
    (tmp_path / "mine.txt").touch()
    (tmp_path / "out/link").symlink_to(tmp_path)
    names = f'"../mine.txt", "link/mine.txt", "{tmp_path}/mine.txt", ".."'
    (tmp_path / "out" / MANIFEST).write_text(f'{{"files": [{names}]}}')
    export(tmp_path / "out", overwrite=True)
    assert (tmp_path / "mine.txt").exists()


def test_a_write_error_names_the_users_path(tmp_path):
    with pytest.raises(OSError, match="xxx") as error:
        export(tmp_path / "out", "x" * 300)
    assert Path(error.value.filename) == tmp_path / "out" / ("x" * 300)
    with pytest.raises(OSError, match="full") as error, atomic_write(tmp_path / "a.csv"):
        raise OSError(errno.ENOSPC, "The disk is full")
    assert (error.value.filename, contents(tmp_path)) == (str(tmp_path / "a.csv"), [])
