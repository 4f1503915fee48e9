"""The frozen model: a pipeline, its output, its intended use and its card."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import BaseModel

from theramark import __version__
from theramark.arrays import Array, Bools, Floats
from theramark.cohort.cohort import Cohort
from theramark.cohort.gene_counts import GENE_CARRIERS
from theramark.encoding.base import Features
from theramark.encoding.covariates import variable_of
from theramark.errors import listing
from theramark.models.intended_use import IntendedUse
from theramark.models.pipeline import Output, Pipeline
from theramark.parts import Part

SCORED = "ok"
# Starts the flag of a sample that only `override` let through.
OUTSIDE = "outside the intended use"
# The key, in the results of a model of survival or benefit, of the time that its clock starts at, in its own unit.
LANDMARK = "landmark"
MODEL_NAME = r"^[a-z0-9]([a-z0-9._-]{0,46}[a-z0-9])?$"
RESEARCH_USE = "For research use. This model is not a medical device."
# A feature, its value and its effect on the score.
Contribution = tuple[str, float, float]


def refusal(reason: str) -> str:
    """The status of a sample that was not scored."""
    return f"refused: {reason}"


class Card(BaseModel):
    """What a reader needs to judge the model. `results` holds the analysis's validated figures."""

    method: str
    cohort: str
    patients: int
    simulated: bool = False
    summary: str = ""
    results: dict[str, Any] = {}
    settings: dict[str, Any] = {}
    inputs: dict[str, str] = {}
    holds_patient_rows: bool = False
    theramark_version: str = __version__
    notice: str = RESEARCH_USE

    def brief(self) -> dict[str, Any]:
        """As JSON values, without the count for every gene that only `pathways` reads."""
        return self.model_dump(mode="json", exclude={"results": {GENE_CARRIERS}})


@dataclass(frozen=True)
class Predictions:
    """One entry for each sample. A refused sample has its reason in `status`, and NaN or None elsewhere.

    `contributions` holds the features that moved the score most, each with its value and its effect.
    `values` holds every feature.
    """

    sample_ids: Array
    status: list[str]
    columns: dict[str, Array]
    score: Floats
    coverage: Floats
    flags: list[list[str]]
    contributions: list[list[Contribution]]
    values: Floats


class FrozenModel(Part):
    kind = "models.frozen"
    pipeline: Pipeline
    output: Output
    intended_use: IntendedUse
    card: Card

    def predict(self, cohort: Cohort, *, explain: int = 5, override: bool = False) -> Predictions:
        """Score each sample by itself, naming its `explain` largest contributions.

        With `override`, a sample outside the intended use is scored and flagged instead of refused.
        """
        cohort, refusals = self._with_known_assays(cohort)
        features = self.pipeline.encoder.transform(cohort)
        if override and features.refusals and self.intended_use.other_tmb_unit(cohort):
            features = self._without_tmb(cohort)
        unreadable = {row: reason for row, reason in enumerate(cohort.columns.get("refusal", ())) if reason}
        refusals = features.refusals | refusals | unreadable
        shares = self._shares()
        # Shares add up to 1 only within rounding.
        coverage = (features.known * shares).sum(axis=1).round(12) if shares.size else np.ones(len(cohort))
        for row, reason in self._outside_intended_use(cohort, coverage, features.known).items():
            # With nothing known about a sample there is nothing to score, whatever the caller says.
            if override and coverage[row] > 0:
                features.flags.setdefault(row, []).append(f"{OUTSIDE}: {reason}")
            else:
                refusals.setdefault(row, reason)
        for row in np.flatnonzero(coverage < 1).tolist():
            features.flags.setdefault(row, []).append(_supplies(coverage[row]))

        score, contributions = self._explained(features.values, explain)
        for row in np.flatnonzero(~np.isfinite(score)).tolist():
            refusals.setdefault(row, "the model has no finite score for these inputs")
            score[row] = 0
        columns = self.output.columns(score, features.values)
        # Only a survival model's columns are times.
        if self.landmark and self.output.column == "risk":
            columns["landmark"] = np.full(len(cohort), self.landmark)
        status = [SCORED] * len(cohort)
        for row, reason in refusals.items():
            status[row], contributions[row] = refusal(reason), []
            for values in (score, *columns.values()):
                values[row] = None if values.dtype == object else np.nan
        flags = [[] if row in refusals else features.flags.get(row, []) for row in range(len(cohort))]
        return Predictions(cohort.sample_ids, status, columns, score, coverage, flags, contributions, features.values)

    def __repr__(self) -> str:
        card, features = self.card, len(self.pipeline.encoder.names)
        source = f"{card.patients} {'simulated ' * card.simulated}patients of {card.cohort}"
        return f"<FrozenModel: {card.method}, on {source}; {features} features to {self.output.column}>"

    __str__ = __repr__

    @property
    def landmark(self) -> float:
        """The time that training's follow-up counted from, in that cohort's unit, or 0. Only patients past it count."""
        return float(self.card.results.get(LANDMARK, 0))

    @property
    def holds_patient_rows(self) -> bool:
        return self.card.holds_patient_rows or self.pipeline.predictor.holds_patient_rows

    def features_by_importance(self, among: Bools | bool = True) -> list[str]:
        """The most important first. One that has no weight is left out."""
        shares, names = self._shares() * among, self.pipeline.encoder.names
        return [names[column] for column in np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)].tolist()]

    def _shares(self) -> Floats:
        importance = self.pipeline.importance
        shares: Floats = (
            importance / importance.sum() if importance.any() else np.ones(len(importance)) / max(len(importance), 1)
        )
        return shares

    def _with_known_assays(self, cohort: Cohort) -> tuple[Cohort, dict[int, str]]:
        """Give each named assay the genes frozen with the model, never those seen in this batch."""
        if not self.intended_use.assays:
            return cohort, {}
        assays = list(cohort.assays)
        reasons = {-1: "the sample was not sequenced, or declares no assay; if it was, name its assay"}
        for index, assay in enumerate(cohort.assays):
            resolved = self.intended_use.resolve(assay)
            if isinstance(resolved, str):
                reasons[index] = resolved
            else:
                assays[index] = resolved
        refusals = {row: reasons[index] for row, index in enumerate(cohort.assay_index.tolist()) if index in reasons}
        return replace(cohort, assays=tuple(assays)), refusals

    def _without_tmb(self, cohort: Cohort) -> Features:
        """A number in another unit would be a wrong input, so overriding its refusal leaves it out."""
        features = self.pipeline.encoder.transform(cohort.with_columns(tmb=np.full(len(cohort), np.nan)))
        features.flag(~np.isnan(cohort.columns["tmb"]), f"{OUTSIDE}: TMB in another unit was left out")
        return features

    def _outside_intended_use(self, cohort: Cohort, coverage: Floats, known: Bools) -> dict[int, str]:
        use, reasons = self.intended_use, {}
        # Samples on one assay lack the same inputs.
        lacking: dict[bytes, str] = {}
        for row in np.flatnonzero(coverage < use.min_coverage).tolist():
            if (pattern := known[row].tobytes()) not in lacking:
                names = dict.fromkeys(map(variable_of, self.features_by_importance(~known[row])))
                lacking[pattern] = listing(names, most=5)
            needed = f"{use.min_coverage:.0%} are needed"
            reasons[row] = f"{_supplies(coverage[row])}, and {needed}; it lacks {lacking[pattern]}"
        for row in use.other_tumour_types(cohort):
            reasons[row] = f"the model was not trained on this tumour type, only on {listing(use.tumour_types)}"
        return reasons

    def _explained(self, values: Floats, count: int) -> tuple[Floats, list[list[Contribution]]]:
        """The scores, and each sample's largest contributions. Of equal ones, the earlier feature comes first."""
        if not (count := min(count, values.shape[1])):
            return self.pipeline.predictor.score(values), [[] for _ in values]
        score, effects = self.pipeline.predictor.explained(values)
        sizes, rows = np.fmax(np.abs(effects), 0), np.arange(len(values))
        order = np.empty((len(values), count), dtype=int)
        for rank in order.T:
            rank[:] = sizes.argmax(axis=1)
            sizes[rows, rank] = -1
        names = self.pipeline.encoder.names
        picked = (order.tolist(), values[rows[:, None], order].tolist(), effects[rows[:, None], order].tolist())
        return score, [
            [(names[column], value, effect) for column, value, effect in zip(*row, strict=True) if effect]
            for row in zip(*picked, strict=True)
        ]


def _supplies(coverage: float) -> str:
    return f"the sample supplies {int(100 * coverage)}% of the model's inputs"
