"""The responder report: the verdict, survival by arm and predicted group, the null, the modules, then the tables."""

import numpy as np

from theramark.cohort import Cohort
from theramark.report.page import Block, Report, Section, Table
from theramark.responders import figures, tables, wording
from theramark.responders.findings import Findings
from theramark.responders.null import above_median, predicted_responders
from theramark.responders.overlap import MOST_SEPARABLE, Overlap
from theramark.responders.quality import quality_by_arm
from theramark.responders.scores import LEARNERS
from theramark.responders.trial import Trial


def without_overlap(cohort: Cohort, trial: Trial, overlap: Overlap) -> Report:
    remedy = (
        "Few patients have anyone like them in the other arm, so a difference in outcome could come from the treatment "
        "or from whatever else separates the arms, such as site or batch. Use a randomised trial, or keep only "
        "comparable patients with [where]."
    )
    section = Section("Overlap of the arms", [figures.overlap_figure(overlap.propensity, trial.treated), remedy])
    methods = (
        "A random forest predicted each patient's arm from expression and the covariates, out of bag. If its AUC is "
        f"above {MOST_SEPARABLE}, the arms are taken not to overlap."
    )
    headlines = {"AUC for telling the arms apart": f"{overlap.auc:.3f}", "Patients": str(len(trial))}
    return Report(
        f"Responders: {cohort.info.name}",
        wording.not_estimable(overlap),
        [section, Section("Methods", [methods])],
        headlines,
    )


def full(found: Findings, overlap: Overlap | None) -> Report:
    info, heterogeneity = found.cohort.info, found.null.heterogeneity
    sections = [
        Section("Survival by arm and predicted group", _survival(found)),
        Section("The permutation test", _test(found)),
        Section("Modules", _modules(found)),
        Section("Interaction at each cut-point", _interactions(found)),
        Section("Agreement with the internal reference", _agreement(found)),
        Section("Published signatures", _signatures(found)),
        Section("Genes", _genes(found)),
        Section("The gene panel", _panel(found)),
        Section("Balance of the arms", _balance(found, overlap)),
        Section("Methods", [_methods(found)]),
    ]
    headlines = {
        "Heterogeneity p": f"{heterogeneity.p:.2g}",
        **{f"{name.capitalize()} score, adjusted p": f"{each.p:.2g}" for name, each in found.null.learners.items()},
        "Patients": str(len(found.trial)),
    }
    return Report(f"Responders: {info.name}", wording.verdict(heterogeneity, info.randomised), sections, headlines)


def _survival(found: Findings) -> list[Block]:
    blocks: list[Block] = [
        "The geometric score is split at its median, and the direct score at the average benefit. No patient's score "
        "uses their own outcome. Chance alone can part these curves widely, and often reverses them, so judge by the "
        "permutation test below."
    ]
    for name in sorted(LEARNERS, key=lambda name: found.null.learners[name].p):
        responder = predicted_responders(name, found.scores[name])
        for group, rows in (("responders", responder), ("non-responders", ~responder)):
            if rows.any():
                file, caption = f"survival_{name}_{group}".replace("-", "_"), f"Predicted {group}, by the {name} score."
                blocks.append(figures.arms_within(found.trial, rows, file, caption, found.cohort.info))
    return blocks


def _test(found: Findings) -> list[Block]:
    test = found.null.heterogeneity
    caption = (
        "One-sided tests of arm × score. The smaller adjusted p is the heterogeneity p; endless permutations "
        f"would put it between {test.low:.2g} and {test.high:.2g}."
    )
    return [figures.null_distribution(found.null), Table("heterogeneity", caption, found.learners)]


def _modules(found: Findings) -> list[Block]:
    modules = found.genes.ranking.modules
    if modules.empty:
        return ["The genes that follow the reference score form no cluster of five or more."]
    caption = (
        "Descriptive: the score is made from expression, so some modules follow it even when the arm matters alike "
        "for all. The leading modules are conditioned on in turn."
    )
    return [figures.module_figure(modules), Table("modules", caption, modules)]


def _interactions(found: Findings) -> list[Block]:
    table, asked = found.interactions, found.settings.tau
    horizon = f"{found.tau:.3g} {found.cohort.info.time_unit or ''}".strip()
    cut = f" (follow-up in one arm ends before the {asked:g} asked for)" if asked and asked > found.tau else ""
    on_rmst = [column for column in table if column.startswith("rmst")]
    return [
        "Effects are adjusted for the covariates. For a continuous score, they are those at its highest and lowest "
        "value. Each p is one-sided, from the permutations; the adjusted one allows for every row of its table "
        "(Westfall–Young). The usual intervals would be too narrow, and are not given. A blank is not estimable.",
        Table("interaction_cox", "Hazard ratios, treated against control.", table.drop(columns=on_rmst)),
        Table(
            "interaction_rmst",
            f"Restricted mean survival time, treated less control, up to {horizon}{cut}.",
            table[["score", "cut", "responders", *on_rmst]],
        ),
    ]


def _agreement(found: Findings) -> list[Block]:
    area = found.agreement.iloc[0]
    return [
        f"The geometric score tells the reference's responders with AUC {area.observed:.2f}. With shuffled arms it "
        f"reaches {area.null_median:.2f} (95% of permutations: {area.null_low:.2f} to {area.null_high:.2f}), because "
        "both scores are made from the same outcomes. Agreement is therefore not accuracy in predicting response.",
        Table("agreement", "Against the reference's median split, with the permutation null.", found.agreement),
    ]


def _signatures(found: Findings) -> list[Block]:
    blocks: list[Block] = []
    if found.signatures:
        caption = (
            "Each signature split at its median, in the same models. Each p is two-sided, from the permutations. "
            "One hazard ratio for all gives unequal gains in RMST, so a prognostic signature can show there."
        )
        within_groups = ["hr_responders", "hr_others", "rmst_gain_responders", "rmst_gain_others"]
        shown = found.comparators.drop(columns=["cut", *within_groups])
        blocks.append(Table("comparators", caption, shown))
    if left_out := found.signatures_left_out:
        blocks.append("Left out. " + " ".join(f"{name}: {reason}." for name, reason in left_out.items()))
    return blocks


def _genes(found: Findings) -> list[Block]:
    genes, ranking = found.genes, found.genes.ranking
    low, middle, high = np.quantile(ranking.null_associated, [0.025, 0.5, 0.975])
    return [
        f"Of {len(ranking.genes):,} genes that vary, {ranking.associated:,} follow the reference score at a nominal "
        f"false discovery rate of 5%. With shuffled arms, {middle:,.0f} do (95% of {len(ranking.null_associated)} "
        f"permutations: {low:,.0f} to {high:,.0f}). The ranking describes the score; its q-values are not evidence.",
        Table("genes", "Spearman correlations with the reference score, and with the other two.", ranking.genes),
        Table("stability", "What comes back in subsamples of 80% of the patients.", genes.stability),
        Table(
            "gene_predictors",
            f"Descriptive: each score predicted from genes alone in {found.settings.folds} folds, with the AUC for its "
            "median split and the effects at the predictor's own. No held-out outcome enters a fold's training.",
            tables.predictor_table(found.trial, found.scores, genes.predictors, found.tau),
        ),
    ]


def _panel(found: Findings) -> list[Block]:
    panel, info = found.panel, found.cohort.info
    responder = above_median(found.genes.panel.held_out)
    return [
        found.evidence("The panel", panel["p"])
        + f" The panel's p comes from choosing it again in every fold of {panel['permutations']} permutations. "
        f"It follows the {panel['follows']} score, whose interaction was the larger.",
        f"Higher in predicted responders: {', '.join(panel['higher_in_responders'])}.",
        f"Lower in predicted responders: {', '.join(panel['lower_in_responders'])}.",
        *(
            figures.arms_within(found.trial, rows, f"survival_panel_{half}", caption, info)
            for half, rows in (("upper", responder), ("lower", ~responder))
            if rows.any() and (caption := f"The {half} half by the panel's out-of-fold score.")
        ),
    ]


def _balance(found: Findings, overlap: Overlap | None) -> list[Block]:
    assert found.cohort.expression is not None
    quality = quality_by_arm(found.cohort.expression, found.trial)
    caption = "Sample quality by arm. Welch's p checks balance, and says nothing of the treatment."
    blocks: list[Block] = [
        "Sample quality cannot be judged from these values." if quality.empty else Table("quality", caption, quality)
    ]
    if overlap:
        blocks += [
            f"The arms were not randomised. A forest tells them apart with AUC {overlap.auc:.2f}, so they overlap, and "
            "arms were centred and permuted within fifths of its prediction. Whatever else chose each patient's "
            "treatment may explain any difference in this report.",
            figures.overlap_figure(overlap.propensity, found.trial.treated),
        ]
    return blocks


def _methods(found: Findings) -> str:
    settings = found.settings
    return (
        f"Each patient's neighbours were ranked by Euclidean distance and cut into {len(found.geometry.bands)} bands. "
        f"Stable ranks in degrees 0 and 1 were averaged over about {settings.draws:,} subsets of {settings.points} in "
        "each band, and gave a mapper cover for each band and degree. With each patient left out in turn, the covers "
        "were built again; the geometric score is the log-rank z of the blocks that the patient borrows. The direct "
        f"score is learned from the other patients' {settings.components} leading components of expression and how "
        "typical their tumours are. The test holds fixed the residuals of a Cox model with the arm, the covariates and "
        "those features, permutes the arms within strata, and derives both scores again each time."
    )
