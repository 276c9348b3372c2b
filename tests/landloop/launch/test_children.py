import sys

from landloop.launch import children
from support.servers import wait_for

CHATTER = """
import pathlib, sys, time
print("顔" * 1000, flush=True)
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.01)
print("ü", end="", flush=True)
time.sleep(60)
"""


def test_a_childs_log_is_utf8_and_starts_anew_when_it_is_long(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "LOG_BYTES", 100)
    with children.Child("Chatter", [sys.executable, "-c", CHATTER, str(tmp_path / "go")], tmp_path) as child:
        wait_for(lambda: child.log.read_bytes().endswith(b"\n"), "the first line")
        child.revive()
        (tmp_path / "go").touch()
        assert wait_for(child.log.read_bytes, "the second") == "ü".encode()
    assert (tmp_path / "chatter.old.log").read_text("utf-8").strip() == "顔" * 1000
    assert child.process.poll() is not None
