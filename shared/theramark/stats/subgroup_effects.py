"""The effect of treatment within each level of a subgroup, and whether it differs between the levels."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from theramark.arrays import Bools, Floats, Ints
from theramark.errors import NotEstimableError
from theramark.stats.attempts import Attempts
from theramark.stats.checks import follow_up, labelled, two_arms
from theramark.stats.cox import fit_cox, hazard_ratio
from theramark.stats.cox_kernel import Ties
from theramark.stats.estimate import ChiSquared, Tested


class LevelEffect(BaseModel):
    patients: int
    events: int
    hazard_ratio: Tested | None


class SubgroupEffects(BaseModel):
    """`interaction` is Wald's test over the levels that have a hazard ratio. `not_estimable` is by level."""

    levels: dict[str, LevelEffect]
    interaction: ChiSquared | None
    not_estimable: dict[str, str]


def effect_by_subgroup(
    time: ArrayLike, event: ArrayLike, treated: ArrayLike, subgroup: ArrayLike, ties: Ties = "efron"
) -> SubgroupEffects:
    time, event = follow_up(time, event)
    arm, (names, level) = two_arms(treated, len(time)), labelled(subgroup, "subgroup", len(time))
    attempt, levels = Attempts(), {}
    for index, name in enumerate(map(str, names)):
        rows = level == index
        ratio = attempt(name, hazard_ratio, time[rows], event[rows], arm[rows], ties=ties)
        levels[name] = LevelEffect(patients=int(rows.sum()), events=int(event[rows].sum()), hazard_ratio=ratio)
    rows = np.array([each.hazard_ratio is not None for each in levels.values()])[level]
    interaction = attempt("interaction", _heterogeneity, time[rows], event[rows], arm[rows], level[rows], ties)
    return SubgroupEffects(levels=levels, interaction=interaction, not_estimable=attempt.reasons)


def _heterogeneity(time: Floats, event: Bools, arm: Bools, level: Ints, ties: Ties) -> ChiSquared:
    indicators = level[:, None] == np.unique(level)[1:]
    if not indicators.size:
        raise NotEstimableError("Fewer than two levels have a hazard ratio.")
    fit = fit_cox(time, event, np.column_stack([arm, indicators, indicators & arm[:, None]]), ties=ties)
    return fit.joint(fit.names[-indicators.shape[1] :])
