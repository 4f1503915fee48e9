"""External validation: a frozen model on a cohort that played no part in making it."""

from functools import partial
from pkgutil import resolve_name

import numpy as np

from theramark.analysis import AnalysisSettings, CohortRef, Context, Result
from theramark.analysis.result import conclude
from theramark.cohort import Cohort
from theramark.cohort.fingerprints import seen_before
from theramark.encoding.tmb import has_tmb
from theramark.errors import InputError
from theramark.models.frozen import SCORED, FrozenModel
from theramark.models.scoring import score
from theramark.report.page import Report, Section
from theramark.stats.held_out import HeldOut
from theramark.validation import verdict
from theramark.validation.arms import compare_arms
from theramark.validation.baselines import COVARIATES, TMB, baseline_scores, tmb_of
from theramark.validation.leakage import check_covariates
from theramark.validation.loop import ValidationSettings, make_plan
from theramark.validation.response import require_both_classes, split_by_role

_LEAST_IN_CLASS = 5


class EvaluateSettings(AnalysisSettings):
    """`model` is a reference into the registry. `override` also scores patients outside its intended use."""

    model: str
    override: bool = False


def evaluate(cohort: CohortRef, settings: EvaluateSettings, context: Context) -> Result:
    """Judge a registered model on the cohort's patients that were not in its training."""
    model = context.models().load(settings.model)
    if model.output.evaluator is None:
        raise InputError(f"A model of {model.output.column} has no external validation. Use `theramark score`.")
    patients = _scored(model, _unseen(context.open(cohort), settings.model, context), settings.override)
    result, judged = resolve_name(model.output.evaluator)(model, patients, settings, context)
    result.summary["model"] = settings.model
    return conclude(result, "evaluate", judged, settings, context)


def _unseen(cohort: Cohort, reference: str, context: Context) -> Cohort:
    rows = seen_before(cohort, partial(context.models().recognised, reference))
    seen = set(cohort.patient_ids[rows])
    unseen = cohort.keep(~rows, "in the model's training cohort")
    if seen and len(unseen) < 2 * _LEAST_IN_CLASS:
        raise InputError(
            f"{len(seen)} of the cohort's patients trained this model, and too few others are left to judge it. "
            "Evaluate it on a different cohort; its card holds the cross-validated figures for this one."
        )
    return unseen


def _scored(model: FrozenModel, cohort: Cohort, override: bool) -> Cohort:
    """The samples that the model accepts, with their `score` and main output as columns."""
    scores = score(model, cohort, override)
    status = scores["status"].to_numpy()
    if not (status == SCORED).any():
        raise InputError(f"The model can score none of the cohort's samples. The first is {status[0]}.")
    outputs = {name: scores[name].to_numpy() for name in ("score", model.output.column)}
    return cohort.with_columns(**outputs).keep(status == SCORED, "refused by the model")


def evaluate_response(
    model: FrozenModel, cohort: Cohort, settings: EvaluateSettings, context: Context
) -> tuple[Result, Cohort]:
    cohort, judged = split_by_role(cohort)
    require_both_classes(judged, _LEAST_IN_CLASS, "an external validation")
    check_covariates(judged)
    response, probability = judged.columns["response"], judged.columns["probability"]
    baselines = {TMB: tmb_of(judged)[None]} if has_tmb(judged) else {}
    if judged.covariates:
        plan = make_plan(response, np.ones(len(judged), dtype=bool), ValidationSettings(seed=settings.seed))
        baselines[COVARIATES] = baseline_scores(judged, plan, context)[COVARIATES]
    held_out = HeldOut(response, judged.columns["score"][None], baselines)
    assessment = context.assessor(held_out)

    summary = verdict.summarise(assessment)
    summary["validation"] |= {
        "brier": float(((probability - response) ** 2).mean()),
        "mean_probability": float(probability.mean()),
    }
    summary["cohort"] = {"responders": int(response.sum())}
    calibration = f"The mean probability is {probability.mean():.2f}, and {response.mean():.0%} of patients responded."
    report = Report(
        f"External validation of {settings.model}: {cohort.info.name}",
        verdict.sentence(assessment, "The model"),
        [
            Section(
                "Validation",
                [verdict.held_out_roc(held_out, assessment), verdict.comparison_table(assessment), calibration],
            )
        ],
        verdict.headlines(assessment, len(judged)),
    )
    if "arm" in cohort.columns:
        summary["arms"], section = compare_arms(cohort, cohort.columns["score"][None], None)
        report.sections.append(section)
    methods = (
        "The frozen model scored each patient unchanged. Patients whose content matches one of its training patients "
        "were left out. Intervals and paired tests are DeLong's. The covariate baseline is cross-fitted on this cohort."
    )
    report.sections.append(Section("Methods", [methods]))
    table = judged.to_frame()[["sample_id", "response", "score", "probability"]]
    return Result(summary, report, patient_tables={"scores": table}), judged
