"""The paper's tables. Effects come from the usual models; every p comes from the permutation null.

The models' own intervals are left out, since they take the groups as fixed and the groups were made from outcomes.
"""

from contextlib import suppress

import numpy as np
import pandas as pd

from theramark.arrays import Array, Floats
from theramark.errors import NotEstimableError
from theramark.responders.null import AGREEMENT, CONTINUOUS, COX, MEDIAN, RMST, SCALES, Null, above_median, markers
from theramark.responders.scores import GEOMETRIC, LEARNERS, REFERENCE
from theramark.responders.trial import Trial
from theramark.stats.interaction import cox_interaction, rmst_interaction
from theramark.stats.roc import auc
from theramark.stats.thresholds import call_accuracy

_EFFECTS = (
    "hr_responders", "hr_others", "ratio", "ratio_unadjusted",
    "rmst_gain_responders", "rmst_gain_others", "rmst_interaction",
)  # fmt: skip


def effects(trial: Trial, marker: Array, tau: float) -> dict[str, float]:
    """Adjusted for the covariates, unless named otherwise. NaN where a group has no events."""
    found = dict.fromkeys(_EFFECTS, np.nan)
    marker = marker.astype(float)
    given = (trial.time, trial.event, trial.treated, (marker - marker.min()) / (np.ptp(marker) or 1))
    with suppress(NotEstimableError):
        cox = cox_interaction(*given, trial.covariates)
        terms = (cox.effect_high, cox.effect_low, cox.interaction, cox_interaction(*given).interaction)
        found |= {name: term.estimate for name, term in zip(_EFFECTS[:4], terms, strict=True)}
    with suppress(NotEstimableError):
        rmst = rmst_interaction(*given, trial.covariates, tau=tau)
        gained = (rmst.effect_high, rmst.effect_low, rmst.interaction)
        found |= {name: term.estimate for name, term in zip(_EFFECTS[4:], gained, strict=True)}
    return found


def interaction_table(
    trial: Trial, scores: dict[str, Floats], null: Null, tau: float, cut_points: tuple[float, ...]
) -> pd.DataFrame:
    """Westfall and Young's family is every row, on one scale."""
    rows = [
        {"score": name, "cut": cut, "responders": None if cut == CONTINUOUS else int(marker.sum())}
        | effects(trial, marker, tau)
        for name in LEARNERS
        for cut, marker in markers(name, scores[name], cut_points).items()
    ]
    return _with_p(pd.DataFrame(rows), null)


def signature_table(trial: Trial, signatures: dict[str, Floats], null: Null, tau: float) -> pd.DataFrame:
    rows = [
        {"score": name, "cut": MEDIAN, "responders": int(above_median(score).sum())}
        | effects(trial, above_median(score), tau)
        for name, score in signatures.items()
    ]
    return _with_p(pd.DataFrame(rows), null) if rows else pd.DataFrame()


def agreement_table(scores: dict[str, Floats], null: Null, cut_points: tuple[float, ...]) -> pd.DataFrame:
    """The geometric score against the reference's median split: the AUC, then the accuracy at each cut."""
    rows = []
    for cut, marker in markers(GEOMETRIC, scores[GEOMETRIC], cut_points).items():
        key = (AGREEMENT, GEOMETRIC, cut)
        low, middle, high = np.quantile(null.draws[key], [0.025, 0.5, 0.975])
        row = {"cut": cut, "measure": "AUC" if cut == CONTINUOUS else "accuracy", "observed": null.observed[key]}
        row |= {"null_median": middle, "null_low": low, "null_high": high, "p": null.p(key).p}
        if cut != CONTINUOUS:
            calls = call_accuracy(above_median(scores[REFERENCE]), marker)
            for name in ("sensitivity", "specificity", "ppv", "npv", "kappa"):
                row[name] = estimate.estimate if (estimate := getattr(calls, name)) else np.nan
        rows.append(row)
    return pd.DataFrame(rows)


def predictor_table(
    trial: Trial, scores: dict[str, Floats], predictors: dict[tuple[str, str], Floats], tau: float
) -> pd.DataFrame:
    """Each predictor's pooled AUC for its target's median split, and the effects at its own median split."""
    rows = []
    for (target, name), held_out in predictors.items():
        found = effects(trial, above_median(held_out), tau)
        row = {"target": target, "predictor": name, "auc": np.nan}
        with suppress(NotEstimableError):
            row["auc"] = auc(above_median(scores[target]), held_out)
        rows.append(row | {effect: found[effect] for effect in ("ratio", "rmst_gain_responders", "rmst_gain_others")})
    return pd.DataFrame(rows)


def _with_p(table: pd.DataFrame, null: Null) -> pd.DataFrame:
    for scale in SCALES:
        keys = [(scale, name, cut) for name, cut in zip(table["score"], table["cut"], strict=True)]
        estimable = table[{COX: "ratio", RMST: "rmst_interaction"}[scale]].notna()
        table[f"{scale}_p"] = np.where(estimable, [null.p(key).p for key in keys], np.nan)
        table[f"{scale}_p_adjusted"] = np.where(estimable, [found.p for found in null.family(keys)], np.nan)
    return table.astype({"responders": "Int64"})
