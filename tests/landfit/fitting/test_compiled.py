import subprocess
import sys

HEAD = "from landfit.fitting.compiled import kernel\n"


def test_a_cached_kernel_follows_a_change_to_one_that_it_calls(tmp_path):
    (tmp_path / "outer.py").write_text(HEAD + "from inner import inner\n@kernel\ndef outer(): return inner()")
    for value in (1, 22):
        (tmp_path / "inner.py").write_text(HEAD + f"@kernel\ndef inner(): return {value}")
        command = [sys.executable, "-c", "import outer; print(outer.outer())"]
        assert int(subprocess.check_output(command, cwd=tmp_path)) == value
