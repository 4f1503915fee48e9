"""The permutation test. Each draw shuffles the arms, derives every score again, and measures it as the data were."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from theramark.analysis import Context
from theramark.arrays import Array, Bools, Floats, derive_seed
from theramark.responders.scores import (
    DIRECT,
    GEOMETRIC,
    LEARNERS,
    REFERENCE,
    Derivation,
    equal_benefit_design,
    equal_benefit_residuals,
)
from theramark.responders.trial import Trial
from theramark.stats.multiplicity import westfall_young
from theramark.stats.permutation import MonteCarloP, monte_carlo_p, shuffled
from theramark.stats.rmst import pseudo_observations
from theramark.stats.score_test import gains, interaction_z, ordinal_ranks

SCALES = COX, RMST = "cox", "rmst"
CONTINUOUS, MEDIAN, ABOVE_ZERO = "continuous", "median", "above 0"
TESTED, AGREEMENT = "tested", "agreement"
_DRAWS_IN_TASK = 500

# What is measured (a scale, `TESTED` or `AGREEMENT`), of which score, at which cut.
Key = tuple[str, str, str]


def above_median(score: Floats) -> Bools:
    above: Bools = score > np.median(score, axis=-1, keepdims=True)
    return above


def continuous(name: str, score: Floats) -> Floats:
    """The geometric score's ranks. The direct score is an estimate of benefit already, and ranks would blur it."""
    return score if name == DIRECT else ordinal_ranks(score)


def predicted_responders(name: str, score: Floats) -> Bools:
    """Above the median, as in the paper; by the direct score, predicted to gain more than the average patient."""
    return score > 0 if name == DIRECT else above_median(score)


def markers(name: str, score: Floats, cut_points: tuple[float, ...]) -> dict[str, Array]:
    """A score as a whole, and its predicted responders at each cut. A cut-point is the two-sided p of a positive z."""
    found: dict[str, Array] = {CONTINUOUS: continuous(name, score)}
    found[ABOVE_ZERO if name == DIRECT else MEDIAN] = predicted_responders(name, score)
    if name == GEOMETRIC:
        found |= {f"p < {cut:g}": score > -ndtri(cut / 2) for cut in cut_points}
    return found


@dataclass(frozen=True)
class Signature:
    """A score that uses no outcome, split at its median, and the residuals of a null model that holds it.

    Left out of that model, a signature that is only prognostic would seem to change the hazard ratio.
    """

    high: Bools
    residuals: Floats

    @classmethod
    def fit(cls, trial: Trial, features: Floats, score: Floats) -> Self:
        high = above_median(score)
        return cls(high, equal_benefit_residuals(trial, np.column_stack([features, score, high])))


@dataclass(frozen=True)
class Measures:
    """Every statistic of the analysis, as a function of the arms."""

    derivation: Derivation
    remainders: dict[str, Floats]
    time_residuals: Floats
    cut_points: tuple[float, ...]
    signatures: dict[str, Signature]

    @classmethod
    def fit(
        cls,
        derivation: Derivation,
        shown: dict[str, Floats],
        tau: float,
        cut_points: tuple[float, ...],
        signatures: dict[str, Floats],
    ) -> Self:
        trial = derivation.trial
        pseudo = pseudo_observations(trial.time, trial.event, tau)
        design = np.column_stack([np.ones(len(trial)), equal_benefit_design(trial, derivation.features)])
        residuals = pseudo - design @ np.linalg.lstsq(design, pseudo)[0]
        remainders = {name: derivation.remainder(name, score) for name, score in shown.items()}
        fitted = {name: Signature.fit(trial, derivation.features, score) for name, score in signatures.items()}
        return cls(derivation, remainders, residuals, cut_points, fitted)

    def of(self, arms: Floats) -> dict[Key, Floats]:
        gain = {COX: self.derivation.gains(arms), RMST: gains(arms, self.derivation.trial.strata, self.time_residuals)}
        derived = {name: self.derivation.score(name, gain[COX]) for name in self.remainders}
        found = {
            (TESTED, name, CONTINUOUS): interaction_z(continuous(name, derived[name]), gain[COX]) for name in LEARNERS
        }
        cuts = {name: markers(name, derived[name] + self.remainders[name], self.cut_points) for name in LEARNERS}
        for scale in SCALES:
            for name in LEARNERS:
                found |= {(scale, name, cut): interaction_z(marker, gain[scale]) for cut, marker in cuts[name].items()}
        for name, signature in self.signatures.items():
            own_gain = gains(arms, self.derivation.trial.strata, signature.residuals)
            found[COX, name, MEDIAN] = np.abs(interaction_z(signature.high, own_gain))
            found[RMST, name, MEDIAN] = np.abs(interaction_z(signature.high, gain[RMST]))
        responder = above_median(derived[REFERENCE] + self.remainders[REFERENCE])
        for cut, marker in cuts[GEOMETRIC].items():
            agreement = _auc_of_ranks(responder, marker) if cut == CONTINUOUS else (marker == responder).mean(axis=1)
            found[AGREEMENT, GEOMETRIC, cut] = agreement
        return found


@dataclass(frozen=True)
class Null:
    """Each statistic as observed, and in every draw. Larger is more extreme."""

    observed: dict[Key, float]
    draws: dict[Key, Floats]

    def p(self, key: Key) -> MonteCarloP:
        return monte_carlo_p(self.observed[key], self.draws[key])

    def family(self, keys: list[Key]) -> list[MonteCarloP]:
        """Each p, adjusted for the others by Westfall and Young's method."""
        return westfall_young([self.observed[key] for key in keys], np.column_stack([self.draws[key] for key in keys]))

    @property
    def learners(self) -> dict[str, MonteCarloP]:
        """Each learner's p, adjusted for having tried both."""
        return dict(zip(LEARNERS, self.family([(TESTED, name, CONTINUOUS) for name in LEARNERS]), strict=True))

    @property
    def heterogeneity(self) -> MonteCarloP:
        return min(self.learners.values(), key=lambda found: found.p)


def permutation_null(measures: Measures, permutations: int, seed: int, context: Context) -> Null:
    starts = range(0, permutations, _DRAWS_IN_TASK)
    tasks = [(min(_DRAWS_IN_TASK, permutations - start), derive_seed(seed, "permutation", start)) for start in starts]
    parts = list(context.map("Deriving the scores for shuffled arms", _draw, measures, tasks, quick=len(tasks) < 5))
    observed = measures.of(measures.derivation.trial.treated[None].astype(np.float32))
    return Null(
        {key: float(value[0]) for key, value in observed.items()},
        {key: np.concatenate([part[key] for part in parts]) for key in observed},
    )


def _draw(measures: Measures, task: tuple[int, int]) -> dict[Key, Floats]:
    trial = measures.derivation.trial
    return measures.of(shuffled(trial.treated.astype(np.float32), *task, trial.strata))


def _auc_of_ranks(responder: Bools, ranks: Floats) -> Floats:
    count = responder.sum(axis=1)
    pairs = np.maximum(count * (responder.shape[1] - count), 1)
    area: Floats = ((ranks * responder).sum(axis=1, dtype=float) - count * (count - 1) / 2) / pairs
    return area
