"""External validation of a frozen model of benefit. Its scores are fixed here, so the usual tests hold."""

from theramark.analysis import AnalysisSettings, Context, Result
from theramark.cohort import Cohort
from theramark.errors import NotEstimableError
from theramark.models.benefit import BenefitOutput
from theramark.models.frozen import FrozenModel
from theramark.report.page import Block, Report, Section
from theramark.report.wording import p_text, stated
from theramark.responders.figures import arms_within
from theramark.responders.trial import check_not_repeated, read_trial, with_outcomes
from theramark.stats.attempts import Attempts
from theramark.stats.cox import hazard_ratio
from theramark.stats.interaction import cox_interaction, rank_fraction

_MEANING = {
    "better": "Patients with a higher score gained more from the treated arm",
    "no_evidence": "There is no evidence that the score predicts benefit from the treated arm",
    "worse": "Patients with a higher score gained less from the treated arm, the reverse of the model's claim",
}


def evaluate_benefit(
    model: FrozenModel, cohort: Cohort, settings: AnalysisSettings, context: Context
) -> tuple[Result, Cohort]:
    assert isinstance(model.output, BenefitOutput)
    if not cohort.info.randomised:
        raise NotEstimableError("A model of benefit can be validated only on a trial whose arms were randomised.")
    judged = with_outcomes(cohort)
    check_not_repeated(judged)
    trial, benefit = read_trial(judged), judged.columns["benefit"]
    found = cox_interaction(trial.time, trial.event, trial.treated, rank_fraction(benefit), trial.covariates)
    verdict = "no_evidence" if found.call != "predictive" else "better" if found.z < 0 else "worse"
    responder = benefit > model.output.threshold
    groups = {name: rows for name, rows in (("responders", responder), ("non-responders", ~responder)) if rows.any()}
    attempt = Attempts()
    ratios = {
        group: attempt(group, hazard_ratio, trial.time[rows], trial.event[rows], trial.treated[rows])
        for group, rows in groups.items()
    }
    blocks: list[Block] = [
        arms_within(trial, rows, f"survival_{group}", f"Predicted {group}.", judged.info)
        for group, rows in groups.items()
    ]
    blocks += [f"No hazard ratio for predicted {group}. {reason}" for group, reason in attempt.reasons.items()]
    headlines = {f"Hazard ratio in predicted {group}": stated(ratio) for group, ratio in ratios.items()}
    methods = (
        "The frozen model scored each patient unchanged. The test is the two-sided Cox interaction of arm with the "
        "rank of the score, adjusted for the covariates. The groups are the model's own classes, and their hazard "
        "ratios are of treated against control, unadjusted."
    )
    report = Report(
        f"External validation of the {model.card.method}: {judged.info.name}",
        f"{_MEANING[verdict]}: the ratio of hazard ratios, highest score against lowest, is {found.interaction}.",
        [Section("Survival by arm and predicted group", blocks), Section("Methods", [methods])],
        {"Interaction p": p_text(found.interaction.p), **headlines, "Patients": str(len(judged))},
    )
    summary = {
        "heterogeneity": {"p": found.interaction.p},
        "interaction": found,
        "hazard_ratios": ratios,
        "verdict": verdict,
    }
    table = judged.to_frame()[["sample_id", "arm", "benefit"]]
    return Result(summary, report, patient_tables={"scores": table}), judged
