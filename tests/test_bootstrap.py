"""What running or importing bootstrap.py does to a process."""

import subprocess
import sys

from matmark import bootstrap

SHOW_THRESHOLD = "import gc; print(gc.get_threshold()[0])"


def number_printed_by(command):
    return int(subprocess.run(command, capture_output=True, check=True).stdout)


def test_only_a_script_collects_garbage_seldom(tmp_path, monkeypatch):
    (tmp_path / "child.py").write_text(SHOW_THRESHOLD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    script = f"import runpy; runpy.run_path({bootstrap.__file__!r}); {SHOW_THRESHOLD}"
    importer = f"import matmark.bootstrap; {SHOW_THRESHOLD}"
    default = number_printed_by([sys.executable, "-c", SHOW_THRESHOLD])
    assert number_printed_by([sys.executable, "-c", script]) == 100_000
    assert number_printed_by([sys.executable, "-c", importer]) == default
    assert number_printed_by(bootstrap.child_command("child")) == default
