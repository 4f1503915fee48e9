"""Somewhere for Numba to keep compiled kernels. With nowhere, it would refuse to define them."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path


def ensure_kernel_cache() -> None:
    """Numba uses the package's folder, or else the user's cache. If neither can be written, it gets a temporary one."""
    users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"))  # noqa: PTH111 (never raises)
    nearest = next(each for each in (users, *users.parents) if os.access(each, os.F_OK))
    if os.environ.get("NUMBA_CACHE_DIR") or any(os.access(each, os.W_OK) for each in (Path(__file__).parent, nearest)):
        return
    os.environ["NUMBA_CACHE_DIR"] = folder = tempfile.mkdtemp(prefix="theramark-kernels-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
