"""The samples to score: a cohort file, or bare variant files with a declared assay."""

from collections.abc import Sequence
from pathlib import Path

from theramark.cohort.cohort import Cohort
from theramark.cohort.load import build_cohort, load_cohort
from theramark.cohort.packed import PACKED_SUFFIX
from theramark.cohort.sources import Sources
from theramark.cohort.spec import CohortSpec
from theramark.errors import InputError


def load_inputs(paths: Sequence[Path], assay: str | None = None, calls: Sequence[str] | None = None) -> Cohort:
    """`assay` is "exome", "training", a panel that the model knows, or the path of a gene list."""
    if len(paths) > 1:
        raise InputError("Give one cohort file or one variant file.")
    if paths[0].suffix.lower() in (".toml", PACKED_SUFFIX):
        if assay or calls:
            raise InputError(
                "--assay and --calls are for bare variant files. A cohort file declares them under [mutations]."
            )
        return load_cohort(paths[0])
    if not assay:
        raise InputError(
            f"{paths[0].name} does not say which genes were sequenced. Add --assay with exome, training, "
            "a panel's name or the path of its gene list."
        )
    mutations = {"file": str(paths[0]), "assay": assay, "calls": calls or ["mutation"]}
    spec = {"name": paths[0].stem, "mutations": mutations, "panels": {assay: assay} if Path(assay).is_file() else {}}
    return build_cohort(CohortSpec.parse(spec, "The options"), Sources(Path()))
