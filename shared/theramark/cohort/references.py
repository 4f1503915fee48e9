"""Reference tables that `theramark fetch` has stored on this machine."""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("THERAMARK_HOME") or "~/.theramark").expanduser() / "references"


def cached(file_name: str) -> Path | None:
    path = cache_folder() / file_name
    return path if path.is_file() else None
