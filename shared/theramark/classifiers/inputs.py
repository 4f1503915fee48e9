"""A training fold's features: encoded, with the unusable ones left out, and put on one scale."""

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Self

import numpy as np
from scipy.stats import skew

from theramark.arrays import Array, Bools, Floats, Ints
from theramark.classifiers.settings import ClassifySettings
from theramark.cohort import Cohort
from theramark.cohort.tables import column_key
from theramark.encoding.base import CombinedEncoder, Encoder
from theramark.encoding.covariates import variable_of
from theramark.encoding.matrix import fit_encoder
from theramark.errors import InputError, listing
from theramark.models.blend import BlendPredictor
from theramark.models.curves import CurvePredictor
from theramark.models.pipeline import Pipeline, Predictor

_LEAST_CARRIERS = 3
_KNOT_QUANTILES = (0, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.94, 0.97, 0.99, 1)
_FURTHEST_DEVIATIONS = 3
# A category weighs at most this much against the other inputs, so that a new level alone is flagged, not refused.
_CATEGORY_ODDS = 0.5


class Role(StrEnum):
    """Genes, transcripts and pathways come in hundreds, and few of them matter. A measure is any other feature."""

    TMB = "tmb"
    MEASURE = "measure"
    CATEGORY = "category"
    GENE = "gene"
    PROFILE = "profile"


_ROLES = {
    "encoding.tmb": Role.TMB,
    "encoding.genes": Role.GENE,
    "encoding.drivers": Role.GENE,
    "encoding.expression": Role.PROFILE,
    "encoding.pathways": Role.PROFILE,
}


@dataclass(frozen=True)
class Inputs:
    """`values` has shape (training patients, features), with NaN where missing; `roles` has a `Role` for each."""

    encoder: Encoder
    values: Floats
    known: Bools
    roles: Array

    @classmethod
    def of(cls, training: Cohort, settings: ClassifySettings, seed: int) -> Self:
        """Every feature of the settings' encodings."""
        encoder = fit_encoder(training, settings.encodings, settings.options, seed)
        features = encoder.transform(training)
        return cls(encoder, features.values, features.known, np.array(_roles(encoder), dtype=object))

    @property
    def names(self) -> list[str]:
        return self.encoder.names

    def named(self, names: tuple[str, ...]) -> Bools:
        """A category's name stands for all its levels."""
        wanted = set(map(column_key, names))
        return np.array([not wanted.isdisjoint(map(column_key, (name, variable_of(name)))) for name in self.names])

    def varying(self) -> Bools:
        varies: Bools = np.fmax.reduce(self.values) > np.fmin.reduce(self.values)
        return varies

    def usable(self, settings: ClassifySettings) -> Self:
        """The user's own list, or else all that vary, with only the commonest genes and the most variable profiles."""
        kept = self.varying()
        if settings.features:
            kept &= self.named(settings.features)
        else:
            carriers = np.nansum(self.values, axis=0)
            kept &= (self.roles != Role.GENE) | (carriers >= _LEAST_CARRIERS)
            kept = self._leading(kept, Role.GENE, carriers, settings.max_genes)
            if (self.roles == Role.PROFILE).any():
                variance = np.ma.masked_invalid(self.values).var(axis=0).filled(0)
                kept = self._leading(kept, Role.PROFILE, variance, settings.max_genes)
        kept &= ~self._mirrored(kept)
        if not kept.any():
            raise InputError(
                f"No feature can be used: each of {listing(settings.features or self.names, most=5)} is constant, "
                f"empty or carried by fewer than {_LEAST_CARRIERS} training patients. Choose other encodings."
            )
        return self.select(np.flatnonzero(kept))

    def _leading(self, kept: Bools, role: Role, merit: Floats, count: int) -> Bools:
        """`kept`, less all but the `count` best of its features that have this role."""
        members = np.flatnonzero(kept & (self.roles == role))
        return kept & ~np.isin(np.arange(len(kept)), members[np.argsort(-merit[members], kind="stable")[count:]])

    def with_leading(self, merit: Floats, count: int) -> Ints:
        """The columns left when genes, and profiles, are cut to the `count` best."""
        kept = self._leading(np.ones(len(merit), dtype=bool), Role.GENE, merit, count)
        return np.flatnonzero(self._leading(kept, Role.PROFILE, merit, count))

    def select(self, columns: Ints) -> Self:
        """`columns` must ascend."""
        values = self.values[:, columns].astype(float)
        return type(self)(self.encoder.select(columns), values, self.known[:, columns], self.roles[columns])

    def filled(self) -> tuple[Floats, Floats]:
        """The values with each gap at its feature's median, and those medians."""
        medians = np.nanmedian(self.values, axis=0)
        return np.where(np.isnan(self.values), medians, self.values), medians

    @cached_property
    def curves(self) -> list[tuple[Floats, Floats]]:
        """For each feature, knots and the scaled value at each: 0 is the training mean, and so a missing value."""
        columns = zip(self.values.T, self.roles, strict=True)
        return [_scale(values[~np.isnan(values)], role == Role.TMB) for values, role in columns]

    @cached_property
    def scaled(self) -> Floats:
        return CurvePredictor.of(self.curves).contributions(self.values)

    def pipeline(self, predictor: Predictor) -> Pipeline:
        """A feature's importance is how far it moves the scores of the training patients who supplied it."""
        effects = predictor.contributions(self.values)
        importance = (np.abs(effects - effects.mean(axis=0)) * self.known).mean(axis=0)
        variables = np.array([variable_of(name) for name in self.names])
        for variable in sorted(set(variables[self.roles == Role.CATEGORY])):
            levels = variables == variable
            own, others = importance[levels].sum(), importance[~levels].sum()
            if own > others * _CATEGORY_ODDS > 0:
                importance[levels] *= others * _CATEGORY_ODDS / own
        return Pipeline(encoder=self.encoder, predictor=predictor, importance=importance)

    def standardised(self, predictor: Predictor) -> BlendPredictor:
        """The score in standard deviations of its training scores.

        Tuning changes a score's spread from fit to fit, and one calibration must suit the folds and the final model.
        """
        scores = predictor.score(self.values)
        spread = scores.std() if np.ptp(scores) > 1e-12 else 1.0
        return BlendPredictor(members=[predictor], weights=[1 / spread], intercept=-scores.mean() / spread)

    def _mirrored(self, kept: Bools) -> Bools:
        """The first level of each two-level category, which says nothing that the second does not."""
        levels = np.flatnonzero(kept & (self.roles == Role.CATEGORY))
        variables = np.array([variable_of(self.names[column]) for column in levels])
        pairs = [levels[variables == name] for name, count in Counter(variables).items() if count == 2]
        firsts = [pair[0] for pair in pairs if np.all(np.nan_to_num(self.values[:, pair].sum(axis=1), nan=1) == 1)]
        return np.isin(np.arange(len(kept)), firsts)


def _roles(encoder: Encoder) -> list[Role]:
    if isinstance(encoder, CombinedEncoder):
        return [role for each in encoder.encoders for role in _roles(each)]
    if encoder.kind in _ROLES:
        return [_ROLES[encoder.kind]] * len(encoder.names)
    return [Role.MEASURE if variable_of(name) == name else Role.CATEGORY for name in encoder.names]


def _scale(values: Floats, always_log: bool) -> tuple[Floats, Floats]:
    """An indicator is centred. A number is logged if skewed, kept within three deviations, and standardised."""
    levels = np.unique(values)
    if len(levels) == 2:
        return levels, np.array([0.0, 1.0]) - np.mean(values == levels[1])
    knots = heights = np.unique(np.quantile(values, _KNOT_QUANTILES))
    if levels[0] >= 0:
        # The offset follows the data, so that the unit does not matter.
        offset = np.median(values[values > 0]) / 5
        if always_log or max(1, abs(skew(np.log(values + offset)))) < skew(values):
            heights = np.log(knots + offset)
    for limit in (_FURTHEST_DEVIATIONS, np.inf):
        scaled = np.interp(values, knots, heights)
        heights = np.clip((heights - scaled.mean()) / scaled.std(), -limit, limit)
    return knots, heights
