"""Open a report in a real headless Chromium that has no network."""

import os
import shutil
import subprocess
import tempfile

import pytest


def rendered(page):
    """The page's DOM once its scripts have run, and whatever they wrote to the console."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed.")
    flags = [
        "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync", "--enable-logging=stderr",
        "--disable-background-networking", "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND",
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags.append("--no-sandbox")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        command = [chromium, *flags, f"--user-data-dir={profile}", "--dump-dom", page.as_uri()]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    return done.stdout, [line for line in done.stderr.splitlines() if ":CONSOLE" in line]
