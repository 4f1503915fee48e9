"""A cohort's variables by the names that users give them: as numbers, as groups, and as the terms of a model."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from theramark.arrays import Array, Bools, Floats
from theramark.cohort import Cohort
from theramark.cohort.genes import current_symbol
from theramark.cohort.tables import column_key, find_column
from theramark.cohort.values import is_missing, label, number, numbers
from theramark.encoding.genes import GeneEncoder
from theramark.encoding.tmb import TmbEncoder, has_tmb
from theramark.errors import InputError, listing, suggestion
from theramark.trials.patients import declared_strata
from theramark.validation.leakage import check_covariates

MOST_LEVELS = 30
# A number with no more values than this, such as a performance status, is split at each of them.
_FEW_VALUES = 4
# By default, a model leaves out a covariate that would cost it more than this share of its patients.
_MOST_MISSING = 0.2


class Design(NamedTuple):
    """`matrix` has a row for each patient in `complete`. `left_out` gives the reason for each unused covariate."""

    matrix: Floats
    names: list[str]
    complete: Bools
    left_out: dict[str, str]


def variable(cohort: Cohort, name: str) -> Array:
    """Floats with NaN for missing, or text with None: a column, `tmb`, `altered:GENE` or `expression:GENE`."""
    kind, _, gene = name.partition(":")
    if kind == "altered":
        encoder = GeneEncoder.fit(cohort)
        column = _gene_column(encoder.names, gene, "No patient has an alteration in")
        return encoder.select(np.array([column])).transform(cohort).values[:, 0].astype(float)
    if kind == "expression":
        if cohort.expression is None:
            raise InputError("The cohort has no expression matrix. Add [expression] to its file.")
        column = _gene_column(cohort.expression.genes, gene, "The expression matrix has no gene")
        return cohort.expression.values[:, column].astype(float)
    if name.casefold() == "tmb" and has_tmb(cohort):
        return TmbEncoder.fit(cohort).transform(cohort).values[:, 0].astype(float)
    declared = {column_key(key): values for key, values in cohort.covariates.items()}
    if (cells := declared.get(column_key(name))) is None:
        cells = cohort.clinical[find_column(cohort.clinical, name, "The cohort's clinical data")]
    if cells.dtype != object:
        return cells
    if all(number(cell) is not None for cell in set(cells)):
        return numbers(pa.array(cells, pa.string()), f"The column {name!r}")
    # Spellings that differ only in case or spacing are one category.
    spelling = {label(cell): cell.strip() for cell in sorted(set(cells) - {None}, reverse=True)}
    tidy = {cell: None if is_missing(cell) else spelling[label(cell)] for cell in set(cells)}
    return np.array([tidy[cell] for cell in cells], dtype=object)


def numeric(cohort: Cohort, name: str) -> tuple[Floats, str]:
    """A variable as numbers, and what to call them. Of two categories, the later in the alphabet is 1."""
    values = variable(cohort, name)
    if values.dtype != object:
        return values, "TMB" if name.casefold() == "tmb" else name
    levels = sorted(set(values) - {None})
    if len(levels) != 2:
        words = [level for level in levels if number(level) is None]
        raise InputError(
            f"{name!r} must hold numbers or two categories, but it holds {listing(words)}. To compare more categories, "
            "use `stats arms --subgroup` for the effect of treatment, or `stats groups --by` for survival."
        )
    return np.where(known(values), values == levels[1], np.nan), f"{name}={levels[1]}"


def two_levels(cohort: Cohort, name: str) -> tuple[str, str] | None:
    """What to call the low and the high patients of `numeric`, if the variable has only two values."""
    values = variable(cohort, name)
    if len(levels := sorted(set(values[known(values)].tolist()))) != 2:
        return None
    kind, _, gene = name.partition(":")
    if kind == "altered":
        return f"wild-type {gene}", f"altered {gene}"
    low, high = (f"{name}={level}" if values.dtype == object else f"{name}={level:g}" for level in levels)
    return low, high


def known(values: Array) -> Bools:
    return np.array([cell is not None for cell in values], dtype=bool) if values.dtype == object else ~np.isnan(values)


def median_cut(values: Floats) -> float:
    """High is at or above this. It is the median, unless that would leave nobody low."""
    middle = float(np.median(values))
    return middle if middle > values.min() or not np.ptp(values) else float(values[values > middle].min())


def as_groups(values: Array, name: str, most: int = MOST_LEVELS) -> Array:
    """Text labels, with None for missing. A number with many values is split at its median."""
    present = known(values)
    levels = set(values[present].tolist())
    if values.dtype == object:
        if len(levels) > most:
            raise InputError(f"{name!r} has {len(levels)} categories; at most {most} can be compared.")
        return values
    groups = np.full(len(values), None, dtype=object)
    if len(levels) <= _FEW_VALUES:
        groups[present] = [f"{value:g}" for value in values[present]]
    else:
        cut = median_cut(values[present])
        groups[present] = np.where(values[present] >= cut, f"≥ {cut:g}", f"< {cut:g}").tolist()
    return groups


def baseline_variables(cohort: Cohort, names: Iterable[str] = ()) -> dict[str, Array]:
    """The named variables, or else the covariates that have few enough categories. None may give an outcome away."""
    chosen = {name: variable(cohort, name) for name in names or cohort.covariates}
    check_baseline(cohort, chosen)
    return {name: values for name, values in chosen.items() if names or _has_few_levels(values)}


def check_baseline(cohort: Cohort, variables: dict[str, Array]) -> None:
    # A gene's symbol may be spelt like an outcome, as BCOR is.
    clinical = {name: values for name, values in variables.items() if not name.startswith(("altered:", "expression:"))}
    check_covariates(replace(cohort, covariates=clinical))


def strata_of(cohort: Cohort, names: Sequence[str]) -> Array | None:
    """One number for each combination of the variables' values. Missing is a value of its own."""
    if not names:
        return None
    codes, variables = [], {name: variable(cohort, name) for name in names}
    # The strata of randomisation were known before treatment, whatever they are called.
    check_baseline(cohort, {name: values for name, values in variables.items() if name not in declared_strata(cohort)})
    for name, values in variables.items():
        levels, code = np.unique(values.astype(str), return_inverse=True)
        if len(levels) > max(MOST_LEVELS, len(cohort) // 4):
            raise InputError(f"{name!r} has {len(levels)} values: too many for strata. Group them in a new column.")
        codes.append(code)
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()


def design_of(cohort: Cohort, names: Sequence[str], without: Iterable[str] = ()) -> Design:
    """The named variables, or else the covariates. A category is set against its commonest level."""
    skipped, variables = set(map(column_key, without)), baseline_variables(cohort, names)
    left_out = {name: "has too many categories" for name in names or cohort.covariates if name not in variables}
    variables = {name: values for name, values in variables.items() if column_key(name) not in skipped}
    for name, values in list(variables.items()):
        if not names and (missing := 1 - known(values).mean()) > _MOST_MISSING:
            left_out[name] = f"is missing for {missing:.0%} of patients"
            del variables[name]
    complete = np.ones(len(cohort), dtype=bool)
    for values in variables.values():
        complete &= known(values)
    terms: dict[str, Array] = {}
    for name, values in variables.items():
        if values.dtype != object:
            terms[name] = values[complete]
        elif complete.any():
            levels, counts = np.unique(as_groups(values[complete], name).astype(str), return_counts=True)
            reference = levels[counts.argmax()]
            terms |= {
                f"{name}: {each} vs {reference}": values[complete] == each for each in levels if each != reference
            }
            if len(levels) == 1:
                left_out[name] = "is constant"
    matrix = np.array(list(terms.values()), dtype=float).reshape(len(terms), int(complete.sum())).T
    return Design(matrix, list(terms), complete, left_out)


def _has_few_levels(values: Array) -> bool:
    return values.dtype != object or len(set(values) - {None}) <= MOST_LEVELS


def _gene_column(genes: list[str], gene: str, complaint: str) -> int:
    for symbol in (gene.strip(), current_symbol(gene.strip().upper())):
        if symbol in genes:
            return genes.index(symbol)
    raise InputError(f"{complaint} {gene!r}. {suggestion(gene, genes)}")
