"""Where kernels are kept when the install cannot be written. A file in a folder's place stops even root."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from theramark import kernel_cache

KERNEL = "from numba import njit\n@njit(cache=True)\ndef kernel():\n    pass\n"
START = "import kernel_cache; kernel_cache.ensure_kernel_cache()"
SHOW = "import kernels; print(kernels.kernel.stats.cache_path)"


@pytest.fixture
def kept_in(tmp_path):
    install = tmp_path / "install"
    install.mkdir()
    shutil.copy(kernel_cache.__file__, install)
    (install / "kernels.py").write_text(KERNEL)
    (install / "__pycache__").touch()

    def run(home, *steps):
        command, variables = [sys.executable, "-c", "; ".join(steps)], {"HOME": str(home), "TMPDIR": str(tmp_path)}
        return Path(subprocess.check_output(command, cwd=install, env=variables, text=True).strip())

    return run


def test_a_worker_with_another_home_shares_the_users_kernels(kept_in, tmp_path):
    """Local Ray workers get a new home at every start."""
    worker = f"subprocess.run([sys.executable, '-c', '{START}; {SHOW}'], env=os.environ | dict(HOME='{tmp_path}/ray'))"
    assert kept_in(tmp_path / "own", START, "import os, subprocess, sys", worker).is_relative_to(tmp_path / "own")


@pytest.mark.parametrize("before", ["pass", "import numba"])
def test_with_no_home_kernels_last_as_long_as_the_process(kept_in, tmp_path, before):
    folder = kept_in("/dev/null", before, START, SHOW).parent
    assert folder.parent == tmp_path
    assert not folder.exists()
