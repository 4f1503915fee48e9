"""Somewhere for Numba to keep compiled kernels. With nowhere, it would refuse to define them."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path


def ensure_kernel_cache() -> None:
    """The package's folder, or else the user's cache, or else a temporary folder.

    The choice goes in the environment, since local Ray workers have a new home at each start and would compile again.
    """
    if os.environ.get("NUMBA_CACHE_DIR") or _writable(Path(__file__).parent / "__pycache__"):
        return
    folder = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "numba")  # noqa: PTH111 (never raises)
    if not (folder.is_absolute() and _writable(folder)):
        folder = Path(tempfile.mkdtemp(prefix="theramark-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ["NUMBA_CACHE_DIR"] = str(folder)
    # Numba reads the environment on import.
    if numba := sys.modules.get("numba"):
        numba.config.reload_config()


def _writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)
