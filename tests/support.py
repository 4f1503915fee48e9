"""Helpers shared by the tests."""

import csv
import subprocess
import sys
import textwrap
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from theramark.parts import flatten, restore

ROOT = Path(__file__).parents[1]
SMALL_SEARCH = {"runs": 2, "generations": 30, "population": 150}
SMALL_OPTIONS = [f"--{key}={value}" for key, value in SMALL_SEARCH.items()]
COMMAND = [sys.executable, "-m", "theramark_services.cli"]


def theramark(*arguments, status=0, **options):
    """Run the real command, and check its exit status."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


@contextmanager
def server_process(*arguments, **options):
    """`theramark serve` in its own process. Yields its address."""
    with subprocess.Popen(
        [*COMMAND, "serve", *map(str, arguments)], stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.terminate()


def write(folder, **files):
    """Write files named by keyword, with the last underscore as the dot. Returns the last one's path."""
    for name, text in files.items():
        path = Path(folder, ".".join(name.rsplit("_", 1)))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return path


def scores_in(file, column="probability"):
    with Path(file).open() as stream:
        return [float(row[column]) for row in csv.DictReader(stream)]


def reloaded(part):
    """As it is after being frozen and opened again."""
    arrays = {}
    return restore(flatten(part, arrays), arrays)


def with_expression(cohort, **changes):
    return replace(cohort, expression=replace(cohort.expression, **changes))


def not_randomised(cohort):
    return replace(cohort, info=cohort.info.model_copy(update={"randomised": False}))
