"""Before any fold is drawn: which encodings, which patients, and whether the user's names exist."""

import numpy as np

from theramark.classifiers.inputs import Inputs, Role
from theramark.classifiers.settings import ClassifySettings
from theramark.cohort import Cohort
from theramark.encoding.covariates import variable_of
from theramark.encoding.tmb import has_tmb
from theramark.errors import InputError, suggestion
from theramark.validation.freezing import reads_variants
from theramark.validation.roles import roles_in_folds

# An assay is used by default only if this share of patients have it, since the others are then left out.
_USUAL_SHARE = 0.8


def prepare(cohort: Cohort, settings: ClassifySettings) -> tuple[Cohort, ClassifySettings, dict[str, str]]:
    """The patients that the model could score, settings that name its encodings, and why features are left out.

    Nothing here looks at an outcome, and nothing fitted here reaches a model.
    """
    cohort, training = roles_in_folds(cohort, settings)
    settings = settings.model_copy(update={"encodings": settings.encodings or _default_encodings(training, settings)})
    inputs = Inputs.of(cohort, settings, settings.seed)
    _check_names(inputs, settings)
    unusable = inputs.encoder.left_out | _unusable(inputs, cohort, settings)
    encoder = inputs.usable(settings).encoder
    if reads_variants(encoder, cohort):
        cohort = cohort.keep(cohort.profiled, "not sequenced")
    features = encoder.transform(cohort)
    scorable = np.asarray(features.known.any(axis=1))
    scorable[list(features.refusals)] = False
    return cohort.keep(scorable, "without the model's inputs"), settings, unusable


def _default_encodings(cohort: Cohort, settings: ClassifySettings) -> tuple[str, ...]:
    clinical = [name for name, there in (("tmb", has_tmb(cohort)), ("covariates", cohort.covariates)) if there]
    least = _USUAL_SHARE if "tmb" in cohort.columns or cohort.covariates else 0
    sequenced = cohort.profiled.mean() > least
    measured = cohort.expression is not None and (~np.isnan(cohort.expression.values).all(axis=1)).mean() > least
    if settings.method == "network" and sequenced and not settings.features:
        return ("binary",)
    if not sequenced and "tmb" not in cohort.columns:
        clinical = [name for name in clinical if name != "tmb"]
    of_variants = ["binary", "exome"] if settings.features else ["exome" if settings.method == "forest" else "binary"]
    if not (chosen := (*clinical, *of_variants * bool(sequenced), *["expression"] * bool(measured))):
        raise InputError(
            "The cohort offers nothing to predict from. Give its file 'tmb', 'covariates', [mutations] or [expression]."
        )
    return chosen


def _check_names(inputs: Inputs, settings: ClassifySettings) -> None:
    for key in ("features", "increasing", "decreasing"):
        for name in getattr(settings, key):
            if not (found := inputs.named((name,))).any():
                reason = inputs.encoder.left_out.get(name)
                raise InputError(
                    f"The setting {key!r} names {name!r}, which is not a feature of the encodings "
                    f"{', '.join(settings.encodings)}"
                    + (f": {reason}." if reason else f". {suggestion(name, map(variable_of, inputs.names))}")
                )
            if key != "features" and (inputs.roles[found] == Role.CATEGORY).any():
                raise InputError(f"The setting {key!r} names {name!r}, a category. Only a number has a direction.")


def _unusable(inputs: Inputs, cohort: Cohort, settings: ClassifySettings) -> dict[str, str]:
    """The constant and empty features that the user asked for. Rare genes are too many to list."""
    asked = inputs.named(settings.features) if settings.features else ~np.isin(inputs.roles, (Role.GENE, Role.PROFILE))
    reasons = {
        variable_of(inputs.names[column]): "it is constant" if inputs.known[:, column].any() else "it is empty"
        for column in np.flatnonzero(asked & ~inputs.varying())
    }
    if not settings.features and {"covariates", "clinical"}.intersection(settings.encodings):
        encoded = {*inputs.names, *(name.rpartition("=")[0] for name in inputs.names), *map(variable_of, inputs.names)}
        reasons |= {name: "it is empty" for name in cohort.covariates if name not in encoded}
    return reasons
