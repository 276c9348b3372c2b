import shutil
import subprocess
import sys
from pathlib import Path


def test_configuring_again_keeps_the_passwords_and_what_was_added(tmp_path):
    script = shutil.copy(Path(__file__).parents[3] / "docker/configure.py", tmp_path)
    (photos := tmp_path / "my $photos").mkdir()

    def configure(folder):
        done = subprocess.run([sys.executable, script, folder], capture_output=True)
        return done.returncode, dict(line.split("=") for line in (tmp_path / ".env").read_text().splitlines())

    _, first = configure(tmp_path)
    assert len(set(first.values())) == 6
    with (tmp_path / ".env").open("a") as file:
        file.write("LISTEN=0.0.0.0")
    second = first | {"LISTEN": "0.0.0.0", "IMAGES": f'"{tmp_path.as_posix()}/my \\$photos"'}
    assert configure(photos) == (0, second)
    assert configure(tmp_path / "missing") == (2, second)
