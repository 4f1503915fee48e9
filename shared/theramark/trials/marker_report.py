"""The report of `theramark stats marker`."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from theramark.arrays import Floats
from theramark.cohort import Cohort
from theramark.report.figures import BLUE, GREY, drawing, finish, label_rows, plot_area, room_for, shortened
from theramark.report.forest_figures import forest_figure
from theramark.report.page import Block, Figure, Report
from theramark.report.wording import NOT_ESTIMABLE, p_phrase, p_text, stated
from theramark.stats.estimate import ALPHA, Estimate
from theramark.trials import blocks
from theramark.trials.blocks import tested_cells
from theramark.trials.findings import MarkerAssociation, MarkerFindings, MarkerInteraction
from theramark.trials.patients import arm_names, has_follow_up, populations
from theramark.trials.settings import MarkerSettings
from theramark.trials.variables import two_levels

_TMB_UNITS = {"per_mb": " (mutations per Mb)", "count": " (mutations)"}
# The names of the low and the high patients, for a marker that has only two values.
_Levels = tuple[str, str] | None


def primary_p(found: MarkerAssociation, two_valued: bool) -> float | None:
    """In a cohort without arms: the rank test by response, or else the Cox test of the marker's rank.

    With two values the rank test's exact form is Fisher's. Its normal approximation would flatter a rare gene.
    """
    if found.by_response and found.by_response.mann_whitney:
        return found.high_against_low.p if two_valued and found.high_against_low else found.by_response.mann_whitney.p
    return found.across_range.p if found.across_range else None


def marker_report(cohort: Cohort, values: Floats, found: MarkerFindings, settings: MarkerSettings) -> Report:
    levels = two_levels(cohort, settings.marker)
    content = {
        "Predictive, or only prognostic?": _interactions(cohort, values, found, levels),
        "Response": _response(cohort, values, found, levels),
        "Survival": _survival(cohort, values, found, levels),
    }
    key, main = next(iter(found.associations.items()))
    among = " (treated arm)" if key == "treated" else ""
    headlines, two = {}, levels and f"{levels[1]} to {levels[0]}"
    if found.interactions and (cox := found.interactions[0].cox):
        headlines[f"Ratio of hazard ratios, {two or 'highest to lowest'}"] = stated(cox.interaction)
    if main.auc:
        headlines[f"AUC for response{among}"] = stated(main.auc)
    if main.hazard_ratio:
        headlines[f"Hazard ratio, {two or 'high to low'}{among}"] = stated(main.hazard_ratio)
    if correlation := found.correlation_with_tmb:
        headlines["Spearman correlation with TMB"] = f"{correlation.rho:.2f} ({p_phrase(correlation.p)})"
    methods = (
        "The primary tests use the marker's rank, scaled from 0 to 1, and so need no cut-point. High is at or above a "
        "cut. The tests hold only for a marker, and cuts, chosen without seeing these patients' outcomes. Arms are "
        f"never pooled. Cox models use {settings.ties.capitalize()}'s rule for ties. All tests are two-sided."
    )
    if levels and found.associations.get("all") and main.by_response:
        methods += " The marker has two values, so the verdict's test of response is Fisher's."
    if found.interactions:
        methods += f" RMST interactions regress {settings.jackknife} jackknife pseudo-observations, with robust errors."
    if any(each.permuted for each in found.interactions):
        methods += (
            f" Each of {settings.permutations:,} permutations shuffles the arms within high and low and any strata, "
            "and refits the Cox model. The family-wise p is Westfall and Young's min-p over the cut-points. Random "
            "partitions have the sizes of the high and low groups at the first cut."
        )
    sections = blocks.sections(content, found.not_estimable, methods)
    return Report(f"{cohort.info.name}: {found.marker}", _verdict(cohort, found, levels), sections, headlines)


def _verdict(cohort: Cohort, found: MarkerFindings, levels: _Levels) -> str:
    if found.call == "not_estimable":
        last = list(found.not_estimable.values())[-1]
        return f"The effect of {found.marker} cannot be estimated. {found.not_estimable.get('Cox interaction', last)}"
    if main := found.associations.get("all"):
        ranks = main.by_response.mann_whitney if main.by_response else None
        helps = ranks.effect > 0.5 if ranks else bool(main.across_range and main.across_range.estimate < 1)
        outcome = "response" if ranks else "survival"
        finding = f"There is no evidence that {found.marker} is linked to {outcome}"
        if found.call == "associated":
            linked = f"{'better' if helps else 'worse'} {outcome}"
            finding = f"Higher {found.marker} goes with {linked}"
            if levels:
                finding = f"Patients with {levels[1]} have {linked} than those with {levels[0]}"
        caution = "With no control arm, a predictive marker cannot be told from a prognostic one."
        return f"{finding} ({p_phrase(primary_p(main, bool(levels)) or 0)}). {caution}"
    p, helps = 1.0, False
    if found.interactions and (cox := found.interactions[0].cox):
        permuted = found.interactions[0].permuted
        p, helps = permuted.permutation.p if permuted else cox.interaction.p, cox.z < 0
    elif effect := found.response_interaction:
        p, helps = effect.interaction.p, effect.interaction.estimate > 0
    where = f"with {levels[1]} than with {levels[0]}" if levels else "where it is higher"
    finding = {
        "predictive": f"{found.marker} is predictive: treatment helps {'more' if helps else 'less'} {where}",
        "prognostic": f"{found.marker} is prognostic: it tracks outcome in the control arm, with no evidence that it "
        "changes the effect of treatment",
        "no_evidence": f"There is no evidence that {found.marker} is predictive of benefit, or prognostic",
    }[found.call]
    sentences = [f"{finding} (interaction {p_phrase(p)}).", *_dissent(found), *_unadjusted(found)]
    return " ".join(sentences + ([] if cohort.info.randomised else [blocks.NOT_RANDOMISED]))


def _dissent(found: MarkerFindings) -> list[str]:
    """An interaction depends on its scale, so the verdict owns up to any scale that disagrees with Cox's."""
    if not found.interactions:
        return []
    differing = [
        f"{scale} ({p_phrase(test.interaction.p)})"
        for scale, test in (("RMST", found.interactions[0].rmst), ("response", found.response_interaction))
        if test and (test.interaction.p < ALPHA) != (found.call == "predictive")
    ]
    return (
        [f"That is for hazard ratios; the secondary tests differ for {' and '.join(differing)}."] if differing else []
    )


def _unadjusted(found: MarkerFindings) -> list[str]:
    """The table of survival is unadjusted, and must not seem to contradict the verdict."""
    alone = found.associations["control"].across_range
    if found.call != "no_evidence" or not found.adjusted_for or not alone or alone.p >= ALPHA:
        return []
    return [f"Only without the covariates does it track survival in the control arm ({p_phrase(alone.p)})."]


def _interactions(cohort: Cohort, values: Floats, found: MarkerFindings, levels: _Levels) -> list[Block]:
    content: list[Block] = []
    if found.interactions:
        terms = f"adjusted for {'; '.join(found.adjusted_for)}" if found.adjusted_for else "unadjusted"
        problems = found.not_adjusted_for | (cox.problems if (cox := found.interactions[0].cox) else {})
        remarks = [f"The models hold {found.model_patients} patients, and are {terms}."]
        remarks += [f"{name} {reason}." for name, reason in problems.items()]
        remarks += [found.tau_note or f"Tau is {found.tau:g} {blocks.unit_of(cohort)}."] if found.tau else []
        shown: dict[str, Estimate | str] = {}
        notes = {}
        for each in found.interactions:
            low, high = (levels or ("Lowest value", "Highest value")) if each.cut is None else _sides(each.cut)
            shown[high] = each.cox.effect_high if each.cox else NOT_ESTIMABLE
            shown[low] = each.cox.effect_low if each.cox else NOT_ESTIMABLE
            notes[high] = p_text(each.cox.interaction.p) if each.cox else ""
        caption = f"The hazard ratio of treatment, by {found.marker}. Below 1 favours treatment."
        content += [
            " ".join(remarks),
            forest_figure(
                shown, "Hazard ratio", "interaction_forest", caption, notes=notes, notes_title="Interaction p"
            ),
            *blocks.table("interactions", "The interaction on each scale.", map(_interaction_row, found.interactions)),
            *blocks.table(
                "permutations", "Permutation p-values, with Monte Carlo intervals.", _permutation_rows(found)
            ),
        ]
        names, high_rows = arm_names(cohort), values >= found.cuts[0]
        for name, side, rows in zip(("low", "high"), _groups(found, levels), (~high_rows, high_rows), strict=True):
            if (rows := rows & has_follow_up(cohort)).any():
                arms = {names[key]: rows & arm for key, arm in populations(cohort).items()}
                content.append(blocks.curves(cohort, arms, f"arms_{name}", f"The arms with {side}.", []))
    if effect := found.response_interaction:
        content.append(
            "On the scale of response, the log odds ratio for one standard deviation of rank is greater under "
            f"treatment by {effect.interaction} ({p_phrase(effect.interaction.p)})."
        )
    return content


def _sides(cut: float) -> tuple[str, str]:
    return f"< {cut:g}", f"≥ {cut:g}"


def _groups(found: MarkerFindings, levels: _Levels) -> tuple[str, str]:
    """The names of the patients below the first cut, and of the others."""
    low, high = _sides(found.cuts[0])
    return levels or (f"{found.marker} {low}", f"{found.marker} {high}")


def _form(each: MarkerInteraction) -> str:
    return "rank" if each.cut is None else _sides(each.cut)[1]


def _interaction_row(each: MarkerInteraction) -> dict[str, object]:
    return {
        "marker": _form(each),
        **tested_cells(each.cox.interaction if each.cox else None, "ratio of hazard ratios"),
        "q": each.q,
        **tested_cells(each.rmst.interaction if each.rmst else None, "RMST interaction", "RMST "),
    }


def _permutation_rows(found: MarkerFindings) -> list[dict[str, object]]:
    return [
        {"marker": _form(each), "shuffled": shuffled, "z": test.z, **dict(test.permutation)}
        | {"family-wise p": test.family.p if in_family else None, "draws with no estimate": test.failed_draws}
        for each in found.interactions
        for shuffled, test, in_family in (
            ("arms", each.permuted, each.cut is not None),
            ("high and low", each.random_partitions, False),
        )
        if test
    ]


def _response(cohort: Cohort, values: Floats, found: MarkerFindings, levels: _Levels) -> list[Block]:
    names, rows, boxes = arm_names(cohort), [], {}
    for key, among in populations(cohort).items():
        each = found.associations[key]
        if not (compared := each.by_response):
            continue
        for state, label in ((1, "Responders"), (0, "Non-responders")):
            chosen = values[among & (cohort.columns["response"] == state)]
            boxes[("" if key == "all" else f"{shortened(names[key], 20)}\n") + f"{label}\n(n = {len(chosen)})"] = chosen
        fisher = each.high_against_low
        rows.append(
            {
                "patients": names[key],
                "responders' median": compared.first.median,
                "others' median": compared.second.median,
            }
            | {"Mann–Whitney p": compared.mann_whitney.p if compared.mann_whitney else None}
            | {"Welch p": compared.welch.p if compared.welch else None}
            | blocks.cells(each.auc, "AUC")
            | blocks.cells(fisher.odds_ratio if fisher else None, "odds ratio, high to low", "OR ")
            | {"Fisher p": fisher.p if fisher else None}
        )
    return (
        [
            _box_plot(boxes, values, found.marker, cohort),
            *blocks.table("response", f"High is {_groups(found, levels)[1]}.", rows),
        ]
        if rows
        else []
    )


def _box_plot(boxes: dict[str, Floats], values: Floats, marker: str, cohort: Cohort) -> Figure:
    unit = _TMB_UNITS.get(cohort.info.tmb_unit or "", "") if marker == "TMB" else ""
    axis = shortened(marker, 30) + unit
    with drawing(0.8 + 0.6 * len(boxes)) as canvas:
        axes = plot_area(canvas, left=room_for(list(boxes)))
        dots = {"markersize": 2.5, "markeredgecolor": GREY}
        axes.boxplot(
            list(boxes.values()),
            positions=range(len(boxes)),
            widths=0.55,
            orientation="horizontal",
            medianprops={"color": BLUE},
            flierprops=dots,
        )
        if values.min() >= 0 and np.quantile(values, 0.75) > 0 and values.max() > 4 * np.quantile(values, 0.75):
            axes.set_xscale("function", functions=(lambda x: np.sign(x) * np.abs(x) ** 0.5, lambda x: x * np.abs(x)))
            axes.xaxis.set_major_locator(MaxNLocator(4))
            axes.set_xlim(left=0)
            axis += ", square-root scale"
        axes.set_xlabel(axis, loc="right")
        label_rows(axes, list(boxes))
        return finish(canvas, "by_response", f"{marker} by response: medians, quartiles and outliers.")


def _survival(cohort: Cohort, values: Floats, found: MarkerFindings, levels: _Levels) -> list[Block]:
    names, (low, high), is_high = arm_names(cohort), _groups(found, levels), values >= found.cuts[0]
    figures: list[Block] = []
    rows = []
    for key, among in populations(cohort).items():
        if (among := among & has_follow_up(cohort)).any():
            each, groups = found.associations[key], {high: among & is_high, low: among & ~is_high}
            notes = blocks.curve_notes(each.hazard_ratio, each.log_rank)
            figures.append(
                blocks.curves(cohort, groups, f"kaplan_meier_{key}", f"{names[key]}, by {found.marker}.", notes)
            )
            rows.append(
                {"patients": names[key]}
                | blocks.cells(each.hazard_ratio, "hazard ratio, high to low")
                | {"log-rank p": each.log_rank.p if each.log_rank else None}
                | tested_cells(each.across_range, "hazard ratio, highest to lowest", "rank ")
            )
    return [*figures, *blocks.table("survival", "Unadjusted hazard ratios.", rows)]
