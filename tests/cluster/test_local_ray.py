"""A local Ray that cannot start."""

import subprocess
import sys

PROGRAM = """
from theramark.errors import UnavailableError
from theramark_services.runtime.ray_executor import make_executor

try:
    list(make_executor(workers=2).map(pow, 2, [3]))
except UnavailableError as error:
    print(error)
"""


def test_it_is_one_message_with_the_remedy(tmp_path, monkeypatch):
    (not_a_folder := tmp_path / "file").touch()
    monkeypatch.setenv("RAY_TMPDIR", str(not_a_folder))
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr
    assert done.stdout.startswith("Ray did not start") and "--workers 1" in done.stdout
