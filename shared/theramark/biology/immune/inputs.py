"""What `immune` takes: a cohort file, or a bare expression matrix."""

from pathlib import Path

from theramark.cohort import Cohort, load_cohort
from theramark.cohort.immune import attach_immune
from theramark.cohort.immune_tables import ImmuneSpec
from theramark.cohort.load import build_cohort
from theramark.cohort.packed import PACKED_SUFFIX
from theramark.cohort.sources import Sources
from theramark.cohort.spec import CohortSpec
from theramark.errors import InputError


def load_immune_input(path: str | Path, scale: str | None = None, **tables: str | list[str]) -> Cohort:
    """A bare matrix is taken to be log2(TPM + 1) unless `scale` says otherwise; a wrong scale is refused later.

    `tables` are the keys of the cohort file's `[immune]`, with paths from the working directory. They outrank it.
    """
    path, named = Path(path), ImmuneSpec.parse(tables, "The options")
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.suffix.lower() not in (".toml", PACKED_SUFFIX):
        spec = {"name": path.name.split(".")[0], "expression": {"file": path.name, "scale": scale or "log2"}}
        cohort = build_cohort(CohortSpec.parse(spec, "The options"), Sources(path.parent))
    elif scale:
        raise InputError("--scale is for a bare matrix. A cohort file declares it under [expression].")
    else:
        cohort = load_cohort(path)
    return attach_immune(cohort, named, Sources(Path()))
