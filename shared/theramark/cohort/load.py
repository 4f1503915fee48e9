"""From a cohort file to a `Cohort`, as a list of steps."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from theramark.arrays import Array
from theramark.cohort.cbioportal import read_study
from theramark.cohort.clinical import Roster, join_tables, read_clinical
from theramark.cohort.cohort import Cohort, CohortInfo, Expression
from theramark.cohort.expression import read_expression
from theramark.cohort.genomics import attach_genomics
from theramark.cohort.maf import read_maf
from theramark.cohort.outcomes import matches, read_outcomes, values_seen
from theramark.cohort.packed import PACKED_SUFFIX, unpack_cohort
from theramark.cohort.sources import Sources
from theramark.cohort.spec import CohortSpec, read_spec
from theramark.cohort.tables import column_key
from theramark.cohort.values import is_missing, number
from theramark.errors import InputError


def load_cohort(path: str | Path, confined_to: Path | None = None) -> Cohort:
    """Read a cohort file and the data that it names. With `confined_to`, no file outside it is read."""
    path = Path(path)
    sources = Sources(path.parent, confined_to)
    if path.suffix == PACKED_SUFFIX:
        return unpack_cohort(sources.locate(path.name).read_bytes())
    spec = read_spec(path)
    sources.record(path)
    return build_cohort(spec.model_copy(update={"name": spec.name or path.stem}), sources)


def build_cohort(spec: CohortSpec, sources: Sources) -> Cohort:
    study = read_study(sources.locate(spec.cbioportal), sources) if spec.cbioportal else None
    tables = [
        *(study.clinical if study else []),
        *(read_clinical(sources.file(table.file), table.sheet, table.id) for table in spec.clinical),
    ]
    calls = None
    if (mutations := spec.mutations) and mutations.file:
        calls = read_maf(sources.file(mutations.file), mutations.sheet, mutations.columns)
    listed = calls.samples if calls else []
    roster = join_tables(tables) if tables else Roster(listed, listed)
    expression = _expression(spec, roster, sources)
    if not roster.sample_ids:
        raise InputError("The files name no sample. Add a [[clinical]] table that lists them.")
    variants, assays, assay_index = attach_genomics(spec, roster, study, calls, sources)
    cohort = Cohort(
        sample_ids=np.array(roster.sample_ids, dtype=object),
        patient_ids=np.array(roster.patient_ids, dtype=object),
        assay_index=assay_index,
        assays=assays,
        tables={"variants": variants},
        expression=expression,
    )
    cohort = _apply_where(spec, cohort, roster)
    columns = read_outcomes(spec, roster) | _baseline_columns(spec, roster)
    covariates = {name: _covariate(roster, name) for name in spec.covariates}
    info = CohortInfo(
        name=spec.name or "cohort",
        simulated=spec.simulated,
        tmb_unit=spec.tmb_unit if spec.tmb else None,
        time_unit=spec.survival.unit if spec.survival else None,
        randomised=spec.arm.randomised if spec.arm else True,
        spec=spec,
        inputs=sources.hashes,
        flow=cohort.info.flow,
        notes=roster.notes,
    )
    return replace(cohort, columns=columns, covariates=covariates, clinical=roster.columns, info=info)


def _expression(spec: CohortSpec, roster: Roster, sources: Sources) -> Expression | None:
    if not spec.expression:
        return None
    path = sources.file(spec.expression.file)
    samples, genes, values = read_expression(path, spec.expression.sheet, {*roster.sample_ids, *roster.patient_ids})
    if not roster.sample_ids:
        roster.sample_ids = roster.patient_ids = samples
    row_of = {sample: row for row, sample in enumerate(samples)}
    rows = [row_of.get(identifier, -1) for identifier in roster.match(samples, path.name)]
    return Expression(genes, np.vstack([values, np.full(len(genes), np.nan)])[rows], spec.expression.scale)


def _apply_where(spec: CohortSpec, cohort: Cohort, roster: Roster) -> Cohort:
    for column, coding in spec.where.items():
        wanted = matches(roster, column, coding)
        if not wanted.any():
            raise InputError(f"[where] keeps no row: {roster.place(column)} holds {values_seen(roster, column)}.")
        cohort = cohort.keep(wanted, f"{column} is not {' or '.join(map(str, coding))}")
        roster.keep(np.flatnonzero(wanted))
    return cohort


def _baseline_columns(spec: CohortSpec, roster: Roster) -> dict[str, Array]:
    columns: dict[str, Array] = {}
    if spec.tmb:
        columns["tmb"] = roster.numbers(spec.tmb)
        if (columns["tmb"] < 0).any():
            raise InputError(f"{roster.place(spec.tmb)}: TMB cannot be negative. Give it untransformed.")
    usual = [name for name in roster.columns if column_key(name) in ("cancer_type", "tumour_type", "tumor_type")]
    if tumour_type := spec.tumour_type or next(iter(usual), None):
        columns["tumour_type"] = _text(roster.text(tumour_type))
    return columns


def _covariate(roster: Roster, name: str) -> Array:
    cells = roster.text(name)
    return _text(cells) if any(number(cell) is None for cell in set(cells)) else roster.numbers(name)


def _text(cells: Array) -> Array:
    return np.array([None if is_missing(cell) else cell for cell in cells], dtype=object)
