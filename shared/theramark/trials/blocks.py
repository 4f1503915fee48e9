"""Paragraphs, tables and figures that several of these reports share."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from theramark.arrays import Bools
from theramark.cohort import Cohort
from theramark.errors import NotEstimableError
from theramark.report.forest_figures import forest_figure
from theramark.report.page import Block, Figure, Section, Table
from theramark.report.survival_figures import kaplan_meier_figure
from theramark.report.wording import NOT_ESTIMABLE, p_phrase
from theramark.stats.estimate import Estimate, Tested
from theramark.stats.groups import BaselineRow, Spread
from theramark.stats.log_rank import LogRank
from theramark.stats.regression import Term
from theramark.trials.comparison import AdjustedModels, GroupSurvival
from theramark.trials.patients import survival_of

NOT_RANDOMISED = "The arms were not randomised, so a difference between them may not be due to treatment."
_RANK_TESTS = {
    "plain": "Log-rank",
    "stratified": "Stratified log-rank",
    "early": "Weighted to early times (ρ = 1, γ = 0)",
    "late": "Weighted to late times (ρ = 0, γ = 1)",
}


def unit_of(cohort: Cohort) -> str:
    return cohort.info.time_unit or "time units"


def cells(estimate: Estimate | None, name: str, prefix: str = "") -> dict[str, float | None]:
    """An estimate as a table's columns, which are empty if there is none."""
    values = (estimate.estimate, estimate.low, estimate.high) if estimate else (None,) * 3
    return dict(zip((name, f"{prefix}low", f"{prefix}high"), values, strict=True))


def tested_cells(estimate: Tested | None, name: str, prefix: str = "") -> dict[str, float | None]:
    return cells(estimate, name, prefix) | {f"{prefix}p": estimate.p if estimate else None}


def table(name: str, caption: str, rows: Iterable[Mapping[str, Any]]) -> list[Block]:
    """No block at all if there is no row."""
    frame = pd.DataFrame(list(rows))
    return [Table(name, caption, frame)] if len(frame) else []


def sections(blocks: Mapping[str, Sequence[Block]], not_estimable: Mapping[str, str], methods: str) -> list[Section]:
    """The sections that have content, then each reason for a missing figure, then the methods."""
    reasons = ({"quantity": name.replace("_", " "), "reason": reason} for name, reason in not_estimable.items())
    closing = {"Not estimable": table("not_estimable", "What the data could not support.", reasons)}
    return [Section(title, list(each)) for title, each in {**blocks, **closing, "Methods": [methods]}.items() if each]


def curves(cohort: Cohort, groups: Mapping[str, Bools], name: str, caption: str, notes: Iterable[str]) -> Figure:
    outcomes = {label: survival_of(cohort, rows) for label, rows in groups.items()}
    return kaplan_meier_figure(
        outcomes, name, caption, cohort.info, "\n".join(notes), np.nanmax(cohort.columns["time"])
    )


def curve_notes(ratio: Estimate | None, test: LogRank | None) -> list[str]:
    return [*([f"Hazard ratio {ratio}"] if ratio else []), *([f"Log-rank {p_phrase(test.p)}"] if test else [])]


def groups_table(groups: Mapping[str, GroupSurvival], unit: str) -> list[Block]:
    rows = (
        {"group": name, "patients": each.patients, "events": each.events, "median": f"{each.median}"}
        | cells(each.rmst, "RMST")
        for name, each in groups.items()
    )
    return table("groups", f"Median and restricted mean survival time (RMST), in {unit}.", rows)


def rank_tests_table(plain: LogRank | None, others: Mapping[str, LogRank]) -> list[Block]:
    rows = (
        {"test": _RANK_TESTS[name], "chi-squared": test.chi_squared, "degrees": test.degrees, "p": test.p}
        for name, test in {"plain": plain, **others}.items()
        if test
    )
    caption = "The first test is the primary one; the others are not adjusted for being several, and use any strata."
    return table("rank_tests", caption, rows)


def model_blocks(models: AdjustedModels | None, unit: str) -> list[Block]:
    if models is None:
        return []
    ratios = {term.name: _ratio(term) for term in models.cox}
    drift = models.proportional_hazards.terms if models.proportional_hazards else {}
    cox_rows = (
        {"term": term.name, "coefficient": term.coefficient}
        | tested_cells(ratios[term.name], "hazard ratio")
        | {"Schoenfeld p": drift[term.name].p if term.name in drift else None, "note": term.problem}
        for term in models.cox
    )
    rmst_rows = (
        {"term": term.name} | tested_cells(term.wald, unit) | {"note": term.problem} for term in models.rmst or []
    )
    caption = f"The Cox model of the {models.patients} patients with every term. A number's ratio is for one unit."
    shown = {name: ratio or NOT_ESTIMABLE for name, ratio in ratios.items()}
    return [
        *(f"{name} {reason}, so it is not in the models." for name, reason in models.left_out.items()),
        forest_figure(shown, "Hazard ratio", "cox_forest", caption),
        *table("cox", "The Cox model. A small Schoenfeld p says that the ratio changes with time.", cox_rows),
        *table("rmst_regression", "Time gained for each term, by pseudo-observation regression.", rmst_rows),
    ]


def baseline_block(rows: Sequence[BaselineRow], first: str, second: str) -> list[Block]:
    lines: list[dict[str, Any]] = []
    for row in rows:
        lines.append(
            {"variable": row.variable, "level": "" if row.levels else "mean (SD)"}
            | {first: _mean(row.first), second: _mean(row.second), "missing": row.missing}
            | {"standardised difference": row.standardised_difference, "p": row.p}
        )
        totals = sum(each.first for each in row.levels), sum(each.second for each in row.levels)
        lines += [
            {"variable": row.variable, "level": each.level}
            | {first: _share(each.first, totals[0]), second: _share(each.second, totals[1])}
            for each in row.levels
        ]
    return table("baseline", "Baseline characteristics. A standardised difference past 0.1 is an imbalance.", lines)


def _ratio(term: Term) -> Tested | None:
    try:
        return term.wald.exp() if term.wald else None
    except NotEstimableError:
        return None


def _mean(spread: Spread | None) -> str:
    if spread is None:
        return ""
    return f"{spread.mean:.4g}" + ("" if spread.sd is None else f" ({spread.sd:.3g})")


def _share(count: int, total: int) -> str:
    return f"{count} ({count / total:.1%})" if total else "0"
