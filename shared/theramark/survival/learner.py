"""The survival learner: encode, tune every cell of models × feature sets, and keep the best by inner validation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

import numpy as np

from theramark.analysis import Context
from theramark.arrays import Floats, derive_seed
from theramark.cohort import Cohort
from theramark.encoding.base import CombinedEncoder, Encoder
from theramark.encoding.matrix import fit_encoder
from theramark.errors import InputError, LimitError, NotEstimableError
from theramark.models.forest_curves import ForestOutput
from theramark.models.pipeline import Pipeline, Predictor
from theramark.models.survival_output import SurvivalOutput
from theramark.survival import auto
from theramark.survival.boosting import Boosting
from theramark.survival.elastic_net import ElasticNet
from theramark.survival.family import Family, Observed, Point
from theramark.survival.features import Design, FeatureSet
from theramark.survival.forests import Forest
from theramark.survival.settings import SurvivalSettings
from theramark.survival.svm import Svm
from theramark.survival.tuning import Failure, Tuned, inner_splits, tune
from theramark.validation.learner import Fit, Learner, TrainingSet
from theramark.validation.survival import outcome_strata
from theramark.validation.survival_curves import RiskFit, centre_and_spread, hazard_curves

# A feature set's name, and a model's.
CellName = tuple[str, str]


def paper_families(settings: SurvivalSettings) -> dict[str, Family]:
    """The authors' five grids."""
    svm = Svm()
    return {
        "forest": Forest((25, 50, 100, 150, 250)),
        "extra_trees": Forest((25, 50, 100, 200, 400), extra=True),
        "boosting": Boosting(),
        "elastic_net": ElasticNet(),
        "svm": Svm(
            (settings.svm_objective,) if settings.svm_objective else svm.objectives,
            (settings.svm_kernel,) if settings.svm_kernel else svm.kernels,
        ),
    }


@dataclass(frozen=True)
class Member:
    """One tuned model within a fit, with its inner C-index and its share of the score."""

    features: str
    method: str
    point: Point
    inner_c_index: float
    weight: float


@dataclass
class Details:
    """`others` holds, for each cell of a comparison, the standard scores of the patients outside training."""

    members: list[Member] = field(default_factory=list)
    failures: dict[CellName, list[Failure]] = field(default_factory=dict)
    others: dict[CellName, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class _Encoded:
    encoder: Encoder
    data: Observed


@dataclass(frozen=True)
class SurvivalLearner(Learner):
    settings: SurvivalSettings
    design: Design
    stage: ClassVar[str] = "Fitting survival models"

    def fit_many(self, cohort: Cohort, sets: Sequence[TrainingSet], context: Context) -> Iterator[Fit]:
        return context.map(self.stage, _fit_fold, (self, cohort), sets, resumable=True)

    def fit(self, training: Cohort, seed: int, others: Cohort | None = None) -> RiskFit:
        """With `others`, every cell is fitted and scores them. They play no part in the fit or in the choice."""
        encoded, cells = self._tuned(training, seed)
        details = Details(failures={name: tuned.failures for name, tuned in cells.items()})
        fit_seed = derive_seed(seed, "model")
        if self.settings.method == "auto":
            for features, each in encoded.items():
                predictor, shares = auto.blend({name: cell for (_, name), cell in cells.items()}, each.data, fit_seed)
                if predictor:
                    details.members = [_member((features, name), cells, share) for name, share in shares.items()]
                    return _risk_fit(each, predictor, details)
            raise _nothing_fitted(details)
        best = None
        values = {name: each.encoder.transform(others).values for name, each in encoded.items()} if others else {}
        for name in sorted(cells, key=lambda name: -cells[name].c_index):
            each = encoded[name[0]]
            if (best is None or others) and (fitted := cells[name].fit(each.data, fit_seed)):
                if best is None:
                    details.members = [_member(name, cells, 1.0)]
                    best = _risk_fit(each, fitted, details, self._own_curves(cells[name], each.data, fitted, fit_seed))
                if others:
                    centre, spread = centre_and_spread(fitted.score(each.data.values))
                    details.others[name] = (fitted.score(values[name[0]]) - centre) / spread
        if best is None:
            raise _nothing_fitted(details)
        return best

    def families(self, patients: int) -> dict[str, Family]:
        method, paper = self.settings.method, paper_families(self.settings)
        return auto.members(patients) if method == "auto" else paper if method == "all" else {method: paper[method]}

    def _tuned(self, training: Cohort, seed: int) -> tuple[dict[str, _Encoded], dict[CellName, Tuned]]:
        clinical = [fit_encoder(training, self.design.clinical, seed=seed)] if self.design.clinical else []
        encoded, cells = {}, {}
        for features in self.design.sets:
            if each := self._encoded(training, clinical, features, seed):
                encoded[features.name] = each
                splits = inner_splits(each.data, outcome_strata(training), self.settings.inner_folds, seed)
                for method, family in self.families(len(training)).items():
                    cells[features.name, method] = tune(family, each.data, splits, seed)
        return encoded, cells

    def _encoded(self, training: Cohort, clinical: list[Encoder], features: FeatureSet, seed: int) -> _Encoded | None:
        try:
            genomic = features.fit(training, self.settings.max_features, seed)
        except LimitError:
            raise
        except InputError:
            # The set works on the whole cohort, so this fold has merely lost its few carriers.
            genomic = []
        if not any(each.names for each in clinical + genomic):
            return None
        encoder = CombinedEncoder(encoders=clinical + genomic)
        values = encoder.transform(training).values.astype(float)
        is_genomic = np.arange(values.shape[1]) >= sum(len(each.names) for each in clinical)
        return _Encoded(encoder, Observed(values, training.columns["time"], training.columns["event"] == 1, is_genomic))

    def _own_curves(
        self, tuned: Tuned, data: Observed, predictor: Predictor, seed: int
    ) -> Callable[..., SurvivalOutput] | None:
        if self.settings.curves != "native":
            return None
        if isinstance(tuned.family, Forest):
            return partial(ForestOutput, **tuned.family.own_curves(data, tuned.ranked[0][0], seed))
        return partial(hazard_curves, data.time, data.event.astype(float), predictor.score(data.values))


def _fit_fold(shared: tuple[SurvivalLearner, Cohort], training: TrainingSet) -> RiskFit:
    learner, cohort = shared
    # A permutation is wanted only for the chosen cell's scores.
    compared = learner.settings.method == "all" and not training.outcomes
    others = cohort.take(np.setdiff1d(np.arange(len(cohort)), training.rows)) if compared else None
    return learner.fit(training.of(cohort), training.seed, others)


def _member(name: CellName, cells: dict[CellName, Tuned], weight: float) -> Member:
    return Member(*name, *cells[name].ranked[0], weight)


def _risk_fit(
    encoded: _Encoded, predictor: Predictor, details: Details, own_curves: Callable[..., SurvivalOutput] | None = None
) -> RiskFit:
    values = encoded.data.values
    pipeline = Pipeline(encoder=encoded.encoder, predictor=predictor, importance=predictor.importance(values))
    return RiskFit(pipeline, details, *centre_and_spread(predictor.score(values)), own_curves)


def _nothing_fitted(details: Details) -> NotEstimableError:
    reasons = [failure.reason for failures in details.failures.values() for failure in failures]
    why = reasons[0] if reasons else "no feature varies between its patients"
    return NotEstimableError(f"No model could be fitted in one of the folds: {why}.")
