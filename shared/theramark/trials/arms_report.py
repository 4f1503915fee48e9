"""The report of `theramark stats arms`."""

from theramark.cohort import Cohort
from theramark.report.forest_figures import forest_figure
from theramark.report.page import Block, Report
from theramark.report.wording import NOT_ESTIMABLE, p_phrase, p_text, stated
from theramark.stats.estimate import ALPHA, Estimate
from theramark.stats.subgroup_effects import LevelEffect
from theramark.trials import blocks
from theramark.trials.findings import ArmsFindings, ArmsResponseFindings, ResponseLevel
from theramark.trials.patients import arm_names, populations
from theramark.trials.settings import ArmsSettings

_RESPONSE_METHODS = (
    "The test is Fisher's, and the odds ratio its conditional estimate; with a zero cell, 0.5 is added to every cell "
    "for the ratio. The difference has Newcombe's interval. The ratio within strata is Mantel and Haenszel's, and the "
    "adjusted one is from a logistic model. Subgroups are compared by Wald's test of the interaction, with Benjamini "
    "and Hochberg's adjustment over the variables. All tests are two-sided."
)


def arms_report(cohort: Cohort, found: ArmsFindings, settings: ArmsSettings) -> Report:
    names, unit = arm_names(cohort), blocks.unit_of(cohort)
    arms = {names[key]: rows for key, rows in populations(cohort).items()}
    notes = blocks.curve_notes(found.hazard_ratio, found.log_rank)
    survival: list[Block] = [
        blocks.curves(cohort, arms, "kaplan_meier", "Kaplan–Meier curves by arm.", notes),
        *blocks.groups_table({names[key]: each for key, each in found.arms.items()}, unit),
        *_remarks(found, unit),
        *blocks.rank_tests_table(found.log_rank, found.other_rank_tests),
    ]
    content = {
        "Survival": survival,
        "Subgroups": _subgroups(found, found.hazard_ratio, len(cohort), names["treated"]),
        "Adjusted for covariates": blocks.model_blocks(found.adjusted, unit),
        "Response": _response(found, names),
        "The arms at baseline": blocks.baseline_block(found.baseline, *arms),
    }
    methods = (
        f"Hazard ratios are from Cox models with {settings.ties.capitalize()}'s rule for ties and "
        f"{'robust' if settings.robust else 'model-based'} errors. The headline figures are unadjusted and "
        "unstratified. Curves have Greenwood's intervals on the log scale. The RMST is the area under a curve up to "
        f"tau; its regression uses {settings.jackknife} jackknife pseudo-observations with robust errors. Subgroups "
        "are compared by Wald's test of the interaction, with Benjamini and Hochberg's adjustment over the variables. "
        "All tests are two-sided."
    )
    gain = f"RMST difference at {found.tau:g} {unit}" if found.tau else "RMST difference"
    headlines = {
        "Hazard ratio": stated(found.hazard_ratio),
        gain: stated(found.rmst_difference),
        "Log-rank p": p_text(found.log_rank.p) if found.log_rank else NOT_ESTIMABLE,
        "Patients": f"{len(cohort)}, with {found.events} events",
    }
    return Report(
        _title(cohort), _verdict(found, unit), blocks.sections(content, found.not_estimable, methods), headlines
    )


def response_report(cohort: Cohort, found: ArmsResponseFindings) -> Report:
    """Of a trial with no survival times."""
    names, response = arm_names(cohort), found.response
    ratio, remarks = response.fisher.odds_ratio if response else None, []
    if found.stratified_odds_ratio:
        remarks.append(f"Within strata, the odds ratio is {found.stratified_odds_ratio}.")
    if model := found.adjusted:
        remarks.append(
            f"Adjusted for {'; '.join(model.terms)}, in {model.patients} patients, it is {model.odds_ratio}."
        )
        remarks += [f"{name} {reason}, so it is not in the model." for name, reason in model.left_out.items()]
    content = {
        "Response": _response(found, names) + ([" ".join(remarks)] if remarks else []),
        "Subgroups": _subgroups(found, ratio, len(cohort), names["treated"]),
        "The arms at baseline": blocks.baseline_block(found.baseline, names["treated"], names["control"]),
    }
    headlines = {
        "Odds ratio": stated(ratio),
        "Difference, in percentage points": stated(_in_percent(response.difference) if response else None, 1),
        "Fisher's p": p_text(response.fisher.p) if response else NOT_ESTIMABLE,
        "Patients": str(len(cohort)),
    }
    sections = blocks.sections(content, found.not_estimable, _RESPONSE_METHODS)
    return Report(_title(cohort), _response_verdict(found), sections, headlines)


def _title(cohort: Cohort) -> str:
    return "{}: {treated} against {control}".format(cohort.info.name, **arm_names(cohort))


def _response_verdict(found: ArmsResponseFindings) -> str:
    if not (response := found.response):
        return f"The arms cannot be compared. {found.not_estimable['response']}"
    finding = "There is no evidence that response differs between the arms"
    if response.fisher.p < ALPHA:
        side = "more" if response.difference.estimate > 0 else "less"
        finding = f"The treated arm responded {side} often than the control arm"
    said = (
        f"{finding}: {response.treated.estimate:.0%} against {response.control.estimate:.0%}, odds ratio "
        f"{response.fisher.odds_ratio}, {p_phrase(response.fisher.p)}."
    )
    return said if found.randomised else f"{said} {blocks.NOT_RANDOMISED}"


def _verdict(found: ArmsFindings, unit: str) -> str:
    if found.log_rank is None or found.log_rank.z is None:
        return f"The arms cannot be compared. {found.not_estimable['log_rank']}"
    finding = "There is no evidence that survival differs between the arms"
    if found.log_rank.p < ALPHA:
        finding = f"The treated arm did {'worse' if found.log_rank.z > 0 else 'better'} than the control arm"
    sentences = [f"{finding}: hazard ratio {stated(found.hazard_ratio)}, log-rank {p_phrase(found.log_rank.p)}."]
    if not found.hazard_ratio:
        sentences.append(found.not_estimable["hazard_ratio"])
    if found.rmst_difference:
        sentences.append(f"The RMST difference at {found.tau:g} {unit} is {found.rmst_difference} {unit}.")
    if found.tau_note:
        sentences.append(found.tau_note)
    return " ".join(sentences + ([] if found.randomised else [blocks.NOT_RANDOMISED]))


def _remarks(found: ArmsFindings, unit: str) -> list[str]:
    remarks = [f"Median follow-up, in {unit}: {found.median_follow_up}."]
    if found.stratified_hazard_ratio:
        remarks.append(f"Within strata, the hazard ratio is {found.stratified_hazard_ratio}.")
    if drift := found.proportional_hazards:
        remarks.append(
            f"The hazard ratio changes with time (Schoenfeld {p_phrase(drift.p)}), so prefer the RMST difference."
            if drift.p < ALPHA
            else f"There is no evidence that the hazard ratio changes with time (Schoenfeld {p_phrase(drift.p)})."
        )
    return [" ".join(remarks)]


def _subgroups(
    found: ArmsFindings | ArmsResponseFindings, overall: Estimate | None, patients: int, favours: str
) -> list[Block]:
    if not found.subgroups:
        return []
    measure, side = ("hazard ratio", "below") if isinstance(found, ArmsFindings) else ("odds ratio", "above")
    shown: dict[str, Estimate | str] = {f"All patients (n = {patients})": overall or NOT_ESTIMABLE}
    notes, rows = {}, []
    for name, subgroup in found.subgroups.items():
        p = subgroup.interaction.p if subgroup.interaction else None
        for position, (level, effect) in enumerate(subgroup.levels.items()):
            if isinstance(effect, ResponseLevel):
                ratio, counts = effect.odds_ratio, {"patients": sum(effect.table), "responders": sum(effect.table[::2])}
            elif isinstance(effect, LevelEffect):
                ratio, counts = effect.hazard_ratio, {"patients": effect.patients, "events": effect.events}
            label = f"{name}{' ' if level[0] in '<≥' else ': '}{level} (n = {counts['patients']})"
            shown[label] = ratio or NOT_ESTIMABLE
            if p is not None and not position:
                notes[label] = p_text(p)
            rows.append(
                {"variable": name, "level": level, **counts}
                | blocks.cells(ratio, measure)
                | {"interaction p": p, "q": subgroup.q}
            )
    differing = [name for name, each in found.subgroups.items() if each.q is not None and each.q < ALPHA]
    finding = "There is no evidence that the effect of treatment differs between subgroups"
    if differing:
        finding = f"The effect of treatment differs by {', '.join(differing)}"
    elif all(each.q is None for each in found.subgroups.values()):
        finding = "No subgroups could be compared"
    axis = measure.capitalize()
    caption = f"{axis}s by subgroup. A ratio {side} 1 favours {favours}."
    return [
        f"{finding}, at a false discovery rate of 5%.",
        forest_figure(shown, axis, "subgroup_forest", caption, notes=notes, notes_title="Interaction p"),
        *blocks.table("subgroups", "The effect of treatment in each subgroup.", rows),
    ]


def _response(found: ArmsFindings | ArmsResponseFindings, names: dict[str, str]) -> list[Block]:
    if not (response := found.response):
        return []
    table, rates = response.fisher.table, (response.treated, response.control)
    shown = {
        f"{names[arm]}: {responded} of {responded + failed}": _in_percent(rate)
        for arm, (responded, failed), rate in zip(("treated", "control"), (table[:2], table[2:]), rates, strict=True)
    }
    text = (
        f"Treated less control, the rate differs by {_in_percent(response.difference):.1f} percentage points. The odds "
        f"ratio is {response.fisher.odds_ratio}, with Fisher's {p_phrase(response.fisher.p)}."
    )
    if response.unevaluable:
        fate = "count as non-responders" if found.randomised else "are left out"
        text += f" The {response.unevaluable} patients who could not be evaluated {fate}."
    caption = "The share of each arm that responded, with its exact interval."
    return [forest_figure(shown, "Responded (%)", "response_rates", caption, ratio=False, narrow=True, places=1), text]


def _in_percent(share: Estimate) -> Estimate:
    return Estimate(estimate=100 * share.estimate, low=100 * share.low, high=100 * share.high)
